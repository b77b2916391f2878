"""A report's paragraphs and tables, for rich."""

from collections.abc import Sequence

import rich.table
from rich.console import Group, RenderableType
from rich.text import Text

from causalbert.core.progress import printable
from causalbert.finetune.report.blocks import Block, Paragraph, Strong, Table

_STYLES = {"plain": "", "answer": "bold", "warning": "yellow", "aside": "dim"}


def to_terminal(blocks: Sequence[Block]) -> Group:
    parts: list[RenderableType] = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(_table(block))
        elif isinstance(block, Paragraph):
            gap = "\n" if block.tone == "aside" else ""
            parts.append(Text(printable(block.text) + gap, _STYLES[block.tone]))
    return Group(*parts)


def _table(block: Table) -> rich.table.Table:
    columns, rows = block.as_text()
    table = rich.table.Table()
    for column in columns:
        is_number = column.kind == "number"
        heading = Text(printable(column.heading))
        table.add_column(heading, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell), "bold" if isinstance(cell, Strong) else "") for cell in row))
    return table
