variable "database_password" {
  type      = string
  sensitive = true
}

variable "size" {
  type = string
}

variable "replicas" {
  type = set(string)
}

variable "pool_image" {
  type = string
}

resource "terraform_data" "database" {
  input = { name = "ledger", version = 16, size = var.size, backups_kept = 14 }
}

resource "terraform_data" "credentials" {
  input = { user = "ledger", password = var.database_password }
}

resource "terraform_data" "replica" {
  for_each = var.replicas

  input = { name = "ledger-${each.key}", primary = terraform_data.database.id, storage_gb = 500 }
}

resource "terraform_data" "connection_pool" {
  triggers_replace = var.pool_image
  input            = { connections = 200 }
}

output "host" {
  value = "ledger.db.example.com"
}

output "connection_string" {
  value     = "postgres://ledger:${var.database_password}@ledger.db.example.com/ledger"
  sensitive = true
}
