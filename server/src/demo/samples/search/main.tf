variable "shards" {
  type    = number
  default = 3
}

resource "terraform_data" "shard" {
  count = var.shards

  input = { name = "catalogue-${count.index}", copies = 2 }
}

output "shards" {
  value = terraform_data.shard[*].output.name
}
