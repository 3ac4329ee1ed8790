"""What a member's controllers made is not adopted, holds no namespace, and is not the host's."""

from syncer.api import marks
from tests.e2e.kinds.samples import RBAC, noted
from tests.support.objects import build, crd, custom, namespace_object, policy, secret, service

BALANCER_ID = "kubernetes.digitalocean.com/load-balancer-id"


def test_a_secret_issued_on_the_member_is_never_adopted(world, host, member):
    definition = crd("Certificate", group="cert-manager.io")
    issued = {"cert-manager.io/certificate-name": "site"}
    member.ensure_namespace()
    for site in (host, member):
        site.install(definition)
        site.create(secret("tls", {"key": site.name}, annotations=issued))
    host.create(custom(definition, "site", {"secretName": "tls"}))
    own = member.get("secret", "tls")
    kinds = "certificates.cert-manager.io"
    run = world.start("-n", world.namespace, "--kinds", f"secret,{kinds}", "--on-conflict", "Adopt")
    run.wait_copies(Synced=1)

    host.delete(kinds, "site")
    run.wait_log("Certificate.cert-manager.io/site", reason="IssuedOnMember")
    host.create(custom(definition, "site", {"secretName": "tls"}))
    run.wait_copies(Synced=1)
    assert member.get("secret", "tls") == own


def test_a_platforms_unmarked_accounts_do_not_hold_a_namespace(world, host, member):
    name = f"{world.namespace}-shop"
    host.create(namespace_object(name, annotations={marks.ALLOW_DELETE: "true"}))
    rule = {"kinds": ["ns"], "names": [name]}
    run = world.start("--config", world.config(policy(name, resources=[rule])))
    run.wait_copies(Synced=1)
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
    member.create(build("v1", "ServiceAccount", "deployer", {"namespace": name}))
    member.create(build(RBAC, "RoleBinding", "system:deployers", {"namespace": name}, roleRef=role))

    host.delete("ns", name)
    assert run.wait_log(object=f"Namespace/{name}", why="prune")["event"] == "deleted"


def test_the_hosts_load_balancer_on_a_copy_is_reported_until_it_is_taken_off(world, host, member):
    arguments = "-n", world.namespace, "--kinds", "svc"
    for name in ("copied", "shared"):
        host.create(service(name, "LoadBalancer"))
    world.once(*arguments)
    for name, manager in (("copied", "syncer"), ("shared", "kubectl-annotate")):
        host.patch("svc", name, noted({BALANCER_ID: name}), fieldManager="cloud")
        member.patch("svc", name, noted({BALANCER_ID: name}), fieldManager=manager)
    member.forget_requests()

    run = world.start(*arguments)
    run.wait_log(BALANCER_ID, reason="HostsIdentifier")
    run.wait_copies(Synced=1, Failed=1)
    member.patch("svc", "copied", noted({BALANCER_ID: None}))
    run.wait_copies(Synced=2)
    assert member.writes() == []
