"""Admission webhooks made from Python functions, served on loopback for one test's namespace."""

import base64
import copy
import json
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jsonpatch
import pytest

from syncer.sandbox import pki
from syncer.sandbox.user import RequestError
from tests.support.objects import build, unique
from tests.support.waiting import eventually


class Webhook:
    """`requests` holds the AdmissionRequests that the function was asked about.

    To learn whether it is in effect, it also refuses one PodTemplate, named after itself.
    """

    def __init__(self, site, function, mutating):
        self.requests = []
        self.name = unique("webhook")
        self._kind = f"{'Mutating' if mutating else 'Validating'}WebhookConfiguration"
        self._site = site
        self._function = function
        self._mutating = mutating

    def answer(self, request):
        if request.get("name", "").startswith("webhook-") and request["dryRun"]:
            return _verdict(self.name if request["name"] == self.name else None)
        self.requests.append(request)
        obj = copy.deepcopy(request["object"] or request["oldObject"])
        refusal = self._function(obj)
        if not self._mutating:
            return _verdict(refusal)
        patch = jsonpatch.make_patch(request["object"], obj).to_string().encode()
        return {"allowed": True, "patchType": "JSONPatch", "patch": _base64(patch)}

    def register(self, client_config, resources, operations):
        rule = {"apiGroups": ["*"], "apiVersions": ["*"], "scope": "Namespaced"}
        hook = {
            "name": f"{self.name}.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": client_config,
            "namespaceSelector": {
                "matchLabels": {"kubernetes.io/metadata.name": self._site.namespace}
            },
            "rules": [
                rule | {"resources": list(resources), "operations": list(operations)},
                rule | {"resources": ["podtemplates"], "operations": ["CREATE"]},
            ],
        }
        self._site.ensure_namespace()
        self._site.create(
            build("admissionregistration.k8s.io/v1", self._kind, self.name, webhooks=[hook])
        )
        eventually(self._in_effect)

    def remove(self):
        """Unregister, and wait until the API server has stopped calling."""
        self._site.delete(self._kind, self.name)
        eventually(self._in_effect, equals=False)

    def _in_effect(self):
        template = {"spec": {"containers": [{"name": "probe", "image": "probe"}]}}
        try:
            self._site.create(
                build("v1", "PodTemplate", self.name, template=template), dryRun="All"
            )
        except RequestError as error:
            if "denied the request" not in error.message:
                raise
            return True
        return False


class Webhooks:
    """Each call creates the test's namespace on that cluster, and waits for the hook to work."""

    def __init__(self, folder, stack):
        self._folder = folder
        self._stack = stack

    def mutating(self, site, change, resources=("configmaps",), operations=("CREATE", "UPDATE")):
        """`change(obj)` alters the object in place."""
        return self._add(Webhook(site, change, mutating=True), resources, operations)

    def validating(self, site, refuse, resources=("configmaps",), operations=("CREATE", "UPDATE")):
        """`refuse(obj)` returns a message to refuse with, or None to allow."""
        return self._add(Webhook(site, refuse, mutating=False), resources, operations)

    def _add(self, webhook, resources, operations):
        client_config = self._stack.enter_context(_serve(webhook, self._folder))
        webhook.register(client_config, resources, operations)
        return webhook


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        review["response"] = {"uid": request["uid"], **self.server.webhook.answer(request)}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def _serve(webhook, folder):
    authority = pki.new_authority(webhook.name)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*pki.issue(authority, "webhook").save(folder, webhook.name))
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.webhook = webhook
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            url = f"https://127.0.0.1:{server.server_port}/"
            yield {"url": url, "caBundle": _base64(authority.cert)}
        finally:
            server.shutdown()


def _verdict(refusal):
    return {"allowed": False, "status": {"message": refusal}} if refusal else {"allowed": True}


def _base64(data):
    return base64.b64encode(data).decode()


@pytest.fixture
def webhooks(tmp_path):
    with ExitStack() as stack:
        yield Webhooks(tmp_path, stack)


@pytest.fixture(scope="module")
def module_webhooks(tmp_path_factory):
    with ExitStack() as stack:
        yield Webhooks(tmp_path_factory.mktemp("webhooks"), stack)
