import pytest
import yaml

from manifests.render import CHART, RENDERED, plain_files, template
from syncer import __version__
from syncer.errors import SyncerError


def test_the_plain_yaml_is_what_the_chart_renders():
    on_disk = {path.name: path.read_text(encoding="utf-8") for path in RENDERED.iterdir()}
    assert on_disk == plain_files(), "stale: run `make manifests`"


def test_the_chart_deploys_this_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__


def test_values_become_flags():
    values = "shard=true,ownerId=prod,memberQps=5,memberConcurrency=4,allowUnsafeKubeconfig=true"
    documents = yaml.safe_load_all(template(f"--set={values}", "-s=templates/deployment.yaml"))
    [deployment] = (document for document in documents if document["kind"] == "Deployment")
    assert set(deployment["spec"]["template"]["spec"]["containers"][0]["args"]) >= {
        "--shard",
        "--owner-id=prod",
        "--member-qps=5",
        "--member-concurrency=4",
        "--allow-unsafe-kubeconfig",
    }


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("webhook.enabled=true", "needs webhook.url"),
        ("webhook.url=http://plain", "webhook.url|webhook/url"),
        ("read.namespace={shop}", "'namespace' not allowed"),
    ],
)
def test_a_bad_value_is_refused_by_name(value, named):
    with pytest.raises(SyncerError, match=named):
        template(f"--set={value}")
