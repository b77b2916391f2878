"""The part that the paper's methods are built from: BERT with role embeddings, under one or more softmax layers."""

import torch
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.stock import encoder_for
from causalbert.finetune.candidates import ROLES


class Reader(nn.Module):
    def __init__(self, config: EncoderConfig, *, heads: int, classes: int, as_offsets: bool = False) -> None:
        """With `as_offsets`, a head is a shared one plus its own offset, which is sound after a few judgments."""
        super().__init__()
        self.encoder, self.classes = encoder_for(config), classes
        self.roles = nn.Embedding(len(ROLES), config.word_size)
        self.head = nn.Linear(config.hidden_size, classes * (1 if as_offsets else heads), bias=False)
        self.offsets = nn.Linear(config.hidden_size, classes * heads, bias=False) if as_offsets else None

    def forward(self, batch: Packed) -> Tensor:
        """W BERT(x), as [candidates, heads, classes] in fp32."""
        hidden = self.encoder(batch, self.roles(batch["roles"]))
        # In bf16, many candidates would tie, which blurs their ranking. These last products cost nothing.
        with torch.autocast(hidden.device.type, enabled=False):
            pooled = self.encoder.pool(hidden.to(self.head.weight.dtype), batch)
            pooled = dropout(pooled, self.encoder.config.hidden_dropout_prob * self.training)
            logits: Tensor = self.head(pooled).unflatten(1, (-1, self.classes))
            if self.offsets:
                logits = logits + self.offsets(pooled).unflatten(1, (-1, self.classes))
        return logits.float()
