"""Copies Kubernetes objects from a host cluster to its members. No module is a public API."""

__version__ = "0.1.0"
