"""Writes the selected documents as a corpus's Parquet shards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import InputError
from causalbert.core.staging import staged_file
from causalbert.corpus_builders.chunks import BOOKKEEPING, Chunk, batched_by, summed
from causalbert.corpus_builders.engine import Job
from causalbert.corpus_builders.selection import Sample, Screen

_SHARD_SENTENCES = 500_000
_SHARD_CHUNKS = 256  # A thin sample of a crawl is still written by many workers.
_ROW_GROUP_ROWS = 10_000


def write_shards(
    job: Job, chunks: Sequence[Chunk], screen: Screen, sample: Sample, dropped_before: Mapping[str, int]
) -> dict[str, Any]:
    """Returns the counts for the manifest."""
    least = _SHARD_SENTENCES / _SHARD_CHUNKS
    shards = batched_by(chunks, lambda chunk: max(chunk.sentences * sample.share, least), _SHARD_SENTENCES)
    results = list(job.map("Writing", partial(_write_shard, screen, sample, job.folder), list(enumerate(shards))))
    documents, sentences = (sum(kept[unit] for kept, _ in results) for unit in ("documents", "sentences"))
    dropped = summed([Counter(dropped_before), *(drops for _, drops in results)])
    if documents < 2:
        hint = "Raise the number of sentences." if f"unsampled_{screen.unit}" in dropped else "Give it more text."
        raise InputError(
            f"The corpus would have {documents} {screen.unit}{'' if documents == 1 else 's'}, and next-sentence "
            f"prediction needs at least 2 documents. {hint}{describe_drops(dropped)}"
        )
    return {"documents": documents, "sentences": sentences, "dropped": dropped}


def describe_size(corpus: Artifact) -> str:
    size = f"It has {corpus.counts['documents']:,} documents and {corpus.counts['sentences']:,} sentences."
    return size + describe_drops(corpus.counts["dropped"])


def describe_drops(dropped: Mapping[str, int]) -> str:
    """A line for the end of a message."""
    reasons = ", ".join(f"{reason} {count:,}" for reason, count in dropped.items())
    return f"\nDropped: {reasons}." if dropped else ""


def _write_shard(
    screen: Screen, sample: Sample, folder: Path, shard: tuple[int, Sequence[Chunk]]
) -> tuple[Counter[str], Counter[str]]:
    number, chunks = shard
    kept: Counter[str] = Counter()
    drops: Counter[str] = Counter()
    tables = []
    for chunk in chunks:
        lengths = screen.lengths(chunk, drops)
        taken = sample.taken(chunk, lengths)
        rows = np.flatnonzero(taken)
        kept.update(documents=len(rows), sentences=int(taken.sum()))
        drops[f"unsampled_{screen.unit}"] += int(np.count_nonzero(lengths)) - len(rows)
        if len(rows):
            table = chunk.read().drop_columns(BOOKKEEPING.names).take(rows)
            if cut := int((lengths - taken)[rows].sum()):
                drops["over_budget_sentence"] += cut
                table = _cut_to(table, taken[rows].tolist())
            tables.append(table)
    if tables:
        with staged_file(folder / f"shard-{number:06}.parquet") as staging:
            pq.write_table(pa.concat_tables(tables), staging, _ROW_GROUP_ROWS, compression="zstd", use_dictionary=False)
    return kept, drops


def _cut_to(table: pa.Table, lengths: Sequence[int]) -> pa.Table:
    rows = zip(table.to_pylist(), lengths, strict=True)
    return pa.Table.from_pylist([row | {"sentences": row["sentences"][:length]} for row, length in rows], table.schema)
