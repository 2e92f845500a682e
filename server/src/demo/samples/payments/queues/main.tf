locals {
  queues = {
    charges = { workers = 4, retention_hours = 24 } # sized for an ordinary day
    refunds = { workers = 2, retention_hours = 72 }
  }
}

module "queue" {
  source   = "./queue"
  for_each = local.queues

  name            = each.key
  workers         = each.value.workers
  retention_hours = each.value.retention_hours
}
