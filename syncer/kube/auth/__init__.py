"""From a kubeconfig or a service account to credentials that stay current."""
