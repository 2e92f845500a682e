# A module from Git names its revision, so that it cannot change without a review.
package pinned_modules

deny contains message if {
	some name, call in input.configuration.root_module.module_calls
	startswith(call.source, "git::")
	not contains(call.source, "ref=")
	message := sprintf("module.%s needs ?ref= in its source", [name])
}
