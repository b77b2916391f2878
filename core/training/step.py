"""What the loop asks of a back end, and how a batch is shared out among processes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
from torch import Tensor, nn

from causalbert.core.encoder.packing import Packed, pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.weights import Weights

Terms = dict[str, Tensor]
"""What a model's `forward(Packed)` returns: `loss` and other scalars, each a sum over its sequences.

The data carries weights that divide by the whole batch's counts, so the terms of all parts add up to the batch's
means however it is split.
"""


@dataclass(frozen=True)
class Part:
    """What one process computes in one pass."""

    batch: Packed
    counts: bool = True
    """False for a stand-in, which keeps a process with no sequence of its own in step with the others."""


@dataclass(frozen=True)
class State:
    """All that a back end holds, whole and in fp32, so that any other back end can go on from it."""

    weights: Weights
    moments: Weights = field(default_factory=dict)
    """By `{moment}/{weight's name}`. Those that are absent are zero."""
    updates: int = 0
    """Adam's count for its bias correction, which leaves out skipped steps."""
    loss_scale: float | None = None
    steps_at_loss_scale: int = 0

    @classmethod
    def of(cls, model: nn.Module) -> Self:
        return cls({name: parameter.detach().clone() for name, parameter in model.named_parameters()})


class Step(Protocol):
    def train(self, parts: Sequence[Part], learning_rate: float) -> Terms:
        """One update. Returns this process's share of each term, and `grad_norm`, that of the whole gradient.

        Where `grad_norm` is not finite, the weights and moments are left as they were.
        """

    def infer(self, batch: Packed) -> Terms: ...

    def state(self) -> State:
        """Valid until the next update, and on the first process only."""

    def restore(self, state: State) -> None: ...

    def close(self) -> None:
        """Lets go of what garbage collection would not free."""


def share(sequences: Sequences, rank: int, processes: int, passes: int) -> list[Part]:
    """One process's parts of a batch. Every sequence is in exactly one part, and parts hold about as many tokens."""
    if processes * passes == 1:
        return [Part(pack(sequences))]
    by_length = np.argsort(-sequences.lengths, kind="stable")
    dealt = (by_length[number * processes + rank :: processes * passes] for number in range(passes))
    return [Part(pack(sequences.take(rows if len(rows) else by_length[-1:])), counts=len(rows) > 0) for rows in dealt]


def add_terms(total: Terms, terms: Terms, part: Part) -> Terms:
    return {name: total.get(name, 0) + value.detach().float() * part.counts for name, value in terms.items()}
