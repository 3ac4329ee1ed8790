# yaml-language-server: $schema=schema.json
# Mirrors the namespace `shop` to every member: all kinds, also those of CRDs installed later.
apiVersion: clustersyncer.io/v1alpha1
kind: ClusterSyncPolicy
metadata:
  name: namespace-mirror
spec:
  resources:
    - kinds: ["*"]
      namespaces: [shop]
  exclude:
    # Each cluster has its own version of these.
    - kinds: [ConfigMap, Secret]
      names: ["*-local"]
  members:
    names: ["*"]
