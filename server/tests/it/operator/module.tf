variable "name" {
  validation {
    condition     = var.name != "bad"
    error_message = "That name is bad."
  }
}
variable "note" { default = "" }
variable "region" { default = "" }
variable "password" { default = "" }
variable "tags" {
  type    = map(string)
  default = {}
}
variable "on_create" { default = "true" }
variable "on_destroy" { default = "true" }

resource "terraform_data" "it" {
  triggers_replace = var.name
  input            = { note = var.note, region = var.region, on_destroy = var.on_destroy }

  provisioner "local-exec" {
    when    = destroy
    command = self.input.on_destroy
  }
}

resource "terraform_data" "after" {
  depends_on = [terraform_data.it]

  provisioner "local-exec" {
    command = var.on_create
  }
}

output "id" { value = terraform_data.it.id }
output "note" { value = var.note }
output "region" { value = var.region }
output "tags" { value = var.tags }
output "login" { value = { user = "app-user", password = var.password } }
output "key" {
  value     = "key-${terraform_data.after.id}"
  sensitive = true
}
