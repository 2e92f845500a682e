{{- $operator := .Values.operator }}
{{- if $operator.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lockhouse.operator.metadata" . | nindent 2 }}
spec:
  replicas: {{ $operator.replicas }}
  selector:
    matchLabels:
      {{- include "lockhouse.operator.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lockhouse.operator.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "lockhouse.operator.name" . }}
      {{- include "lockhouse.pod" . | nindent 6 }}
      nodeSelector: {{ toJson $operator.nodeSelector }}
      tolerations: {{ toJson $operator.tolerations }}
      containers:
        - name: operator
          {{- include "lockhouse.container" . | nindent 10 }}
          args:
            - operator
            - --namespace={{ .Release.Namespace }}
            - --credentials-file=/etc/terraform/credentials
            - --health-listen=0.0.0.0:8081
            - {{ printf "--resync=%s" $operator.resync | quote }}
            {{- range $operator.secrets }}
            - {{ printf "--secrets-dir=%s" .mountPath | quote }}
            {{- end }}
          env:
            - {name: LOCKHOUSE_URL, value: {{ $operator.url | quote }}}
            {{- if $operator.caConfigMap }}
            - {name: SSL_CERT_FILE, value: /etc/lockhouse-ca/ca.crt}
            {{- end }}
            {{- range $operator.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          resources: {{ toJson $operator.resources }}
          volumeMounts:
            - {name: terraformrc, mountPath: /etc/terraform, readOnly: true}
            {{- range $index, $secret := $operator.secrets }}
            - {name: secrets-{{ $index }}, mountPath: {{ $secret.mountPath | quote }}, readOnly: true}
            {{- end }}
            {{- if $operator.caConfigMap }}
            - {name: ca, mountPath: /etc/lockhouse-ca, readOnly: true}
            {{- end }}
      volumes:
        - name: terraformrc
          secret:
            secretName: {{ $operator.terraformRC.secretName | quote }}
            defaultMode: 288 # 0440
            items:
              - {key: {{ $operator.terraformRC.secretKey | quote }}, path: credentials}
        {{- range $index, $secret := $operator.secrets }}
        - name: secrets-{{ $index }}
          secret:
            secretName: {{ $secret.secretName | quote }}
            defaultMode: 288 # 0440
            optional: true
        {{- end }}
        {{- if $operator.caConfigMap }}
        - name: ca
          configMap:
            name: {{ $operator.caConfigMap | quote }}
        {{- end }}
{{- end }}
