groups:
  - name: lockhouse-mesh
    rules:
      - alert: MeshProbeFailing
        expr: >-
          sum by (scenario) (rate(lockhouse_mesh_probe_requests_total{result="ok"}[5m]))
          / sum by (scenario) (rate(lockhouse_mesh_probe_requests_total[5m])) < 0.99
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Requests fail in the scenario {{ $labels.scenario }}"
      - alert: MeshProbeSlow
        expr: histogram_quantile(0.99, sum by (scenario, le) (rate(lockhouse_mesh_probe_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests are slow in the scenario {{ $labels.scenario }}"
      - alert: MeshProbeSilent
        expr: >-
          sum by (scenario) (rate(lockhouse_mesh_probe_requests_total[1h])) > 0
          unless sum by (scenario) (rate(lockhouse_mesh_probe_requests_total[5m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The scenario {{ $labels.scenario }} has stopped reporting"
      - alert: MeshProbesAbsent
        expr: absent(lockhouse_mesh_probe_requests_total)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No probe reports, so whether traffic flows is unknown"
      - alert: IstiodAbsent
        expr: absent(istio_build{component="pilot"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No istiod is being scraped"
      - alert: IstioConfigRejected
        expr: sum(rate(pilot_total_xds_rejects[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Proxies reject the configuration that istiod sends"
      - alert: IstioPushesSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(pilot_proxy_convergence_time_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A change takes over ten seconds to reach the proxies"
