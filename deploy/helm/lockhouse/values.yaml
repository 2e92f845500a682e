# No image is published. Build deploy/Dockerfile, and push it where the cluster can pull it.
image:
  repository: example.com/lockhouse
  tag: "" # By default, the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Such as [{name: pull}].

operator:
  enabled: true
  # Lockhouse's address. By default, https:// and the host in the credentials file.
  url: ""
  # The Secret with a Terraform CLI configuration that holds the API token, mounted at /etc/terraform.
  terraformRC:
    secretName: terraformrc
    secretKey: credentials
  # The Secrets with the sensitive variables. A Workspace's secretsMountPath can name only these paths.
  secrets:
    - secretName: workspacesecrets
      mountPath: /tmp/secrets
  # A ConfigMap whose key ca.crt holds the certificate that signed Lockhouse's, if no public authority did.
  caConfigMap: ""
  # One works, and the others stand by.
  replicas: 1
  resync: 15s
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}
  env: []
  nodeSelector: {}
  tolerations: []
