{{- range $part := list "webhook" "audit" }}
{{- if (index $.Values.mesh $part).enabled }}
{{- $it := list $ (printf "mesh-%s" $part) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "lockhouse.mesh.clusterName" $it }}
rules:
  {{- if eq $part "webhook" }}
  - apiGroups: [networking.istio.io]
    resources: [virtualservices, destinationrules, gateways, serviceentries]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # To let through the deletion of a whole namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Each refusal is left as an Event, for the portal.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- else }}
  - apiGroups: [networking.istio.io]
    resources: [virtualservices, destinationrules, gateways, serviceentries]
    verbs: [list]
  - apiGroups: [""]
    resources: [services, pods, events]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "lockhouse.mesh.clusterName" $it }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "lockhouse.mesh.clusterName" $it }}
subjects:
  - kind: ServiceAccount
    name: {{ include "lockhouse.part.name" $it }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
