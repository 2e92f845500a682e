# Production stays as it is from Friday 15:00 UTC to Monday. Best as an overridable set.
package quiet_weekend

is_weekend if input.lockhouse.weekday in {"Saturday", "Sunday"}

is_weekend if {
	input.lockhouse.weekday == "Friday"
	input.lockhouse.hour >= 15
}

deny contains "production does not change over the weekend" if {
	input.lockhouse.environment_class == "production"
	is_weekend
	some resource in input.resource_changes
	resource.mode == "managed"
	resource.change.actions != ["no-op"]
}
