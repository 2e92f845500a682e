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
