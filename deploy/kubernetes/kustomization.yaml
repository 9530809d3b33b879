apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: anneal
resources: [namespace.yaml, server.yaml, sampler.yaml]
# Give each the newName and newTag under which you pushed it.
images:
  - {name: anneal, newName: anneal, newTag: latest}
  - {name: anneal-sampler, newName: anneal-sampler, newTag: latest}
