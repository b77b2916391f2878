"""Masks for documents that were seen before: in the same source, exactly or nearly, or in another corpus."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow.parquet as pq

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import ArtifactError
from causalbert.core.shards import shard_paths
from causalbert.corpus_builders import minhash
from causalbert.corpus_builders.chunks import Chunk, Keys, Mask, chunks_of
from causalbert.corpus_builders.engine import Engine, Job
from causalbert.corpus_builders.repeats import KeysOf, flag_repeats


def exact_duplicates(engine: Engine, documents: Artifact) -> Mask:
    return _repeats(engine, "duplicate", documents, partial(Chunk.column, name="key"))


def near_duplicates(engine: Engine, pages: Artifact) -> Mask:
    return _repeats(engine, "near_duplicate", pages, _band_keys, keys_per_row=minhash.BANDS)


def pages_used_by(engine: Engine, pages: Artifact, corpus: Artifact) -> Mask:
    """With the other corpus's rows put in front, a page that it was drawn from is a repeat."""
    return _repeats(engine, "excluded", pages, partial(Chunk.column, name="page"), earlier=[corpus])


def _repeats(
    engine: Engine,
    reason: str,
    documents: Artifact,
    keys_of: KeysOf,
    *,
    keys_per_row: int = 1,
    earlier: Sequence[Artifact] = (),
) -> Mask:
    def write(job: Job) -> dict[str, int]:
        in_front = [chunk for corpus in earlier for chunk in _as_chunks(corpus)]
        flag_repeats(job, [*in_front, *chunks_of(documents)], keys_of, keys_per_row)
        return {}

    inputs = {f"documents {number}": one.as_input() for number, one in enumerate([*earlier, documents])}
    return Mask(reason, engine.stage(reason, {}, inputs, write).path)


def _as_chunks(corpus: Artifact) -> list[Chunk]:
    paths = shard_paths(corpus)
    if any("page" not in pq.read_schema(path).names for path in paths):
        raise ArtifactError(f"{corpus.path} does not record its pages, so it cannot be excluded. `corpus build` does.")
    return [Chunk(path.absolute(), pq.read_metadata(path).num_rows, 0) for path in paths]


def _band_keys(chunk: Chunk) -> Keys:
    pages = chunk.read(["sentences"])["sentences"].to_pylist()
    return np.stack([minhash.band_keys("".join(sentences)) for sentences in pages])
