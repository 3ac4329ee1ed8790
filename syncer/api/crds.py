"""The two CustomResourceDefinitions, generated from the models.

python -m syncer.api.crds manifests/chart/files/crds --schema config/schema.json
"""

import argparse
import json
from pathlib import Path

from syncer.api.marks import GROUP
from syncer.api.member import MemberCluster
from syncer.api.model import VERSION, Resource
from syncer.api.objects import Obj
from syncer.api.policy import ClusterSyncPolicy
from syncer.api.scalars import dump_yaml
from syncer.api.schemas import editor_schema, structural_schema
from syncer.api.status import MemberStatus, PolicyStatus, Status

POLICY_PLURAL = "clustersyncpolicies"
MEMBER_PLURAL = "memberclusters"
_HEADER = "# Generated from the models by `python -m syncer.api.crds`. Do not edit.\n"


def _column(name: str, kind: str, path: str, *, wide: bool = False) -> Obj:
    return {"name": name, "type": kind, "jsonPath": path, **({"priority": 1} if wide else {})}


def _condition(name: str, field: str = "status") -> str:
    return f'.status.conditions[?(@.type=="{name}")].{field}'


def _crd(
    model: type[Resource], status: type[Status], plural: str, short: str, columns: list[Obj]
) -> Obj:
    kind = model.__name__
    schema = structural_schema(model)
    # These three are the server's to describe and check.
    schema["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
        "status": structural_schema(status, defaults=False),
    }
    schema["required"] = ["spec"]
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            _column("Ready", "string", _condition("Ready")),
            _column("Reason", "string", _condition("Ready", "reason")),
            *columns,
            _column("Copies", "integer", ".status.summary.copies"),
            _column("Synced", "integer", ".status.summary.synced"),
            _column("Age", "date", ".metadata.creationTimestamp"),
            _column("Suspended", "boolean", ".spec.suspend", wide=True),
            _column("Message", "string", _condition("Ready", "message"), wide=True),
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {
                "kind": kind,
                "listKind": f"{kind}List",
                "plural": plural,
                "singular": kind.lower(),
                "shortNames": [short],
                "categories": ["syncer"],
            },
            "versions": [version],
        },
    }


def crds() -> list[Obj]:
    policy_columns = [
        _column("Healthy", "string", _condition("Healthy")),
        _column("Members", "integer", ".status.summary.members"),
    ]
    member_columns = [
        _column("Version", "string", ".status.kubernetesVersion"),
        _column("Holder", "string", ".status.holder", wide=True),
    ]
    return [
        _crd(ClusterSyncPolicy, PolicyStatus, POLICY_PLURAL, "csp", policy_columns),
        _crd(MemberCluster, MemberStatus, MEMBER_PLURAL, "mcl", member_columns),
    ]


def crd_files() -> dict[str, str]:
    """Each file's text, by its name."""
    return {f"{crd['spec']['names']['plural']}.yaml": _HEADER + dump_yaml(crd) for crd in crds()}


def schema_file() -> str:
    return json.dumps(editor_schema(), indent=2, sort_keys=True) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the CRDs, one YAML file each.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--schema", type=Path, help="also write the JSON Schema for editors here")
    arguments = parser.parse_args()
    files = {arguments.folder / name: text for name, text in crd_files().items()}
    if arguments.schema:
        files[arguments.schema] = schema_file()
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
