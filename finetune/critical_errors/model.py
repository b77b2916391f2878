"""MonoTransQuest: a classification head on the [CLS] state, to which entity counts may be appended."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.stock import encoder_for
from causalbert.core.encoder.weights import Weights, build
from causalbert.core.training.step import Terms


class SequenceClassifier(nn.Module):
    def __init__(self, config: EncoderConfig, classes: int, counts: int) -> None:
        super().__init__()
        self.encoder = encoder_for(config)
        # The columns that the dense layer would gain from appending the counts. Its other columns stay as they are.
        self.counts = nn.Linear(counts, config.hidden_size, bias=False) if counts else None
        self.head = nn.Linear(config.hidden_size, classes)

    def logits(self, batch: Packed) -> Tensor:
        """[sequences, classes] in fp32."""
        first = self.encoder(batch).index_select(0, batch.first_reads)
        rate, dtype = self.encoder.config.hidden_dropout_prob * self.training, self.head.weight.dtype
        # In bf16, many segments would tie, and a threshold could not part them.
        with torch.autocast(first.device.type, enabled=False):
            dense = self.encoder.pooler(dropout(first.to(dtype), rate))
            if self.counts:
                dense = dense + self.counts(batch["counts"].to(dtype))
            logits: Tensor = self.head(dropout(torch.tanh(dense), rate))
        return logits.float()

    def log_odds(self, batch: Packed) -> Tensor:
        """Of ERR, [sequences]."""
        return self.logits(batch).diff()[:, 0]

    def forward(self, batch: Packed) -> Terms:
        losses = F.binary_cross_entropy_with_logits(self.log_odds(batch), batch["targets"], reduction="none")
        return {"loss": (losses * batch["weights"]).sum()}


def classifier_of(
    config: EncoderConfig, weights: Weights, *, classes: int = 2, counts: int = 0, seed: int = 0
) -> SequenceClassifier:
    """What `weights` lacks starts random."""
    return build(lambda: SequenceClassifier(config, classes, counts), weights.get, config.initializer_range, seed)
