{{- $server := .Values.server }}
{{- if $server.enabled }}
{{- $part := list . "server" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
spec:
  type: {{ $server.service.type }}
  selector:
    {{- include "lockhouse.part.labels" $part | nindent 4 }}
  ports:
    - {name: web, port: {{ $server.service.port }}, targetPort: web}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "lockhouse.part.metadata" $part | nindent 2 }}
spec:
  serviceName: {{ include "lockhouse.part.name" $part }}
  replicas: {{ $server.replicas }}
  selector:
    matchLabels:
      {{- include "lockhouse.part.labels" $part | nindent 6 }}
  {{- include "lockhouse.dataClaim" $server.storage | nindent 2 }}
  template:
    metadata:
      labels:
        {{- include "lockhouse.part.labels" $part | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      shareProcessNamespace: true # The pause container then reaps what runs leave behind.
      terminationGracePeriodSeconds: {{ int $server.terminationGracePeriodSeconds }}
      {{- include "lockhouse.pod" . | nindent 6 }}
      nodeSelector: {{ toJson $server.nodeSelector }}
      tolerations: {{ toJson $server.tolerations }}
      containers:
        - name: server
          {{- include "lockhouse.container" . | nindent 10 }}
          args: [serve, "--listen=0.0.0.0:8080", --data-dir=/data/lockhouse, --config=/config/lockhouse.toml]
          env:
            - name: LOCKHOUSE_MASTER_KEY
              valueFrom:
                secretKeyRef: {name: {{ $server.masterKeySecret | quote }}, key: master-key}
            {{- range $server.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: web, containerPort: 8080}
          # No liveness probe: a restart would interrupt applies, and mends no database.
          readinessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $server.scheme }}}
          resources: {{ toJson $server.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: config
          secret:
            secretName: {{ $server.configSecret | quote }}
            defaultMode: 288 # 0440
{{- end }}
