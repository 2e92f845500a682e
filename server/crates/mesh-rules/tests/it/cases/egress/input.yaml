# An external host belongs to the namespace of its ServiceEntry, so the rule there counts for others.
apiVersion: networking.istio.io/v1alpha3
kind: ServiceEntry
metadata: {name: rates, namespace: egress}
spec: {hosts: [rates.example.com]}
---
apiVersion: networking.istio.io/v1beta1
kind: DestinationRule
metadata: {name: rates, namespace: egress}
spec: {host: rates.example.com, subsets: [{name: tls}]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: known, namespace: shop}
spec:
  hosts: [rates.example.com]
  tls: [{route: [{destination: {host: rates.example.com, subset: tls}}]}]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: mistyped, namespace: billing}
spec:
  hosts: [Rates.example.com]
  tls: [{route: [{destination: {host: rates.example.com, subset: tsl}}]}]
