# One mitax on each Linux node. Its namespace has to allow the "privileged" Pod Security level,
# because of the host paths and the capabilities.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: mitax
  labels:
    app.kubernetes.io/name: mitax
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: mitax
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mitax
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      containers:
        - name: mitax
          # Build it from the Dockerfile, and put your registry before the name.
          image: localhost/mitax:0.1.0
          args:
            - run
            - --web.listen-address=:15753
            - --path.procfs=/host/proc
            - --path.sysfs=/host/sys
            - --state-dir=/var/lib/mitax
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
          resources:
            # No CPU limit: throttling would stop mitax inside a window, with the probes attached.
            requests: { cpu: 10m, memory: 32Mi }
            limits: { memory: 256Mi }
          securityContext:
            # Kubernetes gives added capabilities to root only.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu.
              # Add SYS_RESOURCE on Linux 5.10, where the probes' maps count as locked memory.
              add: [BPF, PERFMON, SYSLOG]
          volumeMounts:
            # Without the last field the host's cgroups are writable. Older clusters do not know it.
            - { name: proc, mountPath: /host/proc, readOnly: true, recursiveReadOnly: IfPossible }
            - { name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible }
            - { name: state, mountPath: /var/lib/mitax }
      volumes:
        - name: proc
          hostPath: { path: /proc }
        - name: sys
          hostPath: { path: /sys }
        - name: state
          hostPath: { path: /var/lib/mitax, type: DirectoryOrCreate }
