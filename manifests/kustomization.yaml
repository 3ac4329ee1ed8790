# The files in rendered/ come from chart/: change that, then run `make manifests`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rendered/namespace.yaml
  - rendered/crds.yaml
  - rendered/rbac.yaml
  - rendered/deployment.yaml
  - rendered/metrics.yaml
