apiVersion: v2
name: cluster-syncer
description: Copy Kubernetes objects from a host cluster to its members, and keep them there.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
