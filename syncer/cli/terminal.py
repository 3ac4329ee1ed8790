"""A rich console that takes every string as plain text."""

from typing import Any

from rich.console import Console
from rich.text import Text

from syncer.telemetry.text import printable

# In a pipe nothing is folded or cut to fit, so that grep sees whole lines.
UNLIMITED = 100_000


def text(value: object, style: str = "") -> Text:
    """One line. Use it instead of `Text`, which would drop some control characters unseen."""
    return Text(printable(str(value)), style)


class Terminal(Console):
    """Each `str` that it shows, in a table's cell too, is escaped and stays on one line."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, **settings)
        if not self.is_terminal and "width" not in settings:
            self.width = UNLIMITED

    def render_str(self, text: str, **settings: Any) -> Text:
        return super().render_str(printable(text), **settings)

    def on_broken_pipe(self) -> None:
        """rich would exit with 1, which has a meaning of its own."""
        raise BrokenPipeError
