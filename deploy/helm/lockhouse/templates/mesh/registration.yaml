{{- $webhook := .Values.mesh.webhook }}
{{- if $webhook.enabled }}
{{- $it := list . "mesh-webhook" }}
{{- $name := include "lockhouse.part.name" $it }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $authority := $webhook.caBundle | b64enc }}
{{- if $webhook.url }}
{{- else if $webhook.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ $host }}]
  issuerRef: {{ toJson $webhook.issuerRef }}
{{- else }}
{{- /* An upgrade keeps the certificate that the pods already serve. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
{{- $ca := genCA $name 3650 }}
{{- $own := genSignedCert $name nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) }}
{{- end }}
{{- $authority = index $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "lockhouse.part.metadata" $it | nindent 2 }}
data: {{ toJson $data }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "lockhouse.mesh.clusterName" $it }}
  {{- if and $webhook.issuerRef (not $webhook.url) }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: guardrails.mesh.lockhouse
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ $webhook.failurePolicy }}
    timeoutSeconds: 10
    namespaceSelector: {{ toJson $webhook.namespaceSelector }}
    rules:
      - apiGroups: [networking.istio.io]
        apiVersions: ["*"]
        resources: [virtualservices, destinationrules]
        operations: [CREATE, UPDATE, DELETE]
    clientConfig:
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
      {{- if $webhook.url }}
      url: {{ $webhook.url | quote }}
      {{- else }}
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /validate}
      {{- end }}
{{- end }}
