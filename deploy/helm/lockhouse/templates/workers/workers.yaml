{{- $workers := .Values.workers }}
{{- if $workers.enabled }}
{{- $part := list . "worker" }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
data:
  {{- include "lockhouse.worker.files" . | nindent 2 }}
---
apiVersion: apps/v1
kind: {{ ternary "Deployment" "StatefulSet" $workers.jobs }}
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
spec:
  replicas: {{ $workers.replicas }}
  selector:
    matchLabels:
      {{- include "lockhouse.part.labels" $part | nindent 6 }}
  {{- if not $workers.jobs }}
  serviceName: {{ include "lockhouse.part.name" $part }}
  podManagementPolicy: Parallel
  # State that could not be delivered must outlive the pod.
  {{- include "lockhouse.dataClaim" $workers.storage | nindent 2 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "lockhouse.part.labels" $part | nindent 8 }}
      annotations:
        checksum/config: {{ include "lockhouse.worker.files" . | sha256sum | quote }}
    spec:
      {{- include "lockhouse.worker.pod" (list . (ternary "launcher" "worker" $workers.jobs)) | nindent 6 }}
{{- end }}
