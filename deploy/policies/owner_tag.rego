# Whatever is created on AWS and takes tags should say who owns it.
package owner_tag

warn contains message if {
	some resource in input.resource_changes
	"create" in resource.change.actions
	is_object(resource.change.after.tags_all)
	not resource.change.after.tags_all.owner
	message := sprintf("%s has no owner tag", [resource.address])
}
