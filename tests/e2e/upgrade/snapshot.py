"""Objects as a cluster stored them, one on each line of a file, and with no credentials.

They go back in through etcd. An API server would give each a new uid and record us as the manager
of its fields, and syncer reads both as evidence. The owner id is a uid too: kube-system's.
"""

import base64
import json
import ssl
import urllib.request
from pathlib import Path

import yaml

from syncer.api import marks
from tests.support.kubeconfigs import b64
from tests.support.waiting import eventually

RELEASES = Path(__file__).parent / "releases"
_UNUSUAL_FOLDERS = {"services": "services/specs", "ingresses": "ingress"}
_GROUPS_WITH_FOLDERS = ("apiextensions.k8s.io", "clustersyncer.io", "upgrade.example.com")


def save(release, site, objects):
    for obj in objects:
        del obj["metadata"]["resourceVersion"]
        if obj.get("type") == "kubernetes.io/service-account-token":
            del obj["data"]
        elif obj["kind"] == "Secret" and marks.JOINED in obj["metadata"].get("labels", {}):
            set_login(obj, server="", authority="", token="")
    (RELEASES / release).mkdir(parents=True, exist_ok=True)
    _file(release, site).write_text("".join(f"{json.dumps(obj)}\n" for obj in objects))


def restore(release, site):
    for line in _file(release, site).read_text().splitlines():
        _store(site, json.loads(line))


def set_login(secret, *, server, authority, token):
    """The rest of the kubeconfig stays as `join` wrote it."""
    config = yaml.safe_load(base64.b64decode(secret["data"]["kubeconfig"]))
    config["clusters"][0]["cluster"] |= {"server": server, "certificate-authority-data": authority}
    config["users"][0]["user"]["token"] = token
    secret["data"]["kubeconfig"] = b64(yaml.safe_dump(config))


def _file(release, site):
    return RELEASES / release / f"{site.name}.jsonl"


def _store(site, obj):
    metadata = obj["metadata"]
    _put(site.cluster.etcd, _key(site, obj), json.dumps(obj))

    def served():
        found = site.get(obj["kind"], metadata["name"], metadata.get("namespace"))["metadata"]
        return found["uid"], found.get("managedFields")

    eventually(served, equals=(metadata["uid"], metadata.get("managedFields")))


def _key(site, obj):
    group, metadata = obj["apiVersion"].rpartition("/")[0], obj["metadata"]
    plural = site.path(obj["kind"], namespace="").rpartition("/")[2]
    parts = [
        (site.cluster.folder / "etcd-prefix").read_text(),
        group if group in _GROUPS_WITH_FOLDERS else "",
        _UNUSUAL_FOLDERS.get(plural, plural),
        metadata.get("namespace"),
        metadata["name"],
    ]
    return "/".join(filter(None, parts))


def _put(etcd, key, value):
    authority, *identity = etcd.tls_files
    tls = ssl.create_default_context(cafile=authority)
    tls.load_cert_chain(*identity)
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    body = json.dumps({"key": b64(key), "value": b64(value)}).encode()
    urllib.request.build_opener(*handlers).open(f"{etcd.url}/v3/kv/put", body, 30).close()
