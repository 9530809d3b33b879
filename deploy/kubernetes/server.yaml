# One server with its private PostgreSQL. It needs the secret anneal-tls; see docs/operating.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: anneal
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: anneal
spec:
  selector: {app.kubernetes.io/name: anneal}
  ports:
    - {name: https, port: 7460, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: anneal
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: anneal}
  template:
    metadata:
      labels: {app.kubernetes.io/name: anneal}
    spec:
      automountServiceAccountToken: false
      # They would set variables that begin with ANNEAL_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7460
        runAsGroup: 7460
        fsGroup: 7460
        # Otherwise each start makes the data writable by its group, which PostgreSQL refuses.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: anneal
          env:
            - {name: ANNEAL_DATA, value: /var/lib/anneal/data}
            - {name: ANNEAL_TLS_CERT, value: /etc/anneal/tls/tls.crt}
            - {name: ANNEAL_TLS_KEY, value: /etc/anneal/tls/tls.key}
            - {name: ANNEAL_LOG_FORMAT, value: json}
            # The default is half of the node's memory, and two indexers may run at once.
            - {name: ANNEAL_INDEXER_MEMORY, value: 3G}
          ports:
            - {name: https, containerPort: 7460}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/anneal}
            - {name: tls, mountPath: /etc/anneal/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: anneal}
        - name: tls
          secret: {secretName: anneal-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
