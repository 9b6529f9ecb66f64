# A StatefulSet on PostgreSQL too: each replica remembers the highest head that it has seen in its
# own data folder, and that is how it notices a database that was rolled back.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pith-signer
spec:
  # On SQLite, never more: a second replica would have a store of its own.
  replicas: 1
  serviceName: pith-signer-replicas
  podManagementPolicy: Parallel
  selector: {}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: signerd
          image: pith-signer:0.1.1
          args: [serve, --config, /etc/pith-signer/signerd.toml]
          ports:
            - { name: http, containerPort: 8470 }
            - { name: grpc, containerPort: 8471 }
            - { name: metrics, containerPort: 8472 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart mends neither a database nor a clock.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /var/lib/pith-signer }
            - { name: settings, mountPath: /etc/pith-signer, readOnly: true }
            - { name: secrets, mountPath: /run/pith-signer/secrets, readOnly: true }
            - { name: tls, mountPath: /run/pith-signer/tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: pith-signer }
        # 288 is the mode 0440.
        - name: secrets
          secret: { secretName: pith-signer, defaultMode: 288 }
        - name: tls
          secret: { secretName: pith-signer-tls, defaultMode: 288 }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
