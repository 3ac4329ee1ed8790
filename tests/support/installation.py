"""The shipped manifests on a private host, and controllers started as its Deployment would be.

There is no kubelet, so a process stands in for each pod. It has the Deployment's arguments and
the service account's token, and no kubeconfig.
"""

import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import ExitStack, closing, contextmanager

import pytest

from syncer.sandbox import binaries
from syncer.sandbox.serving import free_port
from tests.support.objects import API_VERSION, build, secret, unique
from tests.support.process import ROOT
from tests.support.site import Site
from tests.support.waiting import eventually

SYSTEM = "syncer-system"
NAME = "cluster-syncer"
ACCOUNT = f"system:serviceaccount:{SYSTEM}:{NAME}"
POLICY, MEMBER = "ClusterSyncPolicy", "MemberCluster"


class Installation:
    """`host.writes()` and the like show what the service account did."""

    def __init__(self, world, cluster):
        self.world = world
        self.host = Site(cluster, world.folder, world.namespace, ACCOUNT)
        self.audit = cluster.audit_log()
        self.pods = []
        self.host.ensure_namespace()

    def apply(self, *arguments, stdin=""):
        with closing(Site(self.host.cluster, self.world.folder, "", ACCOUNT)) as admin:
            admin.kubectl("apply", "--server-side", "--force-conflicts", *arguments, stdin=stdin)
        for kind in (POLICY, MEMBER):
            eventually(lambda kind=kind: self.host.list(kind) is not None)
        return self

    def apply_manifests(self):
        return self.apply("-k", str(ROOT / "manifests"))

    def apply_chart(self, values):
        """`values` is a path."""
        command = [binaries.helm() / "helm", "template", NAME, ROOT / "manifests/chart"]
        command += ["-n", SYSTEM, "--set", "createNamespace=true", "-f", values]
        rendered = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return self.apply("-f", "-", stdin=rendered)

    def start(self, port=None):
        """A ready pod, with `.ports` by name. It reaches the host at `port`, if that is given."""
        spec = self.host.get("Deployment", NAME, SYSTEM)["spec"]["template"]["spec"]
        (container,) = spec["containers"]
        ports = {each["name"]: free_port() for each in container["ports"]}
        arguments = container["args"]
        for each in container["ports"]:
            given, moved = f"=:{each['containerPort']}", f"=127.0.0.1:{ports[each['name']]}"
            arguments = [argument.replace(given, moved) for argument in arguments]
        assert not [argument for argument in arguments if "=:" in argument]
        (mounted := self.world.folder / unique("account")).mkdir()
        (mounted / "token").write_text(self.host.token(spec["serviceAccountName"], SYSTEM))
        (mounted / "ca.crt").write_bytes(self.host.cluster.authority.cert)
        (mounted / "namespace").write_text(SYSTEM)
        environment = {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": port or self.host.cluster.port,
            "SYNCER_SERVICE_ACCOUNT_DIR": mounted,
        }
        pod = self.world.cli.spawn(*arguments, env=environment)
        pod.ports = ports
        self.pods.append(pod)
        pod.identity = pod.wait_log("started")["identity"]
        for probe in ("livenessProbe", "readinessProbe"):
            request = container[probe]["httpGet"]
            assert fetch(f"http://127.0.0.1:{ports[request['port']]}{request['path']}")[0] == 200
        return pod

    def join(self, member, name=None, kubeconfig=None, **metadata):
        name = name or member.name
        self.store_kubeconfig(name, (kubeconfig or member.syncer_kubeconfig).read_text())
        return self.add_member(name, **metadata)

    def add_member(self, name, **metadata):
        spec = {"kubeconfig": {"secretRef": {"name": name}}}
        return self.host.apply(build(API_VERSION, MEMBER, name, metadata, spec=spec))

    def store_kubeconfig(self, name, text, key="kubeconfig"):
        self.host.apply(secret(name, {key: text}, namespace=SYSTEM))

    def status(self, kind, name):
        return self.host.get(kind, name)["status"]

    def wait(self, kind, name, condition="Ready", value="True", reason=None):
        """For a condition of the current generation. Returns it."""
        __tracebackhide__ = True

        def reached():
            obj = self.host.get(kind, name)
            found = {each["type"]: each for each in obj["status"]["conditions"]}[condition]
            assert found["observedGeneration"] == obj["metadata"]["generation"], found
            assert (found["status"], found["reason"]) == (value, reason or found["reason"]), found
            return found

        return eventually(reached, what=f"{kind} {name}: {condition}={value} {reason or ''}")

    def events(self, name, reason):
        found = self.host.list("Event", "default")
        return [e for e in found if (e["involvedObject"]["name"], e["reason"]) == (name, reason)]

    def lease(self, name="syncer"):
        return self.host.get("Lease", name, SYSTEM)["spec"]

    def wait_renewals(self, count, name="syncer"):
        """Lets the holder's own clock run on."""
        for _ in range(count):
            before = self.lease(name)["renewTime"]
            eventually(lambda before=before: self.lease(name)["renewTime"] != before)

    def refused(self):
        return self.audit.requests(user=ACCOUNT, code=403)

    def stop_pods(self):
        with ExitStack() as steps:
            for pod in self.pods:
                if pod.returncode is None:
                    steps.callback(pod.stop)


def fetch(url, token=None):
    """The status and the body. A pod's certificate is its own, so it is not verified."""
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(url, headers=headers)
    try:
        with urllib.request.build_opener(*handlers).open(request, timeout=30) as page:
            return page.status, page.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, ""


@contextmanager
def open_installation(world, cluster):
    installation = Installation(world, cluster)
    with closing(installation.host):
        try:
            yield installation
        finally:
            installation.stop_pods()


@pytest.fixture(scope="module")
def installed(module_world, module_private):
    """The plain manifests, applied. No request of the controller's may be forbidden."""
    with open_installation(module_world, module_private.cluster("host")) as installation:
        yield installation.apply_manifests()
        assert installation.refused() == []
