{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "mitax.metadata" (list $ (print "-" (base $path | trimSuffix ".json")) $.Values.dashboards.labels) }}
data:
  mitax-{{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
