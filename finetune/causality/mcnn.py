"""The paper's baseline, after Kruengkrai et al. (2017): a column of convolutions for each part of the input."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.packing import Packed
from causalbert.core.training.step import Terms
from causalbert.finetune.causality.model import CausalityModel, Opinion, Targets, log_loss
from causalbert.finetune.design import Design
from causalbert.finetune.encoding import PARTS

_WIDTHS = (1, 2, 3)
_FILTERS = 64
_MOST_DROPOUT = 0.5


class MultiColumnCnn(CausalityModel):
    """Of the checkpoint it takes only the word embeddings."""

    # These start from nothing, at a rate that was chosen for fine-tuning BERT.
    rate_multipliers: ClassVar = {"columns": 20.0, "head": 20.0}

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        size = self.config.word_size
        # Five times BERT's, which is the usual half.
        self.dropout = min(_MOST_DROPOUT, 5 * self.config.hidden_dropout_prob)
        self.words = nn.Embedding(self.config.vocab_size, size)
        self.columns = nn.ModuleList(
            nn.ModuleList(nn.Linear(width * size, _FILTERS) for width in _WIDTHS) for _ in PARTS
        )
        self.head = nn.Linear(len(PARTS) * len(_WIDTHS) * _FILTERS, 2)

    def losses(self, batch: Packed, targets: Targets) -> Terms:
        return {"loss": log_loss(self._log_probabilities(batch), targets.labels)}

    def opinion(self, batch: Packed) -> Opinion:
        return Opinion(self._log_probabilities(batch)[:, 1].exp())

    def _log_probabilities(self, batch: Packed) -> Tensor:
        words, parts = self.words(batch["ids"]), batch["parts"]
        # Unit scale, whatever the checkpoint's.
        words = nn.functional.layer_norm(words, words.shape[1:])
        # Windows end with their part. Parts are numbered from 1, and special tokens, which are 0, keep texts apart.
        following, same_part = [], torch.ones_like(parts, dtype=torch.bool)
        for shift in range(max(_WIDTHS)):
            same_part = same_part & (parts.roll(-shift) == parts)
            following.append(words.roll(-shift, 0) * same_part[:, None])
        windows, sequences = torch.cat(following, 1), torch.repeat_interleave(batch["starts"].diff().long())
        pooled = []
        for part, column in enumerate(self.columns, 1):
            tokens = (parts == part).nonzero()[:, 0]
            own = windows[tokens]
            found = torch.cat([filters(own[:, : filters.in_features]) for filters in column], 1)  # type: ignore[attr-defined]
            # The maximum starts at zero, which is the ReLU.
            start = found.new_zeros(batch.size, found.shape[1])
            pooled.append(start.scatter_reduce(0, sequences[tokens, None].expand_as(found), found, "amax"))
        with torch.autocast(words.device.type, enabled=False):
            features = dropout(torch.cat(pooled, 1).to(self.head.weight.dtype), self.dropout * self.training)
            logits: Tensor = self.head(features)
        return logits.float().log_softmax(-1)
