size       = "large"
replicas   = ["standby"]
pool_image = "pooler:1.23"
