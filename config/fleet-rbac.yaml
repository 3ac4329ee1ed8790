# yaml-language-server: $schema=schema.json
# Gives every team the same namespace, rights and quota on every member. Label a namespace on the
# host with `fleet: teams` to enrol it, and likewise the ClusterRoles that its bindings name.
apiVersion: clustersyncer.io/v1alpha1
kind: ClusterSyncPolicy
metadata:
  name: fleet-rbac
spec:
  resources:
    - kinds: [Namespace, ClusterRole, ClusterRoleBinding]
      labelSelector:
        matchLabels: {fleet: teams}
    - kinds: [Role, RoleBinding, ResourceQuota, LimitRange]
      namespaceSelector:
        matchLabels: {fleet: teams}
  members:
    names: ["*"]
  # A binding's roleRef cannot be edited in place.
  onImmutable: Recreate
