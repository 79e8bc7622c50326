{{- if and .Values.operator.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "mitax.metadata" (list . "" .Values.operator.labels) }}
spec:
  selector:
    matchLabels: {{- include "mitax.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      honorLabels: true
      relabelings:
        - { action: replace, targetLabel: job, replacement: mitax }
        - { action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name] }
        # In mitax's series, these name the pod that pays.
        - { action: labeldrop, regex: namespace|pod|container }
        {{- range .Values.operator.relabelings }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "mitax.metadata" (list . "" .Values.operator.labels) }}
spec:
  groups:
    {{- range $path, $_ := .Files.Glob "rules/*.yml" }}
    {{- $text := $.Files.Get $path | replace "runbook_url: " (print "runbook_url: " $.Values.operator.runbookPrefix) }}
    {{- (fromYaml $text).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
