"""Finds the rows that share a key with an earlier row, among more keys than fit in memory.

Blocks of chunks are sorted by key. Each range of keys is then gathered from all blocks and scanned for repeats, and
each block collects the verdicts on its own rows. Every step runs in parallel and holds about one block's worth of keys.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from causalbert.corpus_builders import chunks as chunking
from causalbert.corpus_builders.chunks import Chunk, Keys, batched_by, write_array, write_flags
from causalbert.corpus_builders.engine import Job

KeysOf = Callable[[Chunk], Keys]
"""A chunk's uniformly spread keys, shaped (rows,) or (rows, keys per row)."""


def flag_repeats(job: Job, chunks: Sequence[Chunk], keys_of: KeysOf, keys_per_row: int = 1) -> None:
    """Writes a mask to the job's folder that is set where an earlier row has one of a row's keys."""
    batches = list(batched_by(chunks, lambda chunk: chunk.rows * keys_per_row, chunking.BLOCK_ROWS))
    starts = accumulate((sum(chunk.rows for chunk in batch) for batch in batches), initial=0)
    blocks = [_Block(number, start, batch) for number, (batch, start) in enumerate(zip(batches, starts, strict=False))]
    exchange = _Exchange(job.folder, job.scratch, len(blocks), keys_of)
    job.map("Sorting keys", exchange.sort, blocks)
    job.map("Finding repeats", exchange.scan, range(len(blocks)))
    job.map("Flagging repeats", exchange.flag, blocks)


@dataclass(frozen=True)
class _Block:
    number: int
    first_row: int
    chunks: list[Chunk]


@dataclass(frozen=True)
class _Exchange:
    folder: Path
    scratch: Path
    parts: int
    """The number of blocks, and of key ranges."""
    keys_of: KeysOf

    def sort(self, block: _Block) -> None:
        keys = np.concatenate([self.keys_of(chunk).reshape(chunk.rows, -1) for chunk in block.chunks])
        flat = keys.ravel()
        order = np.argsort(flat, kind="stable")
        flat, rows = flat[order], (block.first_row + order // keys.shape[1]).astype(np.uint64)
        # Settling repeats within the block first keeps a key that a million pages share from flooding one range.
        first = _starts_run(flat)
        write_array(self.scratch / f"keys-{block.number}.npy", np.stack([flat[first], rows[first]]))
        write_array(self.scratch / f"local-{block.number}.npy", rows[~first])

    def scan(self, part: int) -> None:
        low, high = (part << 64) // self.parts, ((part + 1) << 64) // self.parts - 1
        keys, rows = np.concatenate([self._between(f"keys-{n}", low, high) for n in range(self.parts)], axis=1)
        # Blocks come in order, so a stable sort leaves the earliest row of each key in front.
        order = np.argsort(keys, kind="stable")
        write_array(self.scratch / f"repeats-{part}.npy", np.sort(rows[order][~_starts_run(keys[order])])[None])

    def flag(self, block: _Block) -> None:
        ends = np.cumsum([chunk.rows for chunk in block.chunks])
        low, high = block.first_row, block.first_row + int(ends[-1]) - 1
        repeats = [self._between(f"repeats-{n}", low, high)[0] for n in range(self.parts)]
        flags = np.zeros(ends[-1], dtype=bool)
        flags[np.concatenate([*repeats, np.load(self.scratch / f"local-{block.number}.npy")]) - np.uint64(low)] = True
        for chunk, own in zip(block.chunks, np.split(flags, ends[:-1]), strict=True):
            write_flags(self.folder, chunk, own)

    def _between(self, name: str, low: int, high: int) -> Keys:
        """The columns of a stored array whose first row, which is sorted, lies from `low` to `high` inclusive."""
        array = np.load(self.scratch / f"{name}.npy", mmap_mode="r")
        start, end = np.searchsorted(array[0], np.uint64(low)), np.searchsorted(array[0], np.uint64(high), "right")
        return np.array(array[:, start:end])


def _starts_run(keys: Keys) -> chunking.Flags:
    first = np.ones(len(keys), dtype=bool)
    first[1:] = keys[1:] != keys[:-1]
    return first
