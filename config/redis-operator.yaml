# yaml-language-server: $schema=schema.json
# Sends an operator's resource, and its CRD, to members that run the operator. The StatefulSet and
# the Service are made by the operator on each member, so they are not copied.
apiVersion: clustersyncer.io/v1alpha1
kind: ClusterSyncPolicy
metadata:
  name: redis-operator
spec:
  resources:
    - kinds: [CustomResourceDefinition]
      names: [redis.redis.example.com]
    - kinds: [redis.redis.example.com]
      namespaces: [shop]
  members:
    names: ["*"]
  keepOnMember:
    # The operator records the spec that it last acted on here.
    - resources: [{kinds: [redis.redis.example.com]}]
      paths: [/metadata/annotations/spec]
