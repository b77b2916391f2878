"""Writes a report in each of its formats."""

from collections.abc import Sequence
from pathlib import Path

from causalbert.finetune.report.blocks import Block
from causalbert.finetune.report.to_html import to_html
from causalbert.finetune.report.to_latex import to_latex
from causalbert.finetune.report.to_markdown import to_markdown

_FORMATS = {"report.html": to_html, "report.md": to_markdown, "report.tex": to_latex}


def write_formats(title: str, blocks: Sequence[Block], folder: Path) -> None:
    for file, render in _FORMATS.items():
        (folder / file).write_text(render(title, blocks), encoding="utf-8", errors="backslashreplace")
