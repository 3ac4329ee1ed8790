"""An engine that decides everything and stores nothing, for the commands that only look.

With members in its flags or files, a command speaks for the `syncer run` that has the same flags.
Without, it speaks for the installed controller: its policies, members and owner id. The selection
flags then only filter what is shown, and since holds depend on all copies, all are still decided.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from syncer.api.catalog import Catalog
from syncer.api.load.files import load_config
from syncer.api.names import matches_pattern
from syncer.api.objects import Key
from syncer.api.selectors import LabelSelector, parse_selector
from syncer.controller import startup
from syncer.controller.options import Options
from syncer.controller.session import Session, open_session
from syncer.controller.settling import Reports, settle
from syncer.errors import InputError
from syncer.plan.policy import home
from syncer.plan.states import State
from syncer.sync.engine import Engine
from syncer.sync.ledger import Record
from syncer.sync.member import Member

TIMEOUT_SECONDS = 300
NOT_INSTALLED = (
    "syncer is not installed on the host, so there are no members to ask. Give"
    " --member-kubeconfig NAME=PATH or --member-context CONTEXT, as for `syncer run`."
)


@dataclass(frozen=True)
class KeyFilter:
    """What -n, --kinds and -l leave in view. An empty one leaves everything."""

    namespaces: tuple[str, ...] = ()
    kinds: frozenset[str] = frozenset()
    selector: LabelSelector | None = None

    def admits(self, key: Key, labels: Mapping[str, str] | None = None) -> bool:
        """Labels that are not known do not count against it."""
        if self.kinds and key.kind not in self.kinds:
            return False
        if self.namespaces and not any(matches_pattern(n, home(key)) for n in self.namespaces):
            return False
        return labels is None or self.selector is None or self.selector.matches(labels)


@dataclass(frozen=True)
class Subject:
    """Whom a command speaks for, and through which session."""

    session: Session
    installed: bool
    filter: KeyFilter
    # Whether a policy from --config replaces, or adds to, the installed ones.
    edited: bool = False


@dataclass(frozen=True)
class Preview:
    subject: Subject
    engine: Engine

    def shows(self, key: Key, copy_labels: Mapping[str, str] | None = None) -> bool:
        """-l goes by the source's labels. Once that is gone, pass those of the live copy."""
        source = self.engine.host.cached(key)
        return self.subject.filter.admits(key, source.labels if source else copy_labels)

    def records(self) -> Iterator[tuple[Member, Record]]:
        """Those in view, in order. One with no `policy` is a copy of a policy that is not run."""
        for _, member in sorted(self.engine.members.items()):
            for record in sorted(member.ledger, key=lambda record: record.key):
                if self.shows(record.key):
                    yield member, record

    async def settle(self, on_progress: Callable[[str], None] = lambda doing: None) -> None:
        def tell(reports: Reports) -> None:
            states = sum((policy.states for policy in reports.values()), Counter[State]())
            on_progress(f"Comparing {states.total()} copies")

        # Nothing is written, so nothing mends by waiting.
        if not await settle(
            self.engine, timeout=TIMEOUT_SECONDS, patience=0, grace=0, on_progress=tell
        ):
            raise InputError(
                f"the clusters had not all answered after {TIMEOUT_SECONDS} s."
                " `syncer check` tests each connection."
            )


def speaks_for_installed(options: Options, *, edits: bool = False) -> bool:
    """With `edits`, policies in --config are an edit to the installed ones, not a run of their own.

    --policy-name says that the selection flags are a policy, even where the members are the host's.
    """
    config = load_config(options.config)
    own_policies = options.policy_name or (config.policies and not edits)
    return not (options.names_members or config.members or own_policies)


@asynccontextmanager
async def open_subject(
    options: Options, *, edits: bool = False, strict: bool = True
) -> AsyncIterator[Subject]:
    if not speaks_for_installed(options, edits=edits):
        async with open_session(options, strict=strict) as session:
            startup.check_flag_policy(session)
            yield Subject(session, installed=False, filter=KeyFilter())
        return
    if options.policy_options:
        raise InputError(
            "without member flags this speaks for the installed controller, whose policies carry"
            " their own options. Leave out --guard, --delete-limit and --on-*, or name a member."
        )
    if options.namespaces and options.all_namespaces:
        raise InputError("-n and -A exclude each other. Give one of them.")
    edited = load_config(options.config).policies
    as_installed = replace(
        options, namespaces=(), all_namespaces=False, selector=None, kinds=(), config=()
    )
    async with open_session(as_installed, strict=False, edits=edited) as session:
        if strict and not (session.inputs.host_policies and session.inputs.host_members):
            raise InputError(NOT_INSTALLED)
        yield Subject(session, True, key_filter(options, session.host.catalog), bool(edited))


def key_filter(options: Options, catalog: Catalog) -> KeyFilter:
    named = () if "*" in options.kinds else options.kinds
    kinds = frozenset(kind for each in named for kind in resolve_kind(each, catalog))
    selector = parse_selector(options.selector) if options.selector else None
    return KeyFilter(options.namespaces, kinds, selector)


def resolve_kind(spelling: str, catalog: Catalog) -> tuple[str, ...]:
    if kinds := catalog.resolve(spelling):
        return kinds
    nearest = catalog.nearest(spelling)
    fix = f"Did you mean {nearest}?" if nearest else "`kubectl api-resources` lists them."
    raise InputError(f"the host serves no kind {spelling!r}. {fix}")


@asynccontextmanager
async def previewing(
    subject: Subject, on_progress: Callable[[str], None] = lambda doing: None
) -> AsyncIterator[Preview]:
    """Settled on entry. It keeps following the clusters for as long as it is open."""
    session = subject.session
    async with session.engine(session.previewing()) as engine:
        preview = Preview(subject, engine)
        await preview.settle(on_progress)
        yield preview


@asynccontextmanager
async def open_preview(
    options: Options,
    on_progress: Callable[[str], None] = lambda doing: None,
    *,
    edits: bool = False,
    strict: bool = True,
) -> AsyncIterator[Preview]:
    async with (
        open_subject(options, edits=edits, strict=strict) as subject,
        previewing(subject, on_progress) as preview,
    ):
        yield preview
