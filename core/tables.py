"""Reads the rows of a JSON Lines, CSV or TSV file, as people and spreadsheets save them."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import orjson

from causalbert.core.errors import InputError

TABLE_SUFFIXES = (".jsonl", ".csv", ".tsv")

_LINES_ABOVE_HEADER = 20
_LONGEST_SHOWN = 100
_ANSWERS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}
_DELIMITERS = {".csv": ",;\t", ".tsv": "\t"}


@dataclass(frozen=True)
class Row:
    values: dict[str, Any]
    """In a table, a column's name is in lower case up to any colon, and an empty cell is left out."""
    where: str
    """File and line, for messages."""
    lost_carriage_returns: bool = False
    """Whether a line ended in CR LF inside a cell. That is read as LF, which moves the characters after it."""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")


def read_rows(path: Path, required: Sequence[str]) -> Iterator[Row]:
    """Streams a file's rows, each with every `required` field. A table's header is the first line that names them."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}. Its name must end in {', '.join(TABLE_SUFFIXES)}.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = _json_rows(file, path) if suffix == ".jsonl" else _table_rows(file, path, required)
            for row in rows:
                if missing := [name for name in required if row.values.get(name) is None]:
                    raise row.error(f"`{missing[0]}` is missing. The row has: {', '.join(row.values) or 'nothing'}.")
                yield row
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from None


def column_name(heading: str) -> str:
    """What follows a colon is the user's own name, as in `judgment:Ann`, and keeps its case."""
    name, colon, rest = heading.partition(":")
    return name.strip().lower() + colon + rest.strip()


def answer(row: Row, name: str, value: Any) -> int | None:
    """0 or 1, or None where nothing was said."""
    if value is None or value == "":
        return None
    if (word := str(value).strip().lower()) not in _ANSWERS:
        raise row.error(f"`{name}` is {shown(value)}. It must be 1 or 0, yes or no, true or false, or empty.")
    return _ANSWERS[word]


def decoded(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def is_two_integers(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(type(one) is int for one in value)


def shown(value: Any) -> str:
    """A value in a message, which must stay short."""
    written = repr(value)
    return written if len(written) <= _LONGEST_SHOWN else f"{written[:_LONGEST_SHOWN]}..."


def _json_rows(file: TextIO, path: Path) -> Iterator[Row]:
    for number, line in enumerate(file, 1):
        if line.strip():
            where = f"{path}, line {number}"
            try:
                values = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise InputError(f"{where}, column {error.colno}: this is not JSON ({error.msg}).") from None
            if not isinstance(values, dict):
                raise InputError(f"{where}: each line must be one JSON object, in braces.")
            yield Row(values, where)


def _table_rows(file: TextIO, path: Path, required: Sequence[str]) -> Iterator[Row]:
    head = list(islice(file, _LINES_ABOVE_HEADER))
    if not any(line.strip() for line in head):
        return
    header_line, delimiter, names = _find_header(head, path, required)
    # A space that starts a cell is text, unless the header shows that one follows every delimiter.
    spaced = head[header_line - 1].count(f"{delimiter} ") == len(names) - 1 > 0
    reader = csv.reader(chain(head[header_line:], file), delimiter=delimiter, strict=True, skipinitialspace=spaced)
    while True:
        where = f"{path}, line {header_line + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(f'{where}: {error}. Put a cell with quotes in quotes, and double its own: "".') from None
        if cells is None:
            return
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(
                f"{where}: {len(cells)} cells under {len(names)} headings. Quote cells with {delimiter!r}."
            )
        if any(cell.strip() for cell in cells):
            filled = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell.strip()}
            values = {name: cell.replace("\r\n", "\n") for name, cell in filled.items()}
            yield Row(values, where, lost_carriage_returns=values != filled)


def _find_header(head: Sequence[str], path: Path, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the column names."""
    for number, line in enumerate(head, 1):
        for delimiter in _DELIMITERS[path.suffix.lower()]:
            # Cut short, because a file without a header may start with a line that csv would refuse.
            headings = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            names = [column_name(heading) for heading in headings]
            if set(required) <= set(names):
                if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
                    raise InputError(f"{path}, line {number}: there are two columns `{repeated[0]}`.")
                return number, delimiter, names
    raise InputError(f"{path} has no header that names {' and '.join(required)}. It starts: {head[0].strip()[:100]}")
