"""The encoder with BERT's two pre-training heads."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.model import Encoder, Region
from causalbert.core.encoder.packing import Packed
from causalbert.core.training.step import Terms

_ALIGNED_WORDS = 64
"""A GPU's matrix products are slow where a side is not a multiple of 8, as BERT's 30,522 words are not."""


class MaskedWordHead(Region):
    def __init__(self, config: EncoderConfig, words: nn.Embedding) -> None:
        super().__init__()
        # In a tuple, so that it stays the encoder's alone. ZeRO-3 gathers it when `forward` asks for its weight.
        self.tied = (words,)
        self.dense = nn.Linear(config.hidden_size, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, hidden: Tensor, labels: Tensor, weights: Tensor) -> Terms:
        words: Tensor = self.tied[0].weight
        spare = -len(words) % _ALIGNED_WORDS
        words, bias = F.pad(words.to(hidden.dtype), (0, 0, 0, spare)), F.pad(self.bias, (0, spare), value=-1e4)
        logits = F.linear(self.norm(F.gelu(self.dense(hidden))), words, bias)
        return _terms("mlm", logits, labels, weights, with_accuracy=not self.training)


class PretrainingModel(nn.Module):
    def __init__(self, config: EncoderConfig, *, next_sentence: bool) -> None:
        super().__init__()
        self.encoder = Encoder(config)
        self.masked_words = MaskedWordHead(config, self.encoder.embeddings.words)
        self.next_sentence = nn.Linear(config.hidden_size, 2)
        # Without NSP these stay exactly as they came, where weight decay would wear them down.
        for module in (self.encoder.pooler, self.next_sentence):
            module.requires_grad_(next_sentence)
        self.predicts_next_sentence = next_sentence
        self.rate_multipliers: dict[str, float] = {}

    def forward(self, batch: Packed) -> Terms:
        hidden, reads = self.encoder(batch), batch["reads"]
        terms: Terms = self.masked_words(hidden, batch["labels"][reads], batch["label_weights"][reads])
        if not self.predicts_next_sentence:
            return {"loss": terms["mlm_loss"], **terms}
        logits = self.next_sentence(self.encoder.pool(hidden, batch))
        terms |= _terms("nsp", logits, batch["is_random"], batch["weights"], with_accuracy=not self.training)
        return {"loss": terms["mlm_loss"] + terms["nsp_loss"], **terms}


def _terms(task: str, logits: Tensor, labels: Tensor, weights: Tensor, *, with_accuracy: bool) -> Terms:
    terms = {f"{task}_loss": (F.cross_entropy(logits.float(), labels, reduction="none") * weights).sum()}
    if with_accuracy:
        terms[f"{task}_accuracy"] = ((logits.argmax(-1) == labels) * weights).sum()
    return terms
