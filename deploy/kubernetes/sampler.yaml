# A sampler on each node. It needs the secrets anneal-sampler and anneal-tls; see docs/operating.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: anneal-sampler
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: anneal-sampler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: anneal-sampler}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true
      # This gives it the node's name. It listens on no port.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
      tolerations:
        - {operator: Exists}
      containers:
        - name: sampler
          image: anneal-sampler
          args: [--token-file, /etc/anneal/token/token]
          env:
            - {name: ANNEAL_SERVER, value: "https://anneal.anneal.svc:7460"}
            - {name: ANNEAL_CA_FILE, value: /etc/anneal/tls/ca.crt}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            # Kubernetes gives capabilities only to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYSLOG, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE]
            seccompProfile: {type: RuntimeDefault}
            # The default profile keeps a container from the files of the node's own processes.
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: spool, mountPath: /var/lib/anneal-sampler}
            - {name: token, mountPath: /etc/anneal/token, readOnly: true}
            - {name: authority, mountPath: /etc/anneal/tls, readOnly: true}
      volumes:
        - name: spool
          hostPath: {path: /var/lib/anneal-sampler, type: DirectoryOrCreate}
        - name: token
          secret: {secretName: anneal-sampler, defaultMode: 0400}
        - name: authority
          secret:
            secretName: anneal-tls
            items:
              - {key: ca.crt, path: ca.crt}
