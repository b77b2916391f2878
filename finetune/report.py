"""A comparison's table, for the terminal, as Markdown and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from causalbert.core import cards
from causalbert.core.artifacts import write_json
from causalbert.core.progress import printable
from causalbert.finetune.metrics import HEADINGS


@dataclass(frozen=True, kw_only=True)
class Report:
    name: str
    data: str
    part: str
    """The test part, or dev where the data has none."""
    against: str
    rows: list[dict[str, Any]]
    """Each has `checkpoint`, `method`, and `runs`, the scores of each seed."""
    sample: bool

    def write(self, folder: Path) -> None:
        rows = [row | {name: statistics.fmean(_values(row, name)) for name in HEADINGS} for row in self.rows]
        write_json(folder / "results.json", asdict(self) | {"rows": rows})
        table = cards.table(["Checkpoint", "Method", *HEADINGS.values()], self._cells())
        parts = [f"# {cards.escaped(self.name)}", table, *map(cards.escaped, self._notes())]
        (folder / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")

    def __rich__(self) -> Group:
        table = Table("Checkpoint", "Method", *(Column(heading, justify="right") for heading in HEADINGS.values()))
        for cells in self._cells():
            table.add_row(*(Text(printable(cell)) for cell in cells))
        return Group(table, *(Text(printable(note)) for note in self._notes()))

    def _cells(self) -> list[list[str]]:
        return [
            [row["checkpoint"], row["method"], *(_summary(_values(row, name)) for name in HEADINGS)]
            for row in self.rows
        ]

    def _notes(self) -> list[str]:
        runs = self.rows[0]["runs"]
        seeds = f"mean ± standard deviation of {len(runs)} fine-tuning seeds" if runs[1:] else "one fine-tuning seed"
        candidates, positive = runs[0]["candidates"], runs[0]["positive"]
        about = (
            f"On the {self.part} part of {self.data}, against its {self.against} field; {seeds}. {positive:,} of "
            f"{candidates:,} candidates are positive, "
            f"so chance has an average precision of {100 * positive / candidates:.1f}."
        )
        return [about, *[cards.SAMPLE_NOTICE] * self.sample]


def _values(row: dict[str, Any], name: str) -> list[float]:
    return [run[name] for run in row["runs"]]


def _summary(values: Sequence[float]) -> str:
    spread = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.fmean(values):.1f}{spread}"
