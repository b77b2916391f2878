"""The batches of a run: corpora mixed, lengths scheduled, and masks drawn.

Every process makes the whole batch and keeps its share, so nothing here depends on the number of processes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from causalbert.core.encoder.sequences import Sequences
from causalbert.pretrain.masking import Masking
from causalbert.pretrain.streams import Corpus, Cursor, Draw, Stream

_HELD_OUT_MASK_RATE = 0.15


@dataclass(frozen=True, kw_only=True)
class Lengths:
    short: int
    long: int
    short_fraction: float

    def at(self, step: int, steps: int) -> int:
        return self.short if step <= round(steps * self.short_fraction) else self.long

    @property
    def shares(self) -> dict[int, float]:
        """Each length that is trained at, and its share of the steps."""
        if self.short == self.long:
            return {self.long: 1.0}
        shares = {self.short: self.short_fraction, self.long: 1 - self.short_fraction}
        return {length: share for length, share in shares.items() if share}


@dataclass(frozen=True, kw_only=True)
class Batches:
    corpora: Sequence[Corpus]
    shares: Sequence[float]
    size: int
    lengths: Lengths
    masking: Masking
    seed: tuple[int, ...]

    def after(self, done: int, saved: Any, *, steps: int) -> Iterator[tuple[Sequences, Any]]:
        """The batches after step `done`, each with what must be `saved` to go on after it."""
        cursors = [Cursor(*cursor) for cursor in saved] if saved else [Cursor()] * len(self.corpora)
        streams = self._streams(self.lengths.at(max(1, done), steps), cursors)
        for step in range(done + 1, steps + 1):
            if (length := self.lengths.at(step, steps)) != streams[0].length:
                # Another length cuts the block into other pairs, so it starts afresh.
                streams = self._streams(length, [stream.cursor._replace(used=0) for stream in streams])
            yield self._draw(streams, step), [stream.cursor for stream in streams]

    def at_length(self, length: int) -> Iterator[Sequences]:
        """Endless batches of one length, for timing."""
        streams = self._streams(length, [Cursor()] * len(self.corpora))
        return (self._draw(streams, step) for step in count(1))

    def held_out(self, most: int) -> list[Sequences]:
        """Fixed pairs and masks, whatever the run's seed and mask rate. The weights sum to 1 over all the batches."""
        length = min(self.lengths.shares)
        parts = [
            corpus.held_out_sequences(length, max(1, round(most * share)))
            for corpus, share in zip(self.corpora, self.shares, strict=True)
        ]
        masking = Masking(self.masking.tokenizer, _HELD_OUT_MASK_RATE)
        return masking.apply(Sequences.concatenate(parts), np.random.default_rng(Draw.HELD_OUT)).chunks(self.size)

    def _streams(self, length: int, cursors: Sequence[Cursor]) -> list[Stream]:
        return [
            Stream(corpus, (*self.seed, number), length, cursor)
            for number, (corpus, cursor) in enumerate(zip(self.corpora, cursors, strict=True))
        ]

    def _draw(self, streams: Sequence[Stream], step: int) -> Sequences:
        random = np.random.default_rng([*self.seed, len(streams), Draw.BATCH, step])
        counts = random.multinomial(self.size, self.shares)
        parts = [stream.take(int(wanted)) for stream, wanted in zip(streams, counts, strict=True)]
        return self.masking.apply(Sequences.concatenate(parts), random)
