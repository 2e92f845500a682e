package ledger

deny contains "the ledger's database cannot be deleted in production" if {
	input.lockhouse.environment_class == "production"
	some resource in input.resource_changes
	resource.address == "terraform_data.database"
	"delete" in resource.change.actions
}

warn contains message if {
	some resource in input.resource_changes
	resource.name == "replica"
	resource.change.actions == ["delete"]
	message := sprintf("check that nothing still reads from the replica %s", [resource.index])
}
