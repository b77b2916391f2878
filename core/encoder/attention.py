"""Attention over a packed row, in which each query sees the keys of its own sequence only."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.sequences import Integers, offsets, ranges

_GROUP_WIDTH = 32


class Attention(Protocol):
    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, dropout_probability: float) -> Tensor:
        """All four tensors are [rows, heads, head size]. Queries may be fewer than keys."""


def has_flash_attention(device: torch.device, dtype: torch.dtype, head_size: int) -> bool:
    return (
        device.type == "cuda"
        and dtype != torch.float32
        and head_size % 8 == 0
        and head_size <= 128
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


@dataclass(frozen=True)
class FlashAttention:
    """PyTorch's own variable-length kernel. Its public wrapper has no dropout, so the operator is called."""

    query_starts: Tensor
    key_starts: Tensor
    longest: int

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, dropout_probability: float) -> Tensor:
        bounds = (self.query_starts, self.key_starts, self.longest, self.longest)
        is_causal = return_debug_mask = False
        attended: Tensor = torch.ops.aten._flash_attention_forward(
            queries, keys, values, *bounds, dropout_probability, is_causal, return_debug_mask
        )[0]
        return attended


class GroupedAttention:
    """For any device: sequences of about the same length attend as one small padded batch."""

    def __init__(self, query_starts: Tensor, key_starts: Tensor, heads: int) -> None:
        query_lengths, key_lengths = (
            np.diff(starts.cpu().numpy()).astype(np.int64) for starts in (query_starts, key_starts)
        )
        classes = (key_lengths - 1) // _GROUP_WIDTH
        groups = [np.flatnonzero(classes == one) for one in np.unique(classes)]
        self.queries = _Layout(query_lengths, groups, heads, key_starts.device)
        self.keys = _Layout(key_lengths, groups, heads, key_starts.device)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, dropout_probability: float) -> Tensor:
        groups = zip(
            self.queries.pad(queries), self.keys.pad(keys), self.keys.pad(values), self.keys.biases, strict=True
        )
        return self.queries.unpad([_attend(q, k, v, bias.to(q.dtype), dropout_probability) for q, k, v, bias in groups])


def _attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, dropout_probability: float) -> Tensor:
    if queries.is_cuda:
        return F.scaled_dot_product_attention(queries[None], keys[None], values[None], bias, dropout_probability)[0]
    # With dropout, the CPU's stock attention falls back to fp32 and to PyTorch's slow random masks.
    scores = torch.baddbmm(bias, queries, keys.mT, alpha=queries.shape[-1] ** -0.5)
    return dropout(scores.softmax(-1), dropout_probability) @ values


class _Layout:
    """Moves [rows, heads, size] to one [sequences * heads, width, size] block for each group, and back."""

    def __init__(self, lengths: Integers, groups: list[Integers], heads: int, device: torch.device) -> None:
        self.heads = heads
        self.shapes: list[tuple[int, int]] = []
        self.biases: list[Tensor] = []
        first_slot, widths, used = np.empty_like(lengths), np.empty_like(lengths), 0
        for group in groups:
            longest = int(lengths[group].max())
            width = longest if longest < 8 else -(-longest // 8) * 8
            first_slot[group], widths[group] = used + np.arange(len(group)) * heads * width, width
            used += len(group) * heads * width
            self.shapes.append((len(group) * heads, width))
            is_padding = np.arange(width) >= np.repeat(lengths[group], heads)[:, None, None]
            self.biases.append(torch.from_numpy(np.where(is_padding, np.float32("-inf"), 0)).to(device))
        slots = (ranges(first_slot, lengths)[:, None] + np.repeat(widths, lengths)[:, None] * np.arange(heads)).ravel()
        sources = np.full(used, -1)
        sources[slots] = np.arange(offsets(lengths)[-1] * heads)
        self.slots = torch.from_numpy(slots).to(device)
        self.sources = torch.from_numpy(sources.clip(min=0)).to(device)
        self.padding = torch.from_numpy(np.flatnonzero(sources < 0)).to(device)

    def pad(self, rows: Tensor) -> list[Tensor]:
        padded = _move(rows.flatten(0, 1), self, True)
        blocks = padded.split([count * width for count, width in self.shapes])
        return [block.unflatten(0, shape) for block, shape in zip(blocks, self.shapes, strict=True)]

    def unpad(self, blocks: list[Tensor]) -> Tensor:
        rows = _move(torch.cat([block.flatten(0, 1) for block in blocks]), self, False)
        return rows.view(-1, self.heads, rows.shape[-1])

    def move(self, x: Tensor, to_padded: bool) -> Tensor:
        if to_padded:
            return x.index_select(0, self.sources).index_fill_(0, self.padding, 0)
        return x.index_select(0, self.slots)


class _Move(torch.autograd.Function):
    """The gradient of a move is the opposite move, which is much faster than autograd's general scatter."""

    @staticmethod
    def forward(context: Any, x: Tensor, layout: _Layout, to_padded: bool) -> Tensor:
        context.layout, context.to_padded = layout, to_padded
        return layout.move(x, to_padded)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.layout.move(gradient, not context.to_padded), None, None


_move: Callable[[Tensor, _Layout, bool], Tensor] = _Move.apply
