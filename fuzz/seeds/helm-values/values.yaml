global: { hub: example.com/istio, tag: 1.20, istioNamespace: mesh, defaultNodeSelector: { pool: a }, mtls: { enabled: true } }
pilot: { replicaCount: 2, autoscaleEnabled: false, env: { A: "1" } }
mixer: { enabled: true }
gateways:
  istio-ingressgateway: { enabled: true, type: LoadBalancer, ports: [{ port: 80 }] }
  own-gateway: { enabled: yes }
