# The account under which Lockhouse grants temporary access to a cluster:
#
#   kubectl apply -f deploy/kubernetes-target.yaml
#
# It manages RoleBindings and may hand out the ClusterRoles under `resourceNames`, nothing else.
apiVersion: v1
kind: Namespace
metadata:
  name: lockhouse
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lockhouse
  namespace: lockhouse
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockhouse-grants
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, create, patch, delete]
  # Name every ClusterRole that your services offer. Whoever holds this account's token can
  # bind these roles to anyone, so keep the list short.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [view, edit]
    verbs: [bind]
---
# This covers every namespace, kube-system too. To confine Lockhouse, replace it with a
# RoleBinding of the same role and subject in each namespace where it should grant access.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockhouse-grants
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lockhouse-grants
subjects:
  - kind: ServiceAccount
    name: lockhouse
    namespace: lockhouse
