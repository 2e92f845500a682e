# Removes expired RoleBindings from this cluster, whether or not Lockhouse's server is up. Its
# account can take access away and cannot give any. Name an image that has the lockhouse binary, then:
#
#   kubectl apply -f deploy/kubernetes-sweeper.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sweeper
  namespace: lockhouse
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockhouse-sweeper
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lockhouse-sweeper
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lockhouse-sweeper}
subjects:
  - {kind: ServiceAccount, name: sweeper, namespace: lockhouse}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sweeper
  namespace: lockhouse
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lockhouse-sweeper}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lockhouse-sweeper}
    spec:
      serviceAccountName: sweeper
      containers:
        - name: sweeper
          image: example.com/lockhouse
          command: [lockhouse, sweep, --every, 15s]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
