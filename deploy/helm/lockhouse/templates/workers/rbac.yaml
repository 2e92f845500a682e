{{- if and .Values.workers.enabled .Values.workers.jobs }}
{{- $part := list . "worker" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "lockhouse.part.name" $part }}
subjects:
  - kind: ServiceAccount
    name: {{ include "lockhouse.part.name" $part }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
