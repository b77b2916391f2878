"""Dropout that is cheap on the CPU."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_INTEGER_OF_SIZE = {2: torch.int16, 4: torch.int32, 8: torch.int64}


def dropout(x: Tensor, probability: float) -> Tensor:
    if probability == 0:
        return x
    if not x.is_cpu or torch.compiler.is_compiling():
        return F.dropout(x, probability)
    return x * _noise(x, probability)


def _noise(x: Tensor, probability: float) -> Tensor:
    """Zero or 1 / (1 - probability), decided by 16 random bits. PyTorch spends a slow draw on every element."""
    # The seed comes from PyTorch, so that its seeding, and its replay when activations are recomputed, still hold.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
    # NumPy has no bfloat16, so it multiplies the scale's bit pattern.
    scale = torch.tensor(1 / (1 - probability), dtype=x.dtype).view(_INTEGER_OF_SIZE[x.element_size()]).numpy()
    return torch.from_numpy((draws >= int(probability * 2**16)) * scale).view(x.dtype).view(x.shape)
