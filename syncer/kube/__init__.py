"""Kubernetes, with no idea of syncing."""
