"""Token sequences of different lengths, laid end to end, with whatever a task knows about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Sequences:
    lengths: Integers
    per_token: Mapping[str, NDArray[Any]]
    """Holds `ids`, `segments`, and `read`, which marks the tokens whose output is needed. A first token always is."""
    per_sequence: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    items: Sequences | None = None
    """Where each sequence has several things to judge: its `lengths` count them, and `per_token` describes them."""

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def tokens(self) -> int:
        return int(self.lengths.sum())

    def take(self, rows: Integers) -> Self:
        tokens = ranges(offsets(self.lengths)[rows], self.lengths[rows])
        return type(self)(
            self.lengths[rows],
            {name: values[tokens] for name, values in self.per_token.items()},
            {name: values[rows] for name, values in self.per_sequence.items()},
            None if self.items is None else self.items.take(rows),
        )

    def chunks(self, size: int) -> list[Self]:
        return [self.take(np.arange(start, min(start + size, len(self)))) for start in range(0, len(self), size)]

    def with_per_token(self, **arrays: NDArray[Any]) -> Self:
        return replace(self, per_token={**self.per_token, **arrays})

    def with_per_sequence(self, **arrays: NDArray[Any]) -> Self:
        return replace(self, per_sequence={**self.per_sequence, **arrays})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        assert all(part.items is None for part in parts)
        return cls(
            np.concatenate([part.lengths for part in parts]),
            {name: np.concatenate([part.per_token[name] for part in parts]) for name in parts[0].per_token},
            {name: np.concatenate([part.per_sequence[name] for part in parts]) for name in parts[0].per_sequence},
        )


def offsets(lengths: Integers) -> Integers:
    """Where each run starts, and where the last ends: [3, 2] gives [0, 3, 5]."""
    return np.concatenate(([0], np.cumsum(lengths)))


def ranges(starts: Integers | int, lengths: Integers) -> Integers:
    """Runs of consecutive numbers, end to end: starts [10, 20] and lengths [3, 2] give [10, 11, 12, 20, 21]."""
    bounds = offsets(lengths)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)
