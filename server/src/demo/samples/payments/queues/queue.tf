variable "name" {
  type = string
}

variable "workers" {
  type = number
}

variable "retention_hours" {
  type = number
}

resource "terraform_data" "queue" {
  input = {
    name            = var.name
    workers         = var.workers
    retention_hours = var.retention_hours
  }
}
