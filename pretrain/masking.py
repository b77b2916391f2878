"""Chooses the tokens to predict and hides them, as Google's BERT recipe does, for a whole batch at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from causalbert.core.encoder.sequences import Integers, Sequences, offsets, ranges
from causalbert.tokenizer.loading import Tokenizer


@dataclass(frozen=True)
class Masking:
    tokenizer: Tokenizer
    rate: float

    def apply(self, sequences: Sequences, random: Generator) -> Sequences:
        """Takes `ids`, `segments`, `is_text` and `starts_word`, and gives what `PretrainingModel` reads."""
        labels = sequences.per_token["ids"]
        chosen = self._choose(sequences, random)
        ids, fate = labels.copy(), random.random(len(chosen))
        ids[chosen[fate < 0.8]] = self.tokenizer.mask_id
        ids[chosen[fate >= 0.9]] = random.choice(self._ordinary_ids, np.count_nonzero(fate >= 0.9))

        weights = np.zeros(len(ids), np.float32)
        weights[chosen] = 1 / max(1, len(chosen))
        read = weights > 0
        read[offsets(sequences.lengths)[:-1]] = True
        per_token = {"ids": ids, "segments": sequences.per_token["segments"], "read": read}
        per_sequence = {**sequences.per_sequence, "weights": np.full(len(sequences), 1 / len(sequences), np.float32)}
        return Sequences(sequences.lengths, per_token | {"labels": labels, "label_weights": weights}, per_sequence)

    @cached_property
    def _ordinary_ids(self) -> Integers:
        return np.setdiff1d(np.arange(self.tokenizer.size), list(self.tokenizer.special_ids))

    def _choose(self, sequences: Sequences, random: Generator) -> Integers:
        """Each sequence has a count of masks. It takes words in random order, passing over those that don't fit."""
        starts, sizes = _words(sequences.per_token["is_text"], sequences.per_token["starts_word"])
        owners = np.repeat(np.arange(len(sequences)), sequences.lengths)[starts]
        left = np.maximum(1, np.round(sequences.lengths * self.rate)).astype(np.int64)
        queue = np.argsort(owners + random.random(len(owners)) / 2)
        taken = [queue[:0]]
        while len(queue := queue[sizes[queue] <= left[owners[queue]]]):
            queued = np.bincount(owners[queue], sizes[queue], len(sequences)).astype(np.int64)
            fits = np.cumsum(sizes[queue]) - offsets(queued)[owners[queue]] <= left[owners[queue]]
            taken.append(queue[fits])
            left -= np.bincount(owners[taken[-1]], sizes[taken[-1]], len(sequences)).astype(np.int64)
            queue = queue[~fits]
        words = np.concatenate(taken)
        return ranges(starts[words], sizes[words])


def _words(is_text: NDArray[np.bool_], starts_word: NDArray[np.bool_]) -> tuple[Integers, Integers]:
    """Each word's first token and its number of tokens. A segment that was cut mid-word starts with a word too."""
    begins = starts_word | ~is_text
    begins[1:] |= ~is_text[:-1]
    bounds = np.append(np.flatnonzero(begins), len(begins))
    is_word = is_text[bounds[:-1]]
    return bounds[:-1][is_word], np.diff(bounds)[is_word]
