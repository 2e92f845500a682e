# In production, nothing that holds data is deleted or replaced.
package keep_data

holds_data := {
	"aws_db_instance", "aws_dynamodb_table", "aws_rds_cluster", "aws_s3_bucket",
	"google_sql_database_instance", "google_storage_bucket", "postgresql_database",
}

deny contains message if {
	input.lockhouse.environment_class == "production"
	some resource in input.resource_changes
	resource.type in holds_data
	"delete" in resource.change.actions
	message := sprintf("%s holds data, and this plan deletes it", [resource.address])
}
