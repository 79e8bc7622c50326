apiVersion: v1
kind: ConfigMap
{{ include "mitax.metadata" (list . "" dict) }}
data:
  mitax.toml: {{ .Values.config | quote }}
