"""A rich console that takes every string as plain text."""

from typing import Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.text import Text

from syncer.telemetry.text import printable

# In a pipe nothing is folded or cut to fit, so that grep sees whole lines.
UNLIMITED = 100_000


def text(value: object, style: str = "") -> Text:
    """One line. Use it instead of `Text`, which would drop some control characters unseen."""
    return Text.assemble((printable(str(value)), style))


def indented(content: RenderableType) -> RenderableType:
    return Padding(content, (0, 0, 0, 2), expand=False)


class Terminal(Console):
    """Each `str` that it shows, in a table's cell too, is escaped and stays on one line."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, **settings)
        if not self.is_terminal and "width" not in settings:
            self.width = UNLIMITED

    def render_str(self, text: str, **settings: Any) -> Text:
        return super().render_str(printable(text), **settings)

    def show(self, content: RenderableType) -> None:
        """`print`, without the spaces that fill a table's lines out to its width."""
        segments = []
        for line in self.render_lines(content, pad=False):
            while line and not line[-1].text.strip():
                line.pop()
            if line:
                line[-1] = line[-1]._replace(text=line[-1].text.rstrip())
            segments += [*line, Segment.line()]
        self.print(Segments(segments), crop=False)

    def on_broken_pipe(self) -> None:
        """rich would exit with 1, which has a meaning of its own."""
        raise BrokenPipeError
