apiVersion: v2
name: lockhouse
description: Lockhouse's operator for Workspace resources
type: application
version: 0.1.0
appVersion: 0.1.0
