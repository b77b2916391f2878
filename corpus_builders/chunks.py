"""Stages hand documents on in chunks that fit in memory. The source alone decides where chunks end, not the workers."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from causalbert.core.artifacts import Artifact, write_json
from causalbert.core.shards import SCHEMA
from causalbert.core.staging import staged_file

Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]

PAGE_SCHEMA = pa.schema([*SCHEMA, ("url", pa.string()), ("page", pa.uint64())])
"""`page` is a digest of the text of the page that a document comes from."""

BOOKKEEPING = pa.schema([("page_row", pa.int32()), ("key", pa.uint64()), ("length", pa.int32())])
"""Only in the cache: the page's row in its chunk, what a duplicate would share, and the number of sentences."""

BLOCK_ROWS = 2_000_000
"""How many keys a worker sorts or samples at once. It bounds the memory that these steps take."""


class Chunk(NamedTuple):
    path: Path
    rows: int
    sentences: int

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.path) as file:
            return file.read(columns, use_threads=False)

    def column(self, name: str) -> NDArray[Any]:
        return np.asarray(self.read([name])[name])


@dataclass(frozen=True)
class Mask:
    """One flag for each row of each chunk, set where the row is to be dropped."""

    reason: str
    folder: Path

    def of(self, chunk: Chunk) -> Flags:
        flags: Flags = np.load(self.folder / f"{chunk.path.stem}.npy")
        return flags


def write_flags(folder: Path, chunk: Chunk, flags: Flags) -> None:
    write_array(folder / f"{chunk.path.stem}.npy", flags)


def write_array(path: Path, array: NDArray[Any]) -> None:
    with staged_file(path) as staging, staging.open("wb") as file:
        np.save(file, array)


def write_table(path: Path, table: pa.Table) -> None:
    with staged_file(path) as staging:
        # Every later stage reads these files. LZ4's are 40% larger than zstd's, and much faster to read.
        pq.write_table(table, staging, compression="lz4", use_dictionary=False, write_statistics=False)


def write_chunk(path: Path, documents: Sequence[dict[str, Any]], schema: pa.Schema) -> Chunk:
    rows = [document | {"length": len(document["sentences"])} for document in documents]
    write_table(path, pa.Table.from_pylist(rows, pa.schema([*schema, *BOOKKEEPING])))
    return Chunk(path, len(rows), sum(row["length"] for row in rows))


def write_index(folder: Path, chunks: Iterable[Chunk]) -> None:
    write_json(folder / "chunks.json", sorted((one.path.name, one.rows, one.sentences) for one in chunks if one.rows))


def chunks_of(stage: Artifact) -> list[Chunk]:
    index = json.loads((stage.path / "chunks.json").read_bytes())
    return [Chunk(stage.path / name, rows, sentences) for name, rows, sentences in index]


def digest(texts: Iterable[str]) -> int:
    return xxh3_64_intdigest("\n".join(texts).encode())


def batched_by[Item](items: Iterable[Item], size: Callable[[Item], float], limit: float) -> Iterator[list[Item]]:
    """Consecutive items, in lists that end as soon as their sizes reach `limit`."""
    batch, filled = [], 0.0
    for item in items:
        batch.append(item)
        filled += size(item)
        if filled >= limit:
            yield batch
            batch, filled = [], 0.0
    if batch:
        yield batch


def summed(counts: Iterable[Counter[str]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for one in counts:
        total.update(one)
    return dict(sorted((+total).items()))
