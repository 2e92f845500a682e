{{- define "lockhouse.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "lockhouse.operator.name" -}}
{{ .Release.Name | trunc 48 | trimSuffix "-" }}-sync-workspace
{{- end }}

{{- define "lockhouse.operator.labels" -}}
app.kubernetes.io/name: lockhouse-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
component: sync-workspace
{{- end }}

{{- define "lockhouse.operator.metadata" -}}
name: {{ include "lockhouse.operator.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "lockhouse.operator.labels" . | nindent 2 }}
{{- end }}

{{/* These take a list: the root, and the part's name. */}}
{{- define "lockhouse.part.labels" -}}
app.kubernetes.io/name: lockhouse-{{ index . 1 }}
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
{{- end }}

{{- define "lockhouse.part.name" -}}
{{ (index . 0).Release.Name | trunc 36 | trimSuffix "-" }}-{{ index . 1 }}
{{- end }}

{{- define "lockhouse.part.metadata" -}}
name: {{ include "lockhouse.part.name" . }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  {{- include "lockhouse.part.labels" . | nindent 2 }}
{{- end }}

{{/* For what has no namespace, so that two releases of one name do not collide. */}}
{{- define "lockhouse.mesh.clusterName" -}}
{{ (index . 0).Release.Namespace }}-{{ include "lockhouse.part.name" . }}
{{- end }}

{{- define "lockhouse.pod" -}}
# A Service named lockhouse would otherwise add LOCKHOUSE_* variables.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  fsGroup: 65534
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "lockhouse.container" -}}
image: {{ include "lockhouse.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [lockhouse]
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{/* It takes a `storage` value. */}}
{{- define "lockhouse.dataClaim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .className }}
      storageClassName: {{ . | quote }}
      {{- end }}
      resources:
        requests: {storage: {{ .size | quote }}}
{{- end }}
