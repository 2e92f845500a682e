apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: ledger, namespace: payments}
spec:
  host: ledger.payments.svc.cluster.local
  subsets:
    - {name: stable, labels: {version: v7}}
    - {name: canary, labels: {version: v8}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: ledger, namespace: payments}
spec:
  hosts: [ledger.payments.svc.cluster.local]
  http:
    - name: reports
      match: [{uri: {prefix: /reports}}]
      route:
        # No DestinationRule defines this subset.
        - destination: {host: ledger.payments.svc.cluster.local, subset: replica}
    - name: rollout
      route:
        - {destination: {host: ledger.payments.svc.cluster.local, subset: stable}, weight: 90}
        - {destination: {host: ledger.payments.svc.cluster.local, subset: canary}, weight: 10}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: index, namespace: search}
spec:
  # `lockhouse mesh lint --fix` writes this out in full.
  hosts: [index]
  http:
    - route:
        - destination: {host: index.search.svc.cluster.local}
