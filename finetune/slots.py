"""Lets one sequence stand for several candidates, where the encoder reads a text without its spans."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causalbert.core.encoder.sequences import Integers, Sequences, offsets

_MOST_SLOTS = 32


@dataclass(frozen=True)
class Slots:
    sequences: Sequences
    """Its per-sequence arrays are [sequences, slots, ...]. `members` says which candidate fills a slot, or is -1."""

    @classmethod
    def of(cls, candidates: Sequences, *, shared: bool) -> Self:
        members = _by_tokens(candidates) if shared else np.arange(len(candidates))[:, None]
        sequences = candidates.take(members[:, 0])
        if shared:
            sequences = replace(sequences, per_token={**sequences.per_token, "read": np.ones(sequences.tokens, bool)})
        # An empty slot repeats the first, so that whatever is computed for it is valid.
        filled = np.where(members < 0, members[:, :1], members)
        spread = {name: values[filled] for name, values in candidates.per_sequence.items()}
        return cls(sequences.with_per_sequence(**spread, members=members))

    def for_training(self) -> Sequences:
        """With `weights`, and with `mentions`, the tokens at which a span of any candidate of the text starts."""
        sequences = self.sequences
        is_filled, bounds = sequences.per_sequence["members"] >= 0, sequences.per_sequence["bounds"]
        mentions, starts = np.zeros(sequences.tokens, bool), offsets(sequences.lengths)
        for rows in _alike(sequences):
            spans = bounds[rows].reshape(-1, 2)
            mentions[starts[rows, None] + spans[spans[:, 1] > spans[:, 0], 0]] = True
        # A text with many candidates is still one text, and must not drown the others.
        weights = is_filled / np.sqrt(is_filled.sum(1, keepdims=True))
        return replace(sequences, per_token={**sequences.per_token, "mentions": mentions}).with_per_sequence(
            weights=weights
        )


def _alike(sequences: Sequences) -> list[list[int]]:
    ids, starts = sequences.per_token["ids"], offsets(sequences.lengths)
    alike: dict[bytes, list[int]] = defaultdict(list)
    for number in range(len(sequences)):
        alike[ids[starts[number] : starts[number + 1]].tobytes()].append(number)
    return list(alike.values())


def _by_tokens(candidates: Sequences) -> Integers:
    rows = [same[at : at + _MOST_SLOTS] for same in _alike(candidates) for at in range(0, len(same), _MOST_SLOTS)]
    members = np.full((len(rows), max(map(len, rows), default=1)), -1)
    for slots, row in zip(members, rows, strict=True):
        slots[: len(row)] = row
    return members
