"""A report's text and tables as a LaTeX document, from which a table can be copied whole."""

import re
from collections.abc import Sequence
from itertools import groupby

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

_START = r"""% Names in Japanese need lualatex, and \usepackage{luatexja}.
\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,parskip}
\begin{document}"""
_NO_WIDER_THAN_THE_PAGE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_HEADINGS = {1: "section", 2: "subsection", 3: "subsubsection", 4: "paragraph"}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # A row that starts with [ or * would be read as an argument of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "−": "$-$", "×": r"$\times$"}
)


def to_latex(name: str, blocks: Sequence[Block]) -> str:
    body = map(_block, [Heading(name, 1), *without(blocks, Charts, Example)])
    return "\n\n".join([_START, *body, "\\end{document}\n"])


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return rf"\{_HEADINGS[level]}*{{{_text(text)}}}"
        case Paragraph(text, tone):
            return _text(Strong(text) if tone == "answer" else text)
        case Table():
            return _table(block)
        case Commands(lines):
            return "\n\n".join(rf"{{\raggedright\texttt{{{_text(line)}}}\par}}" for line in lines)
    raise AssertionError(block)


def _table(table: Table) -> str:
    columns, rows = table.as_text()
    bands = [(band, len(list(same))) for band, same in groupby(column.band for column in columns)]
    head = [[rf"\multicolumn{{{width}}}{{c}}{{{_text(band)}}}" for band, width in bands]] * (len(bands) > 1)
    head.append([_text(column.heading) for column in columns])
    return "\n".join(
        [
            _NO_WIDER_THAN_THE_PAGE + "{%",
            rf"\begin{{tabular}}{{{''.join('r' if column.kind == 'number' else 'l' for column in columns)}}}",
            r"\toprule",
            *(" & ".join(row) + r" \\" for row in head),
            r"\midrule",
            *(" & ".join(map(_text, row)) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
        ]
    )


def _text(text: str) -> str:
    plain = " ".join(printable(text).split()).translate(_ESCAPES)
    plain = re.sub("-(?=-)", "-{}", plain)  # Two hyphens would become a dash.
    return rf"\textbf{{{plain}}}" if isinstance(text, Strong) else plain
