"""The corpus format: Parquet shards in which a row is one NSP document.

A corpus's manifest has `kind` and `language` in its settings, and `documents` and `sentences` in its counts.
In a corpus of the kind "pairs", every row's `sentences` is `[cause, effect]`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import ArtifactError

SCHEMA = pa.schema([("id", pa.string()), ("source", pa.string()), ("sentences", pa.list_(pa.string()))])
"""The columns that every corpus has. A kind may add its own."""

PASSAGE_SENTENCES = 7


def page_group(page: int) -> str:
    """The `group` of the candidates that are exported from rows with this `page`."""
    return f"page-{page:016x}"


def shard_paths(corpus: Artifact) -> list[Path]:
    """A corpus's shards in order, checked against its manifest so that a lost one cannot pass unseen."""
    paths = sorted(corpus.path.glob("*.parquet"))
    rows = 0
    for path in paths:
        with _opened(path) as file:
            rows += file.metadata.num_rows
    if rows != corpus.counts["documents"]:
        raise ArtifactError(
            f"{corpus.path} holds {rows:,} documents, and its manifest says {corpus.counts['documents']:,}. "
            "Copy it again, or delete it and rebuild it."
        )
    return paths


def read_batches(corpus: Artifact, columns: Sequence[str] | None = None, rows: int = 1024) -> Iterator[pa.RecordBatch]:
    """Streams a corpus's documents in order."""
    for path in shard_paths(corpus):
        with _opened(path) as file:
            yield from file.iter_batches(rows, columns=columns)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        raise ArtifactError(f"{path} is damaged or unreadable: {error}") from None
