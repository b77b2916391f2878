"""Rows of the shared task's files, which have no header, or of any table that has one."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from causalbert.core.errors import InputError
from causalbert.core.tables import Row, answer, column_name, read_rows

LABELS = ("NOT", "ERR")
SEGMENT_LAYOUTS = (("id", "source", "translation"), ("id", "source", "translation", "scores", "label"))

_LINES_ABOVE_HEADER = 20
_GAPS = re.compile("[ -]+")


def rows_of(path: Path, required: Sequence[str], layouts: Sequence[Sequence[str]]) -> list[Row]:
    """Without a header, the number of a line's cells says which of `layouts` names them."""
    has_names = path.suffix.lower() in (".jsonl", ".csv") or not path.is_file() or _has_header(path, required)
    rows = list(read_rows(path, required) if has_names else _unnamed_rows(path, layouts))
    if not rows:
        raise InputError(f"{path} has no rows.")
    # "Source toxicity" must not be passed over for lack of an underscore.
    return [replace(row, values={_GAPS.sub("_", name): one for name, one in row.values.items()}) for row in rows]


def by_id(rows: Iterable[Row]) -> dict[str, Row]:
    """A row without an id has its number."""
    found: dict[str, Row] = {}
    for number, row in enumerate(rows, 1):
        key = str(number if row.values.get("id") is None else row.values["id"]).strip()
        if not key:
            raise row.error("the id is empty.")
        if found.setdefault(key, row) is not row:
            raise row.error(f"the id {key!r} is also at {found[key].where}. Each row needs its own.")
    return found


def label_of(row: Row) -> int | None:
    """1 for ERR and 0 for NOT."""
    value = row.values.get("label")
    if (word := str(value).strip().upper()) in LABELS:
        return LABELS.index(word)
    try:
        return answer(row, "label", value)
    except InputError:
        raise row.error(f"`label` is {value!r}. It must be ERR or NOT, or 1 or 0.") from None


def _has_header(path: Path, required: Sequence[str]) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (line.replace('"', "").split("\t") for line in islice(file, _LINES_ABOVE_HEADER))
        return any(set(required) <= set(map(column_name, cells)) for cells in lines)


def _unnamed_rows(path: Path, layouts: Sequence[Sequence[str]]) -> Iterator[Row]:
    names, line = {len(layout): layout for layout in layouts}, 1
    quoting = 'Put a cell with quotes in quotes, and double its own: "".'
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter="\t", strict=True)
        try:
            for cells in reader:
                where, line = f"{path}, line {line}", reader.line_num + 1
                while cells and not cells[-1].strip():
                    cells.pop()
                if any("\t" in cell and "\n" in cell for cell in cells):
                    raise InputError(f"{where}: a quote opens here and swallows the next rows. {quoting}")
                if len(cells) in names:
                    yield Row(dict(zip(names[len(cells)], cells, strict=True)), where)
                elif cells:
                    allowed = "; or ".join(map(", ".join, layouts))
                    raise InputError(f"{where}: {len(cells)} tab-separated cells. Without a header, give {allowed}.")
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. {quoting}") from None
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from None
