# What Lockhouse's account needs for operations. It gives nothing until it is bound, in each
# namespace that a service lists under [operations]:
#
#   kubectl apply -f deploy/kubernetes-operations.yaml
#   kubectl create rolebinding lockhouse-operations --namespace NAMESPACE \
#     --clusterrole lockhouse-operations --serviceaccount lockhouse:lockhouse
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockhouse-operations
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, patch]
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, patch]
