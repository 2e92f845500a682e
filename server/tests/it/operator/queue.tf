variable "name" { type = string }
variable "fifo_queue" {
  type    = bool
  default = false
}

resource "aws_sqs_queue" "this" {
  name       = var.name
  fifo_queue = var.fifo_queue
}

output "this_sqs_queue_id" { value = aws_sqs_queue.this.id }
