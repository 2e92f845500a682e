{{- $webhook := .Values.mesh.webhook }}
{{- if and $webhook.enabled (not $webhook.url) }}
{{- $it := list . "mesh-webhook" }}
{{- $name := include "lockhouse.part.name" $it }}
{{- if and (regexMatch `(?m)^\s*rego\s*=\s*\[\s*["']` $webhook.policy) (not $webhook.rego) }}
{{- fail "the policy names rego, so give its files in mesh.webhook.rego, and write rego = [\".\"]" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
data: {{ merge (dict "policy.toml" $webhook.policy) $webhook.rego | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
spec:
  replicas: {{ $webhook.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "lockhouse.part.labels" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lockhouse.part.labels" $it | nindent 8 }}
        # It must work while the mesh does not.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
      annotations:
        # The policy is read at start.
        checksum/policy: {{ list $webhook.policy $webhook.rego | toJson | sha256sum }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "lockhouse.pod" . | nindent 6 }}
      nodeSelector: {{ toJson $webhook.nodeSelector }}
      tolerations: {{ toJson $webhook.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "lockhouse.part.labels" $it | nindent 14 }}
      containers:
        - name: webhook
          {{- include "lockhouse.container" . | nindent 10 }}
          args:
            - mesh
            - webhook
            - --listen=0.0.0.0:8443
            - --tls-cert=/etc/tls/tls.crt
            - --tls-key=/etc/tls/tls.key
            - --policy=/etc/policy/policy.toml
            - --drain=5s
          ports:
            - {name: https, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
          resources: {{ toJson $webhook.resources }}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: policy, mountPath: /etc/policy, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ $name }}
            defaultMode: 288 # 0440
        - name: policy
          configMap:
            name: {{ $name }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
spec:
  selector:
    {{- include "lockhouse.part.labels" $it | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "lockhouse.part.labels" $it | nindent 6 }}
{{- end }}
