"""Renders the chart into plain YAML, a file for each template: `python -m manifests.render`."""

import re
import shutil
import subprocess
from pathlib import Path

from syncer.errors import SyncerError
from syncer.sandbox import binaries

CHART = Path(__file__).parent / "chart"
RENDERED = Path(__file__).parent / "rendered"

_HEADER = "# Rendered from chart/templates/{} by `make manifests`. Do not edit.\n"
_SOURCE = re.compile(r"^---\n# Source: \S+/templates/(\S+)\n", re.MULTILINE)
_PLAIN_VALUES = (
    "createNamespace=true",
    "crds.keep=false",  # The annotation means something only to Helm.
    "metrics.serviceMonitor=true",
    "metrics.prometheusRule=true",
)


def helm(*arguments: object) -> str:
    command = [str(part) for part in (binaries.helm() / "helm", *arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SyncerError(f"helm failed: {done.stderr.strip()}")
    return done.stdout


def template(*options: object) -> str:
    return helm("template", "cluster-syncer", CHART, "--namespace=syncer-system", *options)


def plain_files() -> dict[str, str]:
    _, *parts = _SOURCE.split(template(*(f"--set={value}" for value in _PLAIN_VALUES)))
    files: dict[str, str] = {}
    for name, document in zip(parts[::2], parts[1::2], strict=True):
        files[name] = f"{files.get(name, _HEADER.format(name))}---\n{document.strip()}\n"
    return files


def main() -> None:
    files = plain_files()
    shutil.rmtree(RENDERED, ignore_errors=True)
    RENDERED.mkdir()
    for name, text in files.items():
        (RENDERED / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
