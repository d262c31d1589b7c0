"""Drawing a model's Markdown, with nothing hidden, cut, or obeyed by the terminal."""

import sys
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from eskit.base.text import inline, printable
from eskit.cli.render import output
from eskit.cli.render.quoting import BAR, needs_a_bar, quoted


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
    """Drawn on a terminal, behind a bar; elsewhere as it was written."""
    if not output.is_rich(sys.stdout):
        output.say(quoted(text, sys.stdout) if needs_a_bar(text) else text)
        return
    answer = _Answer(printable(text), hyperlinks=False)
    _keep_tags(answer.parsed)
    console = Console(color_system="auto" if output.has_color(sys.stdout) else None)
    room = max(console.width - len(BAR), 1)
    rows: list[Text] = []
    for parts in Segment.split_lines(console.render(answer, console.options.update_width(room))):
        # Parsing decodes entities and URLs, which can spell a control character anew.
        line = Text.assemble(*((inline(part.text), part.style or "") for part in parts))
        line.rstrip()
        rows += line.wrap(console, room, overflow="fold")
    console.print(Text("\n").join(Text(BAR) + row for row in rows), soft_wrap=True)
