apiVersion: v2
name: lockhouse
description: Lockhouse's server and workers, its operator for Workspace resources, and its webhook and probes for Istio
type: application
version: 0.1.0
appVersion: 0.1.0
