"""Packs sequences into the one row of tokens that the encoder reads."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from causalbert.core.encoder.sequences import Integers, Sequences, offsets, ranges

_ATTENTION_TILE = 128


@dataclass(frozen=True)
class Packed:
    """The real sequences come first. A few filler sequences, zero in every per-token array, round the row up.

    Beside a `Sequences`' own arrays it holds `positions` [tokens], `starts` [sequences + 1], `reads` [reads], which
    are the tokens to compute the last layer for, and `read_starts` [sequences + 1]. Items are rounded up
    with zeros too, and `owners` [items] has each one's sequence.
    """

    tensors: dict[str, Tensor]
    size: int
    """The number of real sequences."""
    longest: int
    """No sequence is longer than this."""

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    @property
    def first_reads(self) -> Tensor:
        """Where each real sequence's first token stands among the reads."""
        return self["read_starts"][: self.size].long()

    @property
    def shape(self) -> Hashable:
        return self.size, self.longest, tuple(tensor.shape for tensor in self.tensors.values())

    def to(self, device: torch.device) -> Self:
        if device.type == "cpu":
            return self
        # From pinned memory the copy queues up behind the GPU's work, and the host goes on to the next batch.
        moved = {name: tensor.pin_memory().to(device, non_blocking=True) for name, tensor in self.tensors.items()}
        return replace(self, tensors=moved)


def pack(sequences: Sequences) -> Packed:
    """Token and read counts are rounded up, so that CUDA graphs and the CPU's matrix kernels see few shapes."""
    starts = offsets(sequences.lengths)
    tokens, reads = sequences.tokens, np.flatnonzero(sequences.per_token["read"])
    granule = max(32, 1 << max(0, tokens.bit_length() - 6))  # at most 1/32 of a large row

    # Flash attention leaves rows outside any sequence unwritten, so the spare rows must be sequences too.
    fillers = granule // _ATTENTION_TILE + 1
    filler_lengths = _spare(tokens, granule, fillers)
    filler_reads = _spare(len(reads), max(32, granule // 4), fillers)
    lengths = np.concatenate((sequences.lengths, filler_lengths))
    filler_starts = tokens + offsets(filler_lengths)[:-1]
    spare = int(filler_lengths.sum())

    arrays = {
        **_with_zeros(sequences.per_token, spare),
        **sequences.per_sequence,
        "positions": np.concatenate((ranges(0, sequences.lengths), np.zeros(spare, np.int64))),
        "starts": offsets(lengths).astype(np.int32),
        "reads": np.concatenate((reads, np.repeat(filler_starts, filler_reads))),
        "read_starts": offsets(np.concatenate((np.diff(reads.searchsorted(starts)), filler_reads))).astype(np.int32),
    }
    if items := sequences.items:
        owners = np.repeat(np.arange(len(items)), items.lengths)
        arrays |= _with_zeros({**items.per_token, "owners": owners}, -items.tokens % 32)
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return Packed(tensors, len(sequences), _round_up(int(lengths.max()), _ATTENTION_TILE))


def _with_zeros(arrays: Mapping[str, NDArray[Any]], spare: int) -> dict[str, NDArray[Any]]:
    return {name: np.concatenate((one, np.zeros((spare, *one.shape[1:]), one.dtype))) for name, one in arrays.items()}


def _spare(used: int, granule: int, fillers: int) -> Integers:
    """Even shares, each at least 1, of what brings `used` up to a multiple of `granule`."""
    spare = _round_up(used + fillers, granule) - used
    return (spare + np.arange(fillers)) // fillers


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
