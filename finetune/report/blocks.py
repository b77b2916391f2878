"""What a report is made of. Every string here is plain text, and each format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Heading:
    text: str
    level: int


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Literal["plain", "answer", "warning", "aside"] = "plain"


class Strong(str):
    """A cell that stands out."""


@dataclass(frozen=True)
class Whisker:
    """A cell that draws a value and its intervals, from -1 at the left edge to 1 at the right."""

    value: float
    inner: tuple[float, float]
    outer: tuple[float, float]


@dataclass(frozen=True)
class Column:
    heading: str
    kind: Literal["name", "number", "drawing"] = "number"
    band: str = ""
    """A heading over neighbouring columns, which are set apart."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[str | Whisker]]

    def as_text(self) -> tuple[list[Column], list[list[str]]]:
        """Without its drawings."""
        rows = [[cell for cell in row if isinstance(cell, str)] for row in self.rows]
        return [column for column in self.columns if column.kind != "drawing"], rows


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    lines: Sequence[Line]
    chance: float | None = None
    """A level to draw across, with the axis starting at zero."""


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]
    caption: str


@dataclass(frozen=True)
class Example:
    pieces: Sequence[tuple[str, Literal["cause", "effect"] | None]]
    caption: str


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


Content = Paragraph | Table | Charts | Example | Commands
Block = Heading | Content


def section(heading: str, level: int, blocks: Sequence[Block]) -> list[Block]:
    """Nothing, if there is nothing to put under the heading."""
    return [Heading(heading, level), *blocks] if blocks else []


def without(blocks: Sequence[Block], *kinds: type) -> list[Block]:
    """For a format that cannot show some kinds. Headings that are left with nothing under them go too."""
    kept: list[Block] = []
    for block in reversed(blocks):
        is_bare = isinstance(block, Heading) and (
            not kept or (isinstance(kept[-1], Heading) and kept[-1].level <= block.level)
        )
        if not (is_bare or isinstance(block, kinds)):
            kept.append(block)
    return kept[::-1]


def filled_table(columns: Sequence[Column], rows: Sequence[Sequence[str | Whisker]]) -> Table:
    """Without the columns that are empty in every row."""
    kept = [at for at in range(len(columns)) if any(row[at] for row in rows)]
    return Table([columns[at] for at in kept], [[row[at] for at in kept] for row in rows])
