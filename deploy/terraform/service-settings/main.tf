# A service's own access settings. Hand this module's output to Lockhouse from the root module:
#
#   output "lockhouse" {
#     value = module.lockhouse.settings
#   }
#
# An input that is left out keeps its present value.

variable "service" {
  description = "The id of the service that the workspace belongs to."
  type        = string
}

variable "enable_breakglass" {
  description = "Whether requesters can take a role at once, with no review."
  type        = bool
  default     = null
}

variable "max_period" {
  description = "The limit on a grant's whole life, up to what an admin allows."
  type        = string
  default     = null

  validation {
    condition     = var.max_period == null || can(regex("^([0-9]+[dhms] ?)+$", var.max_period))
    error_message = "Write it like 90m, 1h30m or 3d."
  }
}

variable "mention" {
  description = "Whom notices of requests and break-glass call on: Slack ids, here, channel or e-mail addresses."
  type        = list(string)
  default     = null
}

output "settings" {
  description = "The value for the root module's output named lockhouse."
  value = {
    service           = var.service
    enable_breakglass = var.enable_breakglass
    max_period        = var.max_period
    mention           = var.mention
  }
}
