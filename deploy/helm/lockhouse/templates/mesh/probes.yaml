{{- $probes := .Values.mesh.probes }}
{{- if $probes.enabled }}
{{- range $side := list "sidecar" "plain" }}
{{- $injection := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" }}
{{- $scenarios := list }}
{{- if eq $side "sidecar" }}
{{- $injection = merge (dict "sidecar.istio.io/inject" "true") $probes.sidecarLabels }}
{{- $scenarios = $probes.extraScenarios }}
{{- end }}
{{- range $way := $probes.ways }}
{{- if eq $way.from $side }}
{{- $echo := include "lockhouse.part.name" (list $ (printf "echo-%s" $way.to)) }}
{{- $zone := printf "%s.svc.%s" $.Release.Namespace $probes.clusterDomain }}
{{- $name := printf "%s-to-%s" $way.from $way.to }}
{{- $scenarios = append $scenarios (printf "%s-http=http://%s.%s:8080/" $name $echo $zone) }}
{{- $scenarios = append $scenarios (printf "%s-grpc=grpc://%s.%s:9090" $name $echo $zone) }}
{{- $scenarios = append $scenarios (printf "%s-headless=headless+http://%s-pods.%s:8080/" $name $echo $zone) }}
{{- end }}
{{- end }}
{{- $echo := list $ (printf "echo-%s" $side) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lockhouse.part.metadata" $echo | nindent 2 }}
spec:
  replicas: {{ $probes.echoReplicas }}
  selector:
    matchLabels:
      {{- include "lockhouse.part.labels" $echo | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lockhouse.part.labels" $echo | nindent 8 }}
        {{- toYaml $injection | nindent 8 }}
    spec:
      {{- include "lockhouse.pod" $ | nindent 6 }}
      containers:
        - name: echo
          {{- include "lockhouse.container" $ | nindent 10 }}
          # A sidecar takes each port for one protocol.
          args: [mesh, echo, "--listen=0.0.0.0:8080", "--listen=0.0.0.0:9090", --drain=10s]
          ports:
            - {name: echo, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /, port: echo}
          resources: {{ toJson $probes.resources }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lockhouse.part.metadata" $echo | nindent 2 }}
spec:
  selector:
    {{- include "lockhouse.part.labels" $echo | nindent 4 }}
  # Istio takes a port's protocol from its name.
  ports:
    - {name: http, port: 8080, targetPort: 8080}
    - {name: grpc, port: 9090, targetPort: 9090}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lockhouse.part.metadata" (list $ (printf "echo-%s-pods" $side)) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "lockhouse.part.labels" $echo | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: 8080}
{{- if $scenarios }}
{{- $probe := list $ (printf "probe-%s" $side) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lockhouse.part.metadata" $probe | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "lockhouse.part.labels" $probe | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lockhouse.part.labels" $probe | nindent 8 }}
        {{- toYaml $injection | nindent 8 }}
        app.kubernetes.io/component: mesh-probe
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        # The results must get out while the mesh is down.
        traffic.sidecar.istio.io/excludeInboundPorts: "9464"
        prometheus.istio.io/merge-metrics: "false"
        ad.datadoghq.com/probe.checks: >-
          {"openmetrics": {"instances": [{"openmetrics_endpoint": "http://%%host%%:9464/metrics", "metrics": ["lockhouse_mesh_probe_.*"]}]}}
    spec:
      {{- include "lockhouse.pod" $ | nindent 6 }}
      containers:
        - name: probe
          {{- include "lockhouse.container" $ | nindent 10 }}
          args: {{ concat (list "mesh" "probe" "--listen=0.0.0.0:9464" (printf "--rate=%v" $probes.rate)) $scenarios | toJson }}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources: {{ toJson $probes.resources }}
{{- end }}
{{- end }}
{{- if $probes.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "lockhouse.part.metadata" (list . "probes") | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: mesh-probe
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
{{- end }}
{{- end }}
