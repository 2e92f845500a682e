{{- define "lockhouse.worker.env" -}}
{{- $workers := .Values.workers }}
{{- $server := .Values.server }}
{{- if not (or $workers.url $server.enabled) }}{{ fail "set workers.url to Lockhouse's address" }}{{ end }}
{{- $own := printf "%s://%s:%v" (lower $server.scheme) (include "lockhouse.part.name" (list . "server")) $server.service.port -}}
- {name: LOCKHOUSE_URL, value: {{ $workers.url | default $own | quote }}}
{{- if $workers.caConfigMap }}
- {name: SSL_CERT_FILE, value: /etc/lockhouse-ca/ca.crt}
{{- end }}
{{- range $workers.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* It takes a list: the root, and one of "worker", "launcher" and "job". */}}
{{- define "lockhouse.worker.pod" -}}
{{- $root := index . 0 }}
{{- $role := index . 1 }}
{{- $workers := $root.Values.workers }}
{{- $name := include "lockhouse.part.name" (list $root "worker") }}
{{- include "lockhouse.pod" $root }}
{{- if eq $role "launcher" }}
serviceAccountName: {{ $name }}
{{- else }}
automountServiceAccountToken: false
shareProcessNamespace: true # The pause container then reaps what runs leave behind.
terminationGracePeriodSeconds: {{ add $workers.drainSeconds 180 }}
{{- end }}
nodeSelector: {{ toJson $workers.nodeSelector }}
tolerations: {{ toJson $workers.tolerations }}
containers:
  - name: worker
    {{- include "lockhouse.container" $root | nindent 4 }}
    args:
      - worker
      - --slots={{ $workers.slots }}
      {{- if eq $role "launcher" }}
      - --kubernetes-job=/config/job.yaml
      {{- else }}
      - --data-dir=/data/worker
      - --drain-timeout={{ int $workers.drainSeconds }}s
      {{- if $workers.config }}
      - --config=/config/worker.toml
      {{- end }}
      {{- end }}
    env:
      {{- include "lockhouse.worker.env" $root | nindent 6 }}
      {{- if ne $role "job" }}
      - name: LOCKHOUSE_TOKEN
        valueFrom:
          secretKeyRef: {name: {{ $workers.tokenSecret | quote }}, key: token}
      {{- end }}
    {{- if eq $role "launcher" }}
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    {{- else }}
    resources: {{ toJson $workers.resources }}
    {{- end }}
    volumeMounts:
      - {name: data, mountPath: /data}
      - {name: tmp, mountPath: /tmp}
      - {name: config, mountPath: /config, readOnly: true}
      {{- if $workers.caConfigMap }}
      - {name: ca, mountPath: /etc/lockhouse-ca, readOnly: true}
      {{- end }}
volumes:
  {{- if ne $role "worker" }}
  - {name: data, emptyDir: {}}
  {{- end }}
  - {name: tmp, emptyDir: {}}
  - {name: config, configMap: {name: {{ $name }}}}
  {{- if $workers.caConfigMap }}
  - {name: ca, configMap: {name: {{ $workers.caConfigMap | quote }}}}
  {{- end }}
{{- end }}

{{- define "lockhouse.worker.files" -}}
worker.toml: {{ .Values.workers.config | quote }}
{{- if .Values.workers.jobs }}
job.yaml: |
  apiVersion: batch/v1
  kind: Job
  metadata:
    namespace: {{ .Release.Namespace | quote }}
  spec:
    template:
      metadata:
        labels:
          {{- include "lockhouse.part.labels" (list . "run") | nindent 10 }}
      spec:
        {{- include "lockhouse.worker.pod" (list . "job") | nindent 8 }}
{{- end }}
{{- end }}
