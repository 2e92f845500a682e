variable "name" {
  type        = string
  description = "The bucket's name, without the environment."
}

variable "keep_days" {
  type        = number
  default     = 30
  description = "How long an object is kept."
}

variable "labels" {
  type        = map(string)
  default     = {}
  description = "Added to the bucket, for the cost report."
}

resource "terraform_data" "bucket" {
  input = { name = var.name, keep_days = var.keep_days, labels = var.labels }
}

output "url" {
  value       = "bucket://${terraform_data.bucket.output.name}"
  description = "Where to write objects."
}
