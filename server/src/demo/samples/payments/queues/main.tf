locals {
  retention_hours = 24

  queues = {
    charges = { workers = 4 } # sized for an ordinary day
    refunds = { workers = 2 }
  }
}

module "queue" {
  source   = "./queue"
  for_each = local.queues

  name            = each.key
  workers         = each.value.workers
  retention_hours = local.retention_hours
}
