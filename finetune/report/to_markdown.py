"""A report as Markdown, without its drawings."""

import re
from collections.abc import Sequence

from causalbert.core.cards import escaped
from causalbert.core.progress import printable
from causalbert.finetune.report.blocks import (
    Block,
    Charts,
    Commands,
    Example,
    Heading,
    Paragraph,
    Strong,
    Table,
    without,
)

_TONES = {"plain": "{}", "answer": "**{}**", "warning": "> {}", "aside": "{}"}


def to_markdown(name: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_block, [Heading(name, 1), *without(blocks, Charts)])) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escaped(text)}"
        case Paragraph(text, tone):
            return _TONES[tone].format(_line(text))
        case Table():
            return _table(block)
        case Example(pieces, caption):
            # Emphasis does not work inside a word, and Japanese has no spaces.
            marked = "".join(f"⟦{side}: {text}⟧" if side else text for text, side in pieces)
            return f"> {_line(marked)}\n\n{_line(caption)}"
        case Commands(lines):
            code = printable("\n".join(lines))
            fence = "```" + max(re.findall("`+", code), key=len, default="")
            return f"{fence}sh\n{code}\n{fence}"
    raise AssertionError(block)


def _table(table: Table) -> str:
    columns, rows = table.as_text()
    lines = [
        [f"{'Paper: ' * bool(column.band)}{escaped(column.heading)}" for column in columns],
        ["---:" if column.kind == "number" else "---" for column in columns],
        *([f"**{escaped(cell)}**" if isinstance(cell, Strong) else escaped(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _line(text: str) -> str:
    """At the start of a line, these would begin a list."""
    return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", escaped(text))
