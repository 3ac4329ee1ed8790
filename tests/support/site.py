"""One test's view of one cluster: an admin who acts there, and what the syncer did there."""

from contextlib import suppress

from syncer.api import marks
from syncer.sandbox.cluster import ADMINS
from syncer.sandbox.user import RequestError, SandboxUser
from tests.support.objects import build, namespace_object, unique
from tests.support.waiting import eventually

SENTINEL = "sentinel"
RBAC = "rbac.authorization.k8s.io"
_GUARD_KINDS = (
    "ValidatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "MutatingWebhookConfiguration",
)


class Site(SandboxUser):
    def __init__(self, cluster, folder, namespace, syncer_user):
        super().__init__(cluster, namespace=namespace)
        self.name = cluster.name
        self.syncer_user = syncer_user
        self.audit = cluster.audit_log()
        # (kind, name) of the cluster-scoped objects made with `create`, for cleaning up.
        self.created = []
        self._folder = folder
        self.syncer_kubeconfig = self.kubeconfig_for(syncer_user)

    def create(self, obj, **query):
        made = super().create(obj, **query)
        # Objects of a test's CRD go with it.
        if "namespace" not in made["metadata"] and "example.com/" not in made["apiVersion"]:
            self.created.append((made["kind"], made["metadata"].get("name")))
        return made

    def ensure_namespace(self, name=None, **metadata):
        """The test's namespace exists on the host from the start, but not on members."""
        name = name or self.namespace
        return self.find("Namespace", name) or self.create(namespace_object(name, **metadata))

    def install(self, definition):
        """Create a CRD and wait until its objects are served. Returns the kind's full name."""
        kind = self.create(definition)["metadata"]["name"]
        eventually(lambda: self.list(kind), equals=[])
        return kind

    def kubeconfig_for(self, user, groups=ADMINS):
        return self.cluster.write_kubeconfig(self._new_kubeconfig(), user, groups)

    def kubeconfig_with(self, **credentials):
        """For example `token=site.token("a-service-account")`."""
        return self.cluster.write_kubeconfig_with(self._new_kubeconfig(), credentials)

    def as_user(self, user, groups=ADMINS):
        return SandboxUser(self.cluster, self.kubeconfig_for(user, groups), self.namespace)

    def restrict_syncer(self):
        """Syncers started from now on have only the rights given with `grant`."""
        self.syncer_kubeconfig = self.kubeconfig_for(self.syncer_user, groups=())

    def grant(self, verbs, resources, groups=("*",), *, namespace=None, user=None):
        """Bind a rule to the syncer's user, and wait until it counts. Returns the binding."""
        user, name = user or self.syncer_user, unique("grant")
        kind, where = ("Role", {"namespace": namespace}) if namespace else ("ClusterRole", {})
        rule = {"verbs": list(verbs), "resources": list(resources), "apiGroups": list(groups)}
        self.create(build(f"{RBAC}/v1", kind, name, where, rules=[rule]))
        fields = {
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
        }
        binding = self.create(build(f"{RBAC}/v1", f"{kind}Binding", name, where, **fields))
        access = {"verb": verbs[0], "resource": resources[0], "group": groups[0], **where}
        question = {"spec": {"user": user, "resourceAttributes": access}}
        path = self.path("SubjectAccessReview")
        eventually(lambda: self.request("POST", path, question)["status"]["allowed"])
        return binding

    def requests(self, **fields):
        """What this test's syncer asked for, but for the sentinel. Filter by `Request` fields."""
        self._flush_audit_log()
        found = self.audit.requests(**{"user": self.syncer_user} | fields)
        return [request for request in found if request.name != SENTINEL]

    def writes(self, **fields):
        """Its writes, refused ones included. `dry_run=True` gives the dry runs instead."""
        return self.requests(**{"is_write": True, "dry_run": False} | fields)

    def reads(self, **fields):
        return self.requests(is_write=False, **fields)

    def forget_requests(self):
        """Count from zero again."""
        self._flush_audit_log()
        self.audit = self.cluster.audit_log()

    def clean_up(self, owner, created):
        """Ask for deletion and do not wait. Guards go first: they would refuse the rest."""
        for kind in _GUARD_KINDS:
            self.delete(kind, "", labelSelector=f"{marks.GUARD}={owner}")
        for kind, name in reversed(created):
            with suppress(RequestError):
                self.delete(kind, name)

    def _flush_audit_log(self):
        # A request is logged just after its effect shows. Let one of our own follow it through.
        marker = unique("flush")
        self.find("Namespace", marker)
        eventually(lambda: self.audit.requests(name=marker))

    def _new_kubeconfig(self):
        return self._folder / f"{unique(self.name)}.yaml"
