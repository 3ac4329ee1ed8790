"""Clients whose requests are counted."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import Counter

from syncer.kube.auth.credentials import Credentials
from syncer.kube.client import Client
from syncer.telemetry.metrics import Metrics


def metered_client(name: str, credentials: Credentials, metrics: Metrics, **options: Any) -> Client:
    host = urlsplit(credentials.server).netloc

    @cache
    def counter(method: str, code: str) -> Counter:
        return metrics.requests.labels(code, host, method)

    return Client(name, credentials, on_response=lambda *labels: counter(*labels).inc(), **options)
