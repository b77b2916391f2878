"""Starting weights that already know how common each token is, and that a token's neighbours matter."""

import math

import numpy as np
import torch
from torch import Tensor

from causalbert.core.encoder.model import Layer
from causalbert.pretrain.batches import Batches
from causalbert.pretrain.heads import PretrainingModel

_SLOWEST_WAVE = 10**-2.5
"""In radians a position: a quarter of a turn over BERT's 512."""
_RATE_THAT_WAVES_OUTLAST = 7e-4
"""Above this, AdamW's noise washes the waves out before attention uses them, so they start larger and move slower."""


@torch.no_grad()
def inform(model: PretrainingModel, batches: Batches, learning_rate: float) -> None:
    """Changes a random model in place."""
    positions, excess = model.encoder.embeddings.positions.weight, max(1, learning_rate / _RATE_THAT_WAVES_OUTLAST)
    positions.copy_(_waves(*positions.shape) * positions.std() * excess)
    model.rate_multipliers["encoder.embeddings.positions."] = excess**-2
    # A key that resembles its query attends to similar inputs, which the waves make the nearby ones.
    for layer in model.modules():
        if isinstance(layer, Layer):
            queries, keys, _ = layer.qkv.weight.chunk(3)
            keys.add_(queries).div_(math.sqrt(2))
    shares = _token_shares(batches)
    # Softmax ignores a shift, and near zero bf16 resolves the likely tokens' logits best.
    model.masked_words.bias.copy_(shares.log() - shares @ shares.log())


def _waves(positions: int, width: int) -> Tensor:
    """Sines and cosines with a mean square of 1."""
    angles = torch.outer(torch.arange(positions), _SLOWEST_WAVE ** torch.linspace(0, 1, width // 2))
    return math.sqrt(2) * torch.cat((angles.sin(), angles.cos()), dim=1)


def _token_shares(batches: Batches) -> Tensor:
    counts = np.stack([corpus.token_counts() + 1 for corpus in batches.corpora])
    return torch.from_numpy(np.asarray(batches.shares) @ (counts / counts.sum(1, keepdims=True)))
