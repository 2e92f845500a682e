version: 3
automerge: true
projects:
  - &first
    name: network
    dir: envs/network
    workspace: blue
    terraform_version: v1.5.7
    autoplan: { enabled: false, when_modified: ["*.tf", "../../modules/**", "!README.md"] }
  - <<: *first
    terraform_distribution: opentofu
    workflow: own
