variable "shards" {
  type    = number
  default = 3
}

# lockhouse.toml fills this with contracts.
variable "upstream" {
  type = object({ network_v1 = object({ subnets = map(string) }) })
}

locals {
  subnets = values(var.upstream.network_v1.subnets)
}

resource "terraform_data" "shard" {
  count = var.shards

  input = { name = "catalogue-${count.index}", copies = 2, subnet = element(local.subnets, count.index) }
}

output "shards" {
  value = terraform_data.shard[*].output.name
}
