# What Lockhouse's account needs for a config-connector target. It gives nothing until it is
# bound, in each namespace where IAMPolicyMembers are made:
#
#   kubectl apply -f deploy/config-connector.yaml
#   kubectl create rolebinding lockhouse-config-connector --namespace NAMESPACE \
#     --clusterrole lockhouse-config-connector --serviceaccount lockhouse:lockhouse
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockhouse-config-connector
rules:
  - apiGroups: [iam.cnrm.cloud.google.com]
    resources: [iampolicymembers]
    verbs: [get, list, create, delete]
