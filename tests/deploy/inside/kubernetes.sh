#!/usr/bin/env bash
# kubernetes.sh MANIFESTS: has a real API server, with no nodes, admit them. Call it in a network of its own.
set -euo pipefail
cd "$(mktemp -d)"
trap 'kill -KILL $(jobs -p); wait; rm -r "$PWD"' EXIT

openssl genrsa -out key.pem 2048 2>/dev/null
echo test,admin,1,system:masters >tokens.csv
etcd --unsafe-no-fsync 2>etcd.log &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=. --bind-address=127.0.0.1 --advertise-address=192.0.2.1 \
    --service-cluster-ip-range=10.0.0.0/24 --token-auth-file=tokens.csv --service-account-issuer=test \
    --service-account-key-file=key.pem --service-account-signing-key-file=key.pem 2>server.log &
curl -fsS --noproxy '*' --insecure --retry 120 --retry-delay 1 --retry-all-errors -H 'Authorization: Bearer test' \
    https://127.0.0.1:6443/readyz 2>/dev/null || { tail server.log && exit 1; }

kubectl=(kubectl --kubeconfig=none --cache-dir=cache --server=https://127.0.0.1:6443 --certificate-authority=apiserver.crt
    --tls-server-name=kubernetes --token=test --warnings-as-errors)
touch none
"${kubectl[@]}" apply --validate=strict -k "$1"

# Against the strictest level of pod security, the server draws no warning and the sampler does.
"${kubectl[@]}" label namespace default pod-security.kubernetes.io/warn=restricted
"${kubectl[@]}" apply -f "$1/server.yaml"
if "${kubectl[@]}" apply -f "$1/sampler.yaml" 2>/dev/null; then
    exit 1
fi
