"""Readers for records with named fields: JSON Lines, Parquet, CSV and TSV."""

from collections.abc import Iterator
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from causalbert.core.tables import column_name, read_rows
from causalbert.corpus_builders.readers.records import Damage, Entry, Reading, UnreadableError, page_from_fields
from causalbert.corpus_builders.readers.streams import check_expansion, numbered_lines

_PARQUET_ROWS_AT_ONCE = 16
"""Parquet stores a repeated text once, so a batch can be this many times larger than its row group."""


def read_json_lines(path: Path, reading: Reading) -> Iterator[Entry]:
    for number, line in numbered_lines(path):
        if isinstance(line, Damage):
            yield line
        elif line.strip():
            try:
                fields = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                yield Damage(f"line {number}, column {error.pos + 1}", f"this is not a line of JSON ({error.msg}).")
                continue
            if isinstance(fields, dict):
                yield page_from_fields(fields, reading.text_field, "line", number)
            else:
                yield Damage(f"line {number}", "each line must be one JSON object, in braces.")


def read_parquet(path: Path, reading: Reading) -> Iterator[Entry]:
    number, stored, unpacked = 0, path.stat().st_size, 0
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                check_expansion(stored, file.metadata.row_group(group).total_byte_size, f"row group {group + 1}")
            names = file.schema_arrow.names
            text = {reading.text_field, reading.text_field.split(".")[0]}
            # Without the text column all are read, so that the message can list them.
            columns = [name for name in names if name in {*text, "id", "url", "source", "title"}]
            wanted = None if text.isdisjoint(names) else columns
            for batch in file.iter_batches(_PARQUET_ROWS_AT_ONCE, columns=wanted, use_threads=False):
                check_expansion(stored, unpacked := unpacked + batch.nbytes, f"row {number + 1}")
                for fields in batch.to_pylist():
                    yield page_from_fields(fields, reading.text_field, "row", number := number + 1)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise UnreadableError(f"row {number + 1}", f"the Parquet data is cut off or corrupt ({error}).") from None


def read_table(path: Path, reading: Reading) -> Iterator[Entry]:
    column = column_name(reading.text_field)
    for number, row in enumerate(read_rows(path, required=(column,), allow_empty=True), 1):
        yield page_from_fields({column: None} | row.values, column, "row", number)
