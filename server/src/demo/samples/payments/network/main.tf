# terraform_data is built into the engine, so the demo needs no provider and no cloud account.

variable "region" {
  type    = string
  default = "eu-west"
}

variable "zones" {
  type    = list(string)
  default = ["a", "b"]
}

locals {
  cidr = "10.40.0.0/16"
}

resource "terraform_data" "network" {
  input = { name = "payments", region = var.region, cidr = local.cidr }
}

resource "terraform_data" "subnet" {
  for_each = toset(var.zones)

  input = {
    network = terraform_data.network.id
    zone    = "${var.region}-${each.key}"
    cidr    = cidrsubnet(local.cidr, 8, index(var.zones, each.key))
  }

  # Takes a moment, as a real subnet would, so that there is a live log to watch.
  provisioner "local-exec" {
    command = "echo 'waiting for the route table'; sleep 2; echo ready"
  }
}

output "network_id" {
  value = terraform_data.network.id
}

output "subnets" {
  value = { for zone, subnet in terraform_data.subnet : zone => subnet.output.cidr }
}

# lockhouse.toml publishes this as a contract.
output "network_v1" {
  value = { region = var.region, subnets = { for zone, subnet in terraform_data.subnet : zone => subnet.output.cidr } }
}
