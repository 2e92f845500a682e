# The ledger, as it was written in 2019.
terraform {
  required_version = "~> 0.12" # pinned by the platform team
}

provider "random" {
  version = ">= 2.3"
}

provider "null" {
  alias = "east"
}

variable "zones" {
  type    = "list" # in order of preference
  default = ["a", "b"]
}

variable "team" {
  type    = "string"
  default = "payments"
}

locals {
  /* Shown on every bill. */
  tags = map(
    "team", var.team, # who pays
    "zones", join(",", concat(var.zones, list("c")))
  )
}

resource "random_id" "suffix" {
  byte_length = 4
  keepers     = "${local.tags}"
}

resource "random_password" "admin" {
  length = 16
}

resource "null_resource" "zone" {
  count      = 2
  provider   = "null.east"
  triggers   = { zone = var.zones[count.index] }
  depends_on = ["random_id.suffix"] // it names the zone

  lifecycle {
    ignore_changes = ["*"]
  }
}

module "names" {
  source = "./names"
  prefix = "${null_resource.zone.0.id}"
}

output "tags" {
  value = local.tags
}

# Terraform 0.12 did not ask for a mark.
output "password" {
  value = random_password.admin.result
}
