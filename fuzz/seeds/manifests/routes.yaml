apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: ledger, namespace: payments }
spec:
  hosts: [ledger, "*.example.com"]
  gateways: [mesh, edge/public]
  exportTo: ["."]
  http:
    - match: [{ uri: { prefix: /v2 }, headers: { a: { exact: b } } }]
      route:
        - destination: &to { host: "ledger", subset: v2, port: { number: 80 } }
          weight: 100
    - mirror: { <<: *to, subset: v1 }
      delegate: { name: other }
      fault: { abort: { httpStatus: 500 } }
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: ledger, namespace: payments }
spec:
  host: ledger
  subsets: [{ name: v1, labels: { version: v1 } }]
