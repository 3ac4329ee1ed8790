# yaml-language-server: $schema=schema.json
# Sends a TLS certificate and a registry login to every member. The certificate may belong to
# cert-manager on the host: members get each renewal, and need no cert-manager of their own.
apiVersion: clustersyncer.io/v1alpha1
kind: ClusterSyncPolicy
metadata:
  name: shared-secrets
spec:
  resources:
    - kinds: [Secret]
      namespaces: [shop]
      names: [wildcard-tls, registry-login]
  members:
    names: ["*"]
  # Take over Secrets of these names that were put on a member by hand.
  onConflict: Adopt
  # A Secret deleted on the host by mistake must not take the members' sites down.
  onRemove: Release
