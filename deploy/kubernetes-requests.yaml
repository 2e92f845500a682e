# Lets people ask for and review access with kubectl. Fill in the webhook's URL at the end, then:
#
#   lockhouse crds | kubectl apply -f -
#   kubectl apply -f deploy/kubernetes-requests.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: lockhouse-requests
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: controller
  namespace: lockhouse-requests
rules:
  - apiGroups: [lockhouse.dev]
    resources: [rolebindingrequests, rolebindingrequestreviews]
    verbs: [list, watch]
  - apiGroups: [lockhouse.dev]
    resources: [rolebindingrequests/status, rolebindingrequestreviews/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: controller
  namespace: lockhouse-requests
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
subjects:
  - {kind: ServiceAccount, name: lockhouse, namespace: lockhouse}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: people
  namespace: lockhouse-requests
rules:
  - apiGroups: [lockhouse.dev]
    resources: [rolebindingrequests, rolebindingrequestreviews]
    verbs: [create, get, list, watch]
---
# Lockhouse checks each object against the rights of whoever made it. This binding decides only
# who may try, and who may read everyone's reasons: name a group to narrow that.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: people
  namespace: lockhouse-requests
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: people}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Holds the author that Lockhouse believes to the caller that the API server authenticated, also while the webhook is away.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lockhouse-requests
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lockhouse.dev]
        apiVersions: ["*"]
        resources: [rolebindingrequests, rolebindingrequestreviews]
        operations: [CREATE, UPDATE]
  validations:
    - message: Lockhouse's admission webhook did not name you as the author
      expression: >-
        object.metadata.?annotations[?'lockhouse.dev/author'].orValue('') ==
        (oldObject == null ? request.userInfo.username : oldObject.metadata.?annotations[?'lockhouse.dev/author'].orValue(''))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: lockhouse-requests
spec:
  policyName: lockhouse-requests
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: lockhouse-requests
---
# kubectl prints this URL when the webhook cannot be reached, so the token in it only keeps strangers out.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: lockhouse-requests
webhooks:
  - name: requests.lockhouse.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: lockhouse-requests
    rules:
      - apiGroups: [lockhouse.dev]
        apiVersions: [v1alpha1]
        resources: [rolebindingrequests, rolebindingrequestreviews]
        operations: [CREATE, UPDATE, DELETE]
    clientConfig:
      # Add a caBundle if the cluster does not trust Lockhouse's certificate.
      url: https://lockhouse.example.com/hooks/kubernetes/TARGET/ADMISSION_TOKEN
