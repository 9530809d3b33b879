apiVersion: v1
kind: Namespace
metadata:
  name: anneal
  labels:
    # For the sampler. The server meets the level "restricted".
    pod-security.kubernetes.io/enforce: privileged
