{{- define "mitax.labels" -}}
app.kubernetes.io/name: mitax
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Takes the context, a suffix for the name, and more labels. */}}
{{- define "mitax.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ print $root.Release.Name (index . 1) | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "mitax.labels" $root | nindent 4 }}
    {{- range $name, $value := index . 2 }}
    {{ $name | quote }}: {{ $value | quote }}
    {{- end }}
{{- end }}
