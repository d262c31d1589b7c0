"""Drawing a model's Markdown, with nothing hidden, cut, or obeyed by the terminal."""

import sys
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.segment import Segment, Segments
from rich.table import Table

from eskit.base.text import printable
from eskit.cli.render import output


class _FoldingTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Answer(Markdown):
    elements = Markdown.elements | {"table_open": _FoldingTable}


def _keep_tags(tokens: list[Any]) -> None:
    """Rich drops what looks like HTML, which here is a placeholder such as <name>."""
    for token in tokens:
        token.type = {"html_inline": "text", "html_block": "code_block"}.get(token.type, token.type)
        _keep_tags(token.children or [])


def say_markdown(text: str) -> None:
    """Drawn on a terminal; elsewhere as it was written."""
    if not output.is_rich(sys.stdout):
        output.say(text)
        return
    answer = _Answer(printable(text), hyperlinks=False)
    _keep_tags(answer.parsed)
    console = Console(color_system="auto" if output.has_color(sys.stdout) else None)
    # Parsing decodes entities and URLs, which can spell a control character anew.
    console.print(Segments(Segment(printable(part.text), part.style) for part in console.render(answer)))
