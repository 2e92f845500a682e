size       = "medium"
replicas   = ["reports", "standby"]
pool_image = "pooler:1.22"
