# yaml-language-server: $schema=schema.json
# Runs the Deployments of `shop` on production members, with the config and Secrets that they use.
# Each member pulls from its region's registry, and the busiest region runs more replicas.
# The labels `env` and `region` are those of each member's MemberCluster.
apiVersion: clustersyncer.io/v1alpha1
kind: ClusterSyncPolicy
metadata:
  name: per-region
spec:
  resources:
    - kinds: [Deployment, Service]
      namespaces: [shop]
  followReferences: [ConfigMap, Secret, ServiceAccount]
  members:
    labelSelector:
      matchLabels: {env: prod}
  overrides:
    - resources: [{kinds: [Deployment]}]
      images:
        - {from: docker.io/, to: "registry.${member.labels.region}.example.com/"}
      mergePatch:
        metadata:
          labels: {cluster: "${member.name}"}
    - members:
        labelSelector:
          matchLabels: {region: us}
      resources: [{kinds: [Deployment], names: [web]}]
      jsonPatch:
        - {op: replace, path: /spec/replicas, value: 3}
