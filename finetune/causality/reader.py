"""The part that every causality method is built from: BERT with role embeddings, and one softmax layer's logits."""

import torch
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.model import Encoder
from causalbert.core.encoder.packing import Packed
from causalbert.finetune.candidates import ROLES


class Reader(nn.Module):
    def __init__(self, config: EncoderConfig, outputs: int) -> None:
        super().__init__()
        self.encoder = Encoder(config)
        self.roles = nn.Embedding(len(ROLES), config.hidden_size)
        self.head = nn.Linear(config.hidden_size, outputs, bias=False)

    def forward(self, batch: Packed) -> Tensor:
        """W BERT(x), as [candidates, outputs] in fp32."""
        hidden = self.encoder(batch, self.roles(batch["roles"]))
        # In bf16, many candidates would tie, which blurs their ranking. These last products cost nothing.
        with torch.autocast(hidden.device.type, enabled=False):
            pooled = self.encoder.pool(hidden.to(self.head.weight.dtype), batch)
            logits: Tensor = self.head(dropout(pooled, self.encoder.config.hidden_dropout_prob * self.training))
        return logits.float()
