"""The one reader of YAML and JSON text, for policies and kubeconfigs alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from syncer.errors import InputError


class DocumentError(InputError):
    """The text cannot be read. The message never quotes it."""


@dataclass(frozen=True)
class Document:
    value: Any
    line: int

    def line_of(self, path: Sequence[str | int]) -> int:
        return self.line


def read_documents(data: bytes, origin: str) -> list[Document]:
    try:
        nodes = list(yaml.compose_all(data, yaml.SafeLoader))
        build = yaml.SafeLoader("").construct_document
        documents = [Document(build(node), node.start_mark.line + 1) for node in nodes]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise DocumentError(f"{origin}:{mark.line + 1 if mark else 1}: not valid YAML") from None
    return [document for document in documents if document.value is not None]
