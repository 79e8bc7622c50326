apiVersion: v1
kind: ServiceAccount
{{ include "mitax.metadata" (list . "" dict) }}
automountServiceAccountToken: false
{{- if .Values.openshift.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "mitax.metadata" (list . "" dict) }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:privileged" }
subjects:
  - { kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }} }
{{- end }}
