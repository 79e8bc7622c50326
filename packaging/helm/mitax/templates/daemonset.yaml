apiVersion: apps/v1
kind: DaemonSet
{{ include "mitax.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels: {{- include "mitax.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "mitax.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ .Values.config | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: mitax
          image: {{ print .Values.image ":" .Chart.AppVersion | quote }}
          args:
            - run
            - --web.listen-address=:15753
            - --path.procfs=/host/proc
            - --path.sysfs=/host/sys
            - --path.rootfs=/host
            - --state-dir=/var/lib/mitax
            - --config=/etc/mitax/mitax.toml
            {{- if .Values.referencesConfigMap }}
            - --reference=/references
            {{- end }}
          ports:
            - name: metrics
              containerPort: 15753
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 30
            timeoutSeconds: 10
          resources: {{ toJson .Values.resources }}
          securityContext:
            # Kubernetes gives added capabilities to root only.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: { type: {{ .Values.seccompProfile | quote }} }
            capabilities: { drop: [ALL], add: {{ toJson .Values.capabilities }} }
            {{- if .Values.selinux.enabled }}
            seLinuxOptions: { type: spc_t }
            {{- end }}
          volumeMounts:
            - { name: proc, mountPath: /host/proc, readOnly: true }
            - name: sys
              mountPath: /host/sys
              readOnly: true
              {{- if semverCompare ">=1.31-0" .Capabilities.KubeVersion.Version }}
              # Without it the host's cgroups are writable.
              recursiveReadOnly: IfPossible
              {{- end }}
            # Only the links, which name the pods. The logs that they lead to are not mounted.
            - { name: names, mountPath: /host/var/log/containers, readOnly: true }
            - { name: state, mountPath: /var/lib/mitax }
            - { name: config, mountPath: /etc/mitax, readOnly: true }
            {{- if .Values.referencesConfigMap }}
            - { name: references, mountPath: /references, readOnly: true }
            {{- end }}
      volumes:
        - { name: proc, hostPath: { path: /proc } }
        - { name: sys, hostPath: { path: /sys } }
        - { name: names, hostPath: { path: /var/log/containers, type: DirectoryOrCreate } }
        - { name: state, hostPath: { path: {{ .Values.stateDirectory | quote }}, type: DirectoryOrCreate } }
        - { name: config, configMap: { name: {{ .Release.Name | quote }} } }
        {{- with .Values.referencesConfigMap }}
        - { name: references, configMap: { name: {{ quote . }} } }
        {{- end }}
