# No image is published. Build deploy/Dockerfile, and push it where the cluster can pull it.
image:
  repository: example.com/lockhouse
  tag: "" # By default, the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Such as [{name: pull}].

server:
  enabled: false
  # More than one needs a database_url.
  replicas: 1
  # A Secret whose key lockhouse.toml is the configuration. Its other keys become files beside that one.
  configSecret: lockhouse-config
  # A Secret whose key master-key holds 32 bytes in base64.
  masterKeySecret: lockhouse-master-key
  # HTTPS if the configuration has [tls].
  scheme: HTTP
  service: {type: ClusterIP, port: 80}
  storage: {size: 10Gi, className: ""}
  # More than execution.cancel_grace.
  terminationGracePeriodSeconds: 150
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  env: []
  nodeSelector: {}
  tolerations: []

# The workers of one pool. Install a release for each pool.
workers:
  enabled: false
  # Lockhouse's address. By default, the Service of this release.
  url: ""
  # A Secret whose key token holds what `lockhouse pool token POOL` prints.
  tokenSecret: lockhouse-pool-token
  replicas: 2
  slots: 2
  # One pod for each plan and apply. The replicas then only start Jobs, and can mount any Secret of this namespace.
  jobs: false
  # TOML with those paths and download addresses of [execution] that differ from the server's.
  config: ""
  # A ConfigMap whose key ca.crt holds the certificate that signed Lockhouse's, if no public authority did.
  caConfigMap: ""
  # How long runs may go on after SIGTERM. They then have three more minutes to save their state.
  drainSeconds: 3600
  storage: {size: 5Gi, className: ""}
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  env: []
  nodeSelector: {}
  tolerations: []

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

mesh:
  webhook:
    enabled: false
    replicas: 2
    # The text of the policy file. Its `rego` key can name the folder ".", which holds the files below.
    policy: ""
    rego: {} # Such as {timeouts.rego: "package timeouts ..."}.
    # With Fail, no VirtualService or DestinationRule can be changed while every replica is down.
    failurePolicy: Fail
    namespaceSelector: {}
    # A cert-manager issuer, such as {kind: ClusterIssuer, name: internal}. Without one, the chart makes a certificate.
    issuerRef: {}
    # For a webhook that runs outside the cluster: its address, and in PEM the certificate that signed its own.
    url: ""
    caBundle: ""
    resources:
      requests: {cpu: 50m, memory: 64Mi}
    nodeSelector: {}
    tolerations: []
  probes:
    enabled: false
    # Each way gets three scenarios: HTTP, gRPC and headless. Under STRICT mutual TLS, keep only the ways that work.
    ways:
      - {from: sidecar, to: sidecar}
      - {from: sidecar, to: plain}
      - {from: plain, to: sidecar}
    # More scenarios for the probe with a sidecar, such as [checkout=http://checkout.shop:8080/healthz].
    extraScenarios: []
    rate: 1
    clusterDomain: cluster.local
    # Added to the pods that get a sidecar, such as {istio.io/rev: stable}.
    sidecarLabels: {}
    echoReplicas: 2
    # Needs the Prometheus operator. The pods also have the annotations that Prometheus and Datadog look for.
    podMonitor: false
    resources:
      requests: {cpu: 10m, memory: 16Mi}
      limits: {memory: 128Mi}
  # A service account for the portal's audit, which only reads.
  audit:
    enabled: false
