import pytest

from syncer.plan.managed_fields import blame, chosen, filled_in, managers_of
from syncer.plan.paths import where


def managed(**managers):
    entries = [
        {"manager": name.replace("_", "-"), "fieldsV1": fields} for name, fields in managers.items()
    ]
    return {"metadata": {"managedFields": entries}}


OBJECT = managed(
    syncer={"f:data": {"f:ours": {}, "f:shared": {}}},
    kubectl={
        "f:data": {"f:shared": {}},
        "f:selector": {},
        "f:ports": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:nodePort": {}}},
        "f:containers": {'k:{"name":"app"}': {"f:image": {}}},
    },
    kube_controller_manager={"f:storageClassName": {}},
)


@pytest.mark.parametrize(
    ("path", "managers"),
    [
        (("data", "shared"), ["syncer", "kubectl"]),
        (("data", "other"), []),
        (("selector", "inside-an-atomic-value"), ["kubectl"]),
        (("containers", "app", "image"), ["kubectl"]),
        (("containers", "proxy", "image"), []),
        (("ports", where(port=80, protocol="TCP"), "nodePort"), ["kubectl"]),
        (("ports", where(port=80, protocol="UDP"), "nodePort"), []),
        (("ports", "http", "nodePort"), ["kubectl"]),
    ],
)
def test_the_managers_of_a_path(path, managers):
    assert managers_of(OBJECT, path) == managers


def test_what_the_server_or_its_controllers_set_is_not_chosen():
    assert chosen(OBJECT, ["selector"])
    assert not chosen(OBJECT, ["clusterIP"])
    assert not chosen(OBJECT, ["storageClassName"])


def test_without_managed_fields_everything_counts_as_a_users():
    assert chosen({"metadata": {}}, ["clusterIP"])
    assert not filled_in({"metadata": {}}, {}, [("clusterIP",)])


def test_we_never_blame_ourselves():
    assert blame(OBJECT, [("data", "shared")]) == "kubectl"
    assert blame(OBJECT, [("data", "ours")]) == "unknown"


def test_a_field_is_filled_in_when_neither_we_nor_another_client_sent_it():
    sent = {"containers": [{"name": "app"}], "data": {"removed": "x"}}
    sidecar = ("containers", "proxy")
    assert filled_in(OBJECT, sent, [sidecar])
    assert not filled_in(OBJECT, sent, [sidecar, ("data", "shared")])
    assert not filled_in(OBJECT, sent, [sidecar, ("data", "removed")])
