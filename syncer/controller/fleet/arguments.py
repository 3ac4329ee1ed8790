"""The shared flags as `join` and `unjoin` read them: one member, and the installed controller."""

from dataclasses import replace
from pathlib import Path

from syncer.api import marks
from syncer.api.load.text import decode, read_bytes
from syncer.api.names import LABEL_KEY, LABEL_VALUE, Syntax
from syncer.controller.flags import flag_members
from syncer.controller.options import Options
from syncer.errors import InputError
from syncer.kube.auth import kubeconfig
from syncer.kube.auth.credentials import Credentials

NO_MEMBER = (
    "the host has no members. Name one with --member-kubeconfig NAME=PATH or"
    " --member-context CONTEXT."
)


def host_only(options: Options) -> Options:
    """Without the flags that would stand in for the host's own policies and members."""
    return replace(without_selection(options), member_kubeconfigs=(), member_contexts=(), config=())


def without_selection(options: Options) -> Options:
    return replace(
        options,
        namespaces=(),
        all_namespaces=False,
        selector=None,
        kinds=(),
        policy_name=None,
        policy_options={},
    )


def administrator(name: str, options: Options) -> Credentials | None:
    """From the member flags, if any. Given both, the context is one of that kubeconfig's."""
    if len(options.member_kubeconfigs) > 1 or len(options.member_contexts) > 1:
        raise InputError("this works on one member at a time. Run it once for each.")
    if not options.names_members:
        return None
    sources = [member.spec.kubeconfig for member in flag_members(options)]
    path = Path(sources[0].path) if sources[0].path else options.host_kubeconfig
    return kubeconfig.from_files(name, path, sources[-1].context)


def parse_labels(given: tuple[str, ...]) -> dict[str, str]:
    labels = {}
    for entry in (part.strip() for each in given for part in each.split(",")):
        key, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--label {entry!r} has no value. Write KEY=VALUE.")
        if key.startswith(marks.PREFIX):
            raise InputError(f"--label: keys under {marks.PREFIX} are syncer's. Choose another.")
        labels[checked("--label", LABEL_KEY, key)] = checked("--label", LABEL_VALUE, value)
    return labels


def read_authority(path: Path) -> str:
    text = decode(read_bytes(path), "replace")
    if "-----BEGIN CERTIFICATE-----" not in text or "PRIVATE KEY-----" in text:
        # A key would be stored on the host, and printed by --dry-run.
        raise InputError(f"--certificate-authority: {path} must hold PEM certificates, and no key.")
    return text


def checked(flag: str, syntax: Syntax, text: str) -> str:
    try:
        return syntax.check(text)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None
