"""The parts of a policy that say which objects and which members.

A list that narrows may be left out but never given empty: `names: []`, say from a template with
nothing to fill in, must not come to mean every name.
"""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from syncer.api.builtin import builtin_kind
from syncer.api.model import Model
from syncer.api.names import (
    KIND_SPELLING,
    MEMBER_PATTERN,
    NAME_PATTERN,
    NAMESPACE_PATTERN,
    matches_pattern,
)
from syncer.api.selectors import LabelSelector

MAX_FILTERS = 64
MAX_NAMES = 5000

Kinds = Annotated[list[Annotated[str, KIND_SPELLING]], Field(min_length=1, max_length=128)]


class ResourceFilter(Model):
    """Matches an object when every field that is given does. At least one must be."""

    kinds: Kinds = Field(default_factory=list)
    """Kinds in any spelling that kubectl takes, or "*"."""
    namespaces: list[Annotated[str, NAMESPACE_PATTERN]] = Field(
        default_factory=list, min_length=1, max_length=MAX_NAMES
    )
    """Namespaces by name; * matches any run of characters."""
    namespace_selector: LabelSelector | None = None
    """Namespaces by their labels on the host."""
    names: list[Annotated[str, NAME_PATTERN]] = Field(
        default_factory=list, min_length=1, max_length=MAX_NAMES
    )
    """Objects by name; * matches any run of characters."""
    label_selector: LabelSelector | None = None
    """Objects by their labels on the host."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not any(value for _, value in self):
            raise ValueError(
                "give kinds, namespaces, namespaceSelector, names or labelSelector; "
                'all is spelled kinds: ["*"]'
            )
        return self


class ResourceRule(ResourceFilter):
    """Selects an object when every field that is given matches.

    Namespaced kinds need namespaces or namespaceSelector.
    """

    kinds: Kinds
    """Kinds in any spelling that kubectl takes. "*" is every namespaced kind that can be copied;
    cluster-scoped kinds are copied only when named."""

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if self.namespaces or self.namespace_selector:
            return self
        for spelling in self.kinds:
            if spelling == "*" or ((known := builtin_kind(spelling)) and known.namespaced):
                raise ValueError(
                    f"the kind {spelling!r} needs namespaces or namespaceSelector; "
                    'all is spelled namespaces: ["*"]'
                )
        return self


class MemberFilter(Model):
    """Matches a member by name, by labels, or by both when both are given."""

    names: list[Annotated[str, MEMBER_PATTERN]] = Field(
        default_factory=list, min_length=1, max_length=MAX_NAMES
    )
    """Members by name; * matches any run of characters."""
    label_selector: LabelSelector | None = None
    """Members by the labels on their MemberCluster."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.names and not self.label_selector:
            raise ValueError('give names or labelSelector; all is spelled names: ["*"]')
        return self

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        if self.names and not any(matches_pattern(pattern, name) for pattern in self.names):
            return False
        return self.label_selector is None or self.label_selector.matches(labels)
