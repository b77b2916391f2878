"""Reads the rows of a JSON Lines, CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Self, TextIO

import orjson

from causalbert.core.errors import InputError
from causalbert.core.rows import Row, shortened

TABLE_SUFFIXES = (".jsonl", ".csv", ".tsv")
LONGEST_ROW = 2**24
"""In characters, over all its lines and cells."""

_LONGEST_HEADER = 2**20
_LINES_UP_TO_HEADER = 20
_QUOTING = 'Put a cell with quotes in quotes, and double its own: "".'
_STARTS_WITH_ID = re.compile(r"\s*\d+[\s,;]+\S")

_Record = tuple[str, list[str]]
"""Where a row starts, and its cells up to the last that is filled."""


def read_rows(
    path: Path, required: Sequence[str], layouts: Sequence[Sequence[str]] = (), *, allow_empty: bool = False
) -> Iterator[Row]:
    """Streams a file's rows, each with every `required` field. A table's header is the first line that names them.

    With `allow_empty`, only the header must have them.
    With `layouts`, a tab-separated file of any name may lack a header: a row's number of cells then chooses its names.
    """
    if path.suffix.lower() not in TABLE_SUFFIXES and not layouts:
        raise InputError(f"Cannot tell the format of {path}. Its name must end in {', '.join(TABLE_SUFFIXES)}.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    # csv's own limit would refuse a long page in the words of a quoting fault.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from _rows(file, path, required, () if allow_empty else required, layouts)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from None


def column_name(heading: str) -> str:
    """What follows a colon is the user's own name, as in `judgment:Ann`, and keeps its case."""
    name, colon, rest = heading.partition(":")
    return name.strip().lower() + colon + rest.strip()


def field_name(heading: str) -> str:
    """An optional field such as "Cause argument" must not be passed over for lack of an underscore."""
    name, colon, rest = column_name(heading).partition(":")
    return re.sub("[ -]+", "_", name) + colon + rest


class _Lines:
    """A file's lines from its start. No more of a row is read than `LONGEST_ROW` allows."""

    def __init__(self, file: TextIO, path: Path) -> None:
        file.seek(0)
        self._file, self._path, self._count = file, path, 0
        self.start_row()

    def start_row(self) -> str:
        """Returns where the row starts."""
        self._where, self._room = f"{self._path}, line {self._count + 1}", LONGEST_ROW
        return self._where

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not (line := self._file.readline(self._room + 1)):
            raise StopIteration
        self._count, self._room = self._count + 1, self._room - len(line)
        if self._room < 0:
            raise InputError(
                f"{self._where}: the row has over {LONGEST_ROW:,} characters, which is the limit. "
                "Look for a missing line end or a quote that is never closed."
            )
        return line

    def each_as_a_row(self) -> Iterator[tuple[str, str]]:
        """Where each line is, and the line."""
        while (where := self.start_row()) and (line := next(self, "")):
            yield where, line


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    is_spaced: bool
    """Whether a space follows every delimiter. Otherwise a space that starts a cell is text."""


def _rows(
    file: TextIO, path: Path, required: Sequence[str], filled: Sequence[str], layouts: Sequence[Sequence[str]]
) -> Iterator[Row]:
    lines, suffix = _Lines(file, path), path.suffix.lower()
    if suffix == ".jsonl":
        yield from _complete(_json_rows(lines), filled)
    elif header := _find_header(lines, ",;\t" if suffix == ".csv" else "\t", required):
        yield from _complete(_rows_under(header, lines), filled)
    elif layouts and suffix != ".csv":
        yield from _rows_without_header(_Lines(file, path), layouts)
    elif start := next((line for _, line in _Lines(file, path).each_as_a_row() if line.strip()), None):
        parted = "commas, semicolons or tabs" if suffix == ".csv" else "tabs"
        raise InputError(
            f"{path} has no header that names {' and '.join(required)} in its first {_LINES_UP_TO_HEADER} lines, "
            f"with {parted} between the names. It starts: {shortened(start.strip())}"
        )


def _complete(rows: Iterator[Row], required: Sequence[str]) -> Iterator[Row]:
    for row in rows:
        if missing := [name for name in required if row.values.get(name) is None]:
            raise row.error(f"`{missing[0]}` is missing. The row has: {row.listed}.")
        yield row


def _json_rows(lines: _Lines) -> Iterator[Row]:
    for where, line in lines.each_as_a_row():
        if line.strip():
            rule = "each line must be one JSON object, in braces."
            try:
                values = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise InputError(f"{where}, column {error.colno}: this is not JSON ({error.msg}): {rule}") from None
            if not isinstance(values, dict):
                raise InputError(f"{where}: {rule}")
            yield Row(values, where)


def _find_header(lines: _Lines, delimiters: str, required: Sequence[str]) -> _Header | None:
    """Leaves `lines` just below it."""
    for where, line in islice(lines.each_as_a_row(), _LINES_UP_TO_HEADER):
        for delimiter in delimiters if len(line) <= _LONGEST_HEADER else "":
            names = list(map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))
            if set(required) <= set(names):
                if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
                    raise InputError(f"{where}: there are two columns `{shortened(repeated[0])}`.")
                return _Header(names, delimiter, line.count(f"{delimiter} ") == len(names) - 1 > 0)
    return None


def _rows_under(header: _Header, lines: _Lines) -> Iterator[Row]:
    names, delimiter = header.names, header.delimiter
    for where, cells in _records(lines, delimiter, is_spaced=header.is_spaced):
        if len(cells) > len(names):
            raise InputError(
                f"{where}: {len(cells)} cells under {len(names)} headings. Quote cells with {delimiter!r}."
            )
        filled = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell.strip()}
        values = {name: cell.replace("\r\n", "\n") for name, cell in filled.items()}
        yield Row(values, where, lost_carriage_returns=values != filled)


def _rows_without_header(lines: _Lines, layouts: Sequence[Sequence[str]]) -> Iterator[Row]:
    names = {len(layout): layout for layout in layouts}
    for where, cells in _below_titles(_records(lines, "\t")):
        if len(cells) not in names:
            found = f"{len(cells)} tab-separated cells" if len(cells) > 1 else "there is no tab between cells"
            allowed = "; or ".join(map(", ".join, layouts))
            raise InputError(f"{where}: {found}. Without a header, give {allowed}.")
        yield Row(dict(zip(names[len(cells)], cells, strict=True)), where)


def _below_titles(records: Iterator[_Record]) -> Iterator[_Record]:
    """A title is a lone cell above the first row. Where no row follows, such cells are rows without their tabs."""
    top = list(islice(records, _LINES_UP_TO_HEADER))
    rows = list(dropwhile(lambda record: len(record[1]) == 1 and not _STARTS_WITH_ID.match(record[1][0]), top))
    return chain(rows or top, records)


def _records(lines: _Lines, delimiter: str, *, is_spaced: bool = False) -> Iterator[_Record]:
    """Blank rows are passed over."""
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    while True:
        where = lines.start_row()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(f"{where}: {error}. {_QUOTING}") from None
        if cells is None:
            return
        while cells and not cells[-1].strip():
            cells.pop()
        if delimiter == "\t" and any(_holds_rows(cell) for cell in cells if "\n" in cell):
            raise InputError(f"{where}: a quote opens here and swallows the next rows. {_QUOTING}")
        if cells:
            yield where, cells


def _holds_rows(cell: str) -> bool:
    """Many programs write TSV without quoting, so that two texts' stray quotes can enclose the rows between them.

    The cell then holds the rest of the first row, or the start of the last. A tab that only indents is text.
    """
    return any("\t" in line.lstrip("\t") for line in (cell.partition("\n")[0], cell.rpartition("\n")[2]))
