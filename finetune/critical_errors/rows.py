"""Rows of the shared task's files, which have no header, or of any table that has one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from causalbert.core.errors import InputError
from causalbert.core.rows import Row, answer, shown
from causalbert.core.tables import field_name, read_rows

LABELS = ("NOT", "ERR")
SEGMENT_LAYOUTS = (("id", "source", "translation"), ("id", "source", "translation", "scores", "label"))


def rows_of(path: Path, required: Sequence[str], layouts: Sequence[Sequence[str]]) -> list[Row]:
    """Without a header, the number of a line's cells says which of `layouts` names them."""
    if not (rows := list(read_rows(path, required, layouts))):
        raise InputError(f"{path} has no rows.")
    return [replace(row, values={field_name(name): one for name, one in row.values.items()}) for row in rows]


def by_id(rows: Iterable[Row]) -> dict[str, Row]:
    """A row without an id has its number."""
    found: dict[str, Row] = {}
    for number, row in enumerate(rows, 1):
        key = str(number if row.values.get("id") is None else row.values["id"]).strip()
        if not key:
            raise row.error("the id is empty.")
        if found.setdefault(key, row) is not row:
            raise row.error(f"the id {shown(key)} is also at {found[key].where}. Each row needs its own.")
    return found


def label_of(row: Row) -> int | None:
    """1 for ERR and 0 for NOT."""
    value = row.values.get("label")
    if (word := normalize("NFKC", str(value)).strip().upper()) in LABELS:
        return LABELS.index(word)
    try:
        return answer(row, "label", value)
    except InputError:
        raise row.error(f"`label` is {shown(value)}. It must be ERR or NOT, or 1 or 0.") from None
