{{- if .Values.operator.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lockhouse.operator.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lockhouse.operator.metadata" . | nindent 2 }}
rules:
  # It patches only the finalizer.
  - apiGroups: [app.terraform.io]
    resources: [workspaces]
    verbs: [get, list, watch, patch]
  - apiGroups: [app.terraform.io]
    resources: [workspaces/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]
  # For NAME-outputs. RBAC cannot match the end of a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [lockhouse-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lockhouse.operator.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "lockhouse.operator.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "lockhouse.operator.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
