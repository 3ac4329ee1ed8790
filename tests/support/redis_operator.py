"""A small operator that runs on a member and, like many real ones, writes to its own resource.

From a `Redis` it makes an owned StatefulSet and Service, and it records the spec that it acted on
in the Redis's `spec` annotation. It polls one namespace, and writes only what differs.

    definition = redis_crd()
    kind = host.install(definition)
    operator = redis_operator(member, kind)
    host.create(redis(definition, "cache", replicas=2))
"""

import json
import threading
from contextlib import ExitStack

import pytest

from syncer.sandbox.user import RequestError
from tests.support.objects import build, crd, custom
from tests.support.waiting import eventually

USER = "redis-operator"
ANNOTATION = "spec"
POLL_SECONDS = 0.2

_PORT = {"type": "object", "properties": {"name": {"type": "string"}, "port": {"type": "integer"}}}
_SPEC = {
    "replicas": {"type": "integer"},
    "image": {"type": "string"},
    "ports": {"type": "array", "items": _PORT},
    "type": {"type": "string", "enum": ["ClusterIP", "NodePort"]},
}


def redis_crd(group=None):
    spec = {"type": "object", "properties": _SPEC, "required": list(_SPEC)}
    definition = crd("Redis", group=group, schema={"type": "object", "properties": {"spec": spec}})
    definition["spec"]["names"]["plural"] = "redis"
    definition["metadata"]["name"] = f"redis.{definition['spec']['group']}"
    return definition


def redis(definition, name, replicas=1, image="redis:7", port=6379, type="ClusterIP", **metadata):
    ports = [{"name": "redis", "port": port}]
    spec = {"replicas": replicas, "image": image, "ports": ports, "type": type}
    return custom(definition, name, spec, **metadata)


class RedisOperator:
    """`writes` lists the (kind, name) of what it wrote, and `refusals` the errors that it got."""

    def __init__(self, site, kind):
        self.writes = []
        self.refusals = []
        self._api = site.as_user(USER)
        self._kind = kind
        self._rounds = 0
        self._crash = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=USER, daemon=True)
        self._thread.start()

    def wait_round(self):
        """Return once it has acted on everything that happened before the call."""
        finished = self._rounds + 2
        eventually(lambda: self._crash or self._rounds >= finished, what="the Redis operator")
        assert not self._crash, self._crash

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self._api.close()
        if self._crash:
            raise self._crash

    def _run(self):
        # A path of its own, since the CRD may reach the member after the operator starts.
        plural, _, group = self._kind.partition(".")
        path = f"/apis/{group}/v1/namespaces/{self._api.namespace}/{plural}"
        while not self._stopping.wait(POLL_SECONDS):
            try:
                for resource in self._api.request("GET", path)["items"]:
                    self._reconcile(resource)
            except RequestError as error:
                if error.code not in (404, 409):
                    self.refusals.append(error)
            except Exception as error:
                self._crash = error
                return
            self._rounds += 1

    def _reconcile(self, resource):
        if resource["metadata"].get("deletionTimestamp"):
            return
        recorded = json.dumps(resource["spec"], sort_keys=True)
        annotations = resource["metadata"].setdefault("annotations", {})
        outdated = annotations.get(ANNOTATION) != recorded
        for child in (_stateful_set(resource), _service(resource)):
            live = self._api.find(child["kind"], child["metadata"]["name"])
            if live is None:
                self._write(self._api.create, child)
            elif outdated:
                # Over the live spec, which keeps the Service's cluster IP.
                self._write(self._api.replace, live | {"spec": live["spec"] | child["spec"]})
        if outdated:
            annotations[ANNOTATION] = recorded
            self._write(self._api.replace, resource)

    def _write(self, send, obj):
        send(obj, fieldManager=USER)
        self.writes.append((obj["kind"], obj["metadata"]["name"]))


def _child(resource, api_version, kind, spec):
    name, uid = resource["metadata"]["name"], resource["metadata"]["uid"]
    owner = {"apiVersion": resource["apiVersion"], "kind": "Redis", "name": name, "uid": uid}
    metadata = {"ownerReferences": [owner | {"controller": True}]}
    return build(api_version, kind, name, metadata, spec=spec)


def _stateful_set(resource):
    name, wanted = resource["metadata"]["name"], resource["spec"]
    ports = [{"name": each["name"], "containerPort": each["port"]} for each in wanted["ports"]]
    template = {
        "metadata": {"labels": {"redis": name}},
        "spec": {"containers": [{"name": "redis", "image": wanted["image"], "ports": ports}]},
    }
    spec = {
        "replicas": wanted["replicas"],
        "serviceName": name,
        "selector": {"matchLabels": {"redis": name}},
        "template": template,
    }
    return _child(resource, "apps/v1", "StatefulSet", spec)


def _service(resource):
    name, wanted = resource["metadata"]["name"], resource["spec"]
    spec = {"type": wanted["type"], "ports": wanted["ports"], "selector": {"redis": name}}
    return _child(resource, "v1", "Service", spec)


@pytest.fixture
def redis_operator(world):
    """`redis_operator(site, kind)` runs one in the test's namespace until the test ends."""
    with ExitStack() as stack:

        def start(site, kind):
            operator = RedisOperator(site, kind)
            stack.callback(operator.stop)
            return operator

        yield start
