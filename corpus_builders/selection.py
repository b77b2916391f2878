"""Which documents of a stage go into a corpus: those that no mask drops, or a uniform sample of them.

Each document draws a seeded priority, and the sample is the front of that order. A histogram of the priorities finds
where the budget runs out, so only the documents near that point are ever held in memory together.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from causalbert.corpus_builders import chunks as chunking
from causalbert.corpus_builders.chunks import Chunk, Flags, Mask, batched_by, digest
from causalbert.corpus_builders.engine import Job

SHORTEST_DOCUMENT = 2
"""In sentences. With fewer, next-sentence prediction has no true pair to draw."""

_BINS = 2**14
_FILLERS = 5000
"""How many documents past the cut are tried for filling the budget exactly."""

Lengths = NDArray[np.int64]


@dataclass(frozen=True)
class Screen:
    """The tests that a document must pass to be eligible."""

    unit: str
    """What a document is called: "page", "passage" or "pair"."""
    masks: Sequence[Mask]
    page_masks: Sequence[Mask]
    """These have a flag for each page, which holds for all the documents from it."""

    def lengths(self, chunk: Chunk, drops: Counter[str]) -> Lengths:
        """Each row's sentence count, or 0 where the row is dropped."""
        lengths = chunk.column("length").astype(np.int64)
        kept = surviving(np.ones(chunk.rows, dtype=bool), self.masks, chunk, self.unit, drops)
        if self.page_masks:
            kept = surviving(kept, self.page_masks, chunk, self.unit, drops, chunk.column("page_row"))
        short = kept & (lengths < SHORTEST_DOCUMENT)
        drops[f"one_sentence_{self.unit}"] += int(short.sum())
        return np.where(kept & ~short, lengths, 0)


def surviving(
    kept: Flags, masks: Sequence[Mask], chunk: Chunk, unit: str, drops: Counter[str], rows: Lengths | None = None
) -> Flags:
    """Applies masks in order, and counts each drop under the first reason for it."""
    for mask in masks:
        flags = mask.of(chunk) if rows is None else mask.of(chunk)[rows]
        drops[f"{mask.reason}_{unit}"] += int((kept & flags).sum())
        kept = kept & ~flags
    return kept


@dataclass(frozen=True)
class Sample:
    seed: int = 0
    whole_bins: int = _BINS
    """Every eligible document whose priority is below this is in the sample."""
    fillers: Mapping[str, Mapping[int, int]] = field(default_factory=dict)
    """By chunk and row, how many sentences to take of the further documents that fill the budget."""
    share: float = 1.0
    """Of the eligible sentences."""

    def taken(self, chunk: Chunk, lengths: Lengths) -> Lengths:
        """How many sentences to take of each row."""
        taken = np.where(_priorities(self.seed, chunk) < self.whole_bins, lengths, 0)
        for row, length in self.fillers.get(chunk.path.name, {}).items():
            taken[row] = length
        return taken


def draw(job: Job, chunks: Sequence[Chunk], screen: Screen, budget: int, seed: int) -> tuple[Sample, int]:
    """A sample of `budget` sentences or as near below as its documents allow, and how many sentences are eligible."""
    blocks = list(batched_by(chunks, lambda chunk: chunk.rows, chunking.BLOCK_ROWS))
    histograms = job.map("Counting", partial(_histogram, screen, seed), blocks)
    sentences, documents = sum(histograms, np.zeros((2, _BINS), dtype=np.int64))
    eligible = int(sentences.sum())
    if eligible <= budget:
        return Sample(), eligible
    whole_bins = int(np.searchsorted(np.cumsum(sentences), budget - SHORTEST_DOCUMENT, "right"))
    end_bin = whole_bins + 1 + int(np.searchsorted(np.cumsum(documents[whole_bins:]), _FILLERS))
    near_cut = job.map("Sampling", partial(_documents_between, screen, seed, whole_bins, end_bin), blocks)
    room = budget - int(sentences[:whole_bins].sum())
    fillers = _fill(room, sorted(one for block in near_cut for one in block), may_cut=screen.unit == "page")
    return Sample(seed, whole_bins, fillers, budget / eligible), eligible


def _fill(room: int, queue: Sequence[tuple[float, str, int, int]], *, may_cut: bool) -> dict[str, dict[int, int]]:
    """Takes whole documents while they fit. Only where none closes the gap exactly is one page cut short."""
    fillers: dict[str, dict[int, int]] = {}
    passed_over = []
    for _, chunk, row, length in queue:
        if length == room or length <= room - (SHORTEST_DOCUMENT if may_cut else 0):
            fillers.setdefault(chunk, {})[row] = length
            room -= length
        elif may_cut:
            passed_over.append((chunk, row, length))
    for chunk, row, length in passed_over:
        if room:
            fillers.setdefault(chunk, {})[row] = min(length, room)
            room -= min(length, room)
    return fillers


def _priorities(seed: int, chunk: Chunk) -> NDArray[np.float64]:
    """Uniform from 0 to the number of bins."""
    return np.random.default_rng([seed, digest([chunk.path.stem])]).random(chunk.rows) * _BINS


def _histogram(screen: Screen, seed: int, block: Sequence[Chunk]) -> Lengths:
    """Eligible sentences and documents in each bin, shaped (2, bins)."""
    lengths = np.concatenate([screen.lengths(chunk, Counter()) for chunk in block])
    bins = np.concatenate([_priorities(seed, chunk) for chunk in block]).astype(np.int64)
    return np.stack([np.bincount(bins, weights, _BINS) for weights in (lengths, lengths > 0)]).astype(np.int64)


def _documents_between(
    screen: Screen, seed: int, low: int, high: int, block: Sequence[Chunk]
) -> list[tuple[float, str, int, int]]:
    found = []
    for chunk in block:
        lengths, priorities = screen.lengths(chunk, Counter()), _priorities(seed, chunk)
        rows = np.flatnonzero((lengths > 0) & (low <= priorities) & (priorities < high)).tolist()
        found += [(float(priorities[row]), chunk.path.name, row, int(lengths[row])) for row in rows]
    return found
