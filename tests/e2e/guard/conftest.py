"""One guarded namespace for each mode, shared by the tests of a file."""

import pytest

from syncer.api import marks
from syncer.sandbox.serving import free_port
from tests.support.guards import refuses_scale, rewrites_edit, webhook_flags
from tests.support.objects import (
    build,
    configmap,
    crd,
    custom,
    deployment,
    member_cluster,
    policy,
    secret,
    service,
    unique,
)
from tests.support.waiting import eventually
from tests.support.world import open_world

LARGE = {f"key-{index}": "x" * 190 for index in range(5000)}
KEPT = [
    {"resources": [{"kinds": ["Service"]}], "paths": ["/metadata/annotations/lb.example.com~1*"]},
    {"resources": [{"kinds": ["cm"], "names": ["tuned*", "large"]}], "paths": ["/data/local-*"]},
    {
        "resources": [{"kinds": ["cm"], "labelSelector": {"matchLabels": {"open": "yes"}}}],
        "paths": ["/metadata/labels", "/metadata/annotations/*"],
    },
]


def sources(definition):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "elastic"}
    autoscaler = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 5}
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Mi"}},
        "storageClassName": unique("class"),
    }
    return [
        configmap("menu", labels={"app": "menu"}),
        configmap("tuned", {"local-size": "1", "shared": "1"}),
        configmap("open", labels={"open": "yes"}),
        configmap("large", LARGE),
        configmap("hotfix", annotations={marks.SUSPEND: "true"}),
        secret("password"),
        service("web"),
        deployment("web"),
        deployment("elastic", replicas=2),
        deployment("paused", replicas=0, annotations={marks.SUSPEND: "true"}),
        custom(definition, "widget"),
        build("autoscaling/v2", "HorizontalPodAutoscaler", "elastic", spec=autoscaler),
        build("v1", "PersistentVolumeClaim", "disk", spec=claim),
    ]


def furnish(world, cluster, guard):
    """Fills the world's namespace on the host, and returns the arguments that sync and guard it."""
    if cluster:
        world.member = world.site(cluster)
    definition = crd()
    world.widgets = world.host.install(definition)
    world.member.install(definition)
    for source in sources(definition):
        world.host.create(source)
    kinds = ["cm", "secret", "svc", "deploy", "hpa", "pvc", world.widgets]
    edge = member_cluster(world.member)
    edge["spec"]["guardExempt"] = {"users": ["oncall"], "groups": ["backup"]}
    shop = policy(world.namespace, kinds, "shop", guard=guard, keepOnMember=KEPT, onDrift="Report")
    return "--config", world.config(shop, edge)


@pytest.fixture(scope="module")
def other_cluster():
    """A file overrides this to run on a member of its own."""


@pytest.fixture(scope="module")
def denied(sandbox, module_cli, other_cluster):
    """Under Deny, with no syncer running."""
    with open_world(sandbox, module_cli) as world:
        world.arguments = furnish(world, other_cluster, "Deny")
        assert "unguarded" not in world.once(*world.arguments, members=[]).output
        yield world


@pytest.fixture(scope="module")
def rewritten(sandbox, module_cli, other_cluster):
    """Under Rewrite. Drift is only reported, so no repair can pass for the webhook's work."""
    with open_world(sandbox, module_cli) as world:
        world.port = free_port()
        arguments = furnish(world, other_cluster, "Rewrite")
        world.run = world.start(*arguments, *webhook_flags(world.port), members=[])
        world.run.wait_copies(Synced=11, Suspended=2)
        eventually(lambda: refuses_scale(world.member, "web"))
        eventually(lambda: rewrites_edit(world.member, "cm", "menu"))
        yield world
