"""A report as one page that needs no network and no scripts."""

from collections.abc import Sequence
from importlib import resources
from itertools import groupby
from xml.etree.ElementTree import Element, tostring

from causalbert.finetune.report import drawings
from causalbert.finetune.report.blocks import (
    Block,
    Charts,
    Column,
    Commands,
    Example,
    Heading,
    Paragraph,
    Strong,
    Table,
    Whisker,
)
from causalbert.finetune.report.elements import element


def to_html(name: str, blocks: Sequence[Block]) -> str:
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("meta", http_equiv="Content-Security-Policy", content="default-src 'none'; style-src 'unsafe-inline'"),
        element("title", f"{name} · causalbert"),
        element("style", resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")),
    )
    main = element("main", element("h1", element("span", "causalbert report"), " ", name), *map(_block, blocks))
    for child in main:
        child.tail = "\n"
    page = element("html", head, element("body", main), lang="en")
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n"


def _block(block: Block) -> Element:
    match block:
        case Heading(text, level):
            return element(f"h{level}", text)
        case Paragraph(text, tone):
            return element(f"p.{tone}", text)
        case Table():
            return element("div.scrolls", _table(block), tabindex=0)
        case Charts(charts, caption):
            labels = list(dict.fromkeys(line.label for chart in charts for line in chart.lines))
            plots = (element("div", element("h4", chart.title), drawings.plot(chart, labels)) for chart in charts)
            return element("figure", drawings.legend(labels), element("div.plots", *plots), _caption(caption))
        case Example(pieces, caption):
            marked = (element(f"mark.{side}", text) if side else text for text, side in pieces)
            return element("figure.example", element("blockquote", *marked, dir="auto"), _caption(caption))
        case Commands(lines):
            return element("pre", element("code", "\n".join(lines)))


def _caption(text: str) -> Element:
    return element("figcaption.aside", text)


def _table(table: Table) -> Element:
    def cell(tag: str, column: Column, content: str | Whisker) -> Element:
        name = f"{tag}.{column.kind}{'.band' * bool(column.band)}"
        if isinstance(content, Whisker):
            return element(name, drawings.whisker(content))
        return element(name, element("strong", content) if isinstance(content, Strong) else content)

    bands = [
        element("th.band" if band else "td", band, colspan=len(list(same)))
        for band, same in groupby(column.band for column in table.columns)
    ]
    headings = element("tr", *(cell("th", column, column.heading) for column in table.columns))
    rows = (element("tr", *(cell("td", *pair) for pair in zip(table.columns, row, strict=True))) for row in table.rows)
    head = element("thead", *[element("tr.bands", *bands)] * (len(bands) > 1), headings)
    return element("table", head, element("tbody", *rows))
