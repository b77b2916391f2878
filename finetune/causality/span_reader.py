"""Scores a candidate from the encoder's states at its spans. The encoder itself is never told where they are."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.stock import encoder_for

_FEATURES = 5
_DISTANCES = 16
_DISTANCE_GAIN, _RIVALS_GAIN = 5.0, 30.0
"""These let a single input be heard beside the sum over thousands of others."""
_RARE = 2.0
"""Taken off a logit, so that training starts from "mostly no"."""


@dataclass(frozen=True)
class Reading:
    logits: Tensor
    """[candidates]"""
    mention_logits: Tensor
    """[tokens]: that some candidate's span starts here."""
    text: Tensor
    """[candidates, 2]: the tokens between its [CLS] and its first separator."""
    has_spans: Tensor
    """[candidates]"""

    def mention_loss(self, mentions: Tensor) -> Tensor:
        """From [tokens], the mean over each candidate's text."""
        losses = F.binary_cross_entropy_with_logits(self.mention_logits, mentions.float(), reduction="none")
        return _Sums(losses[:, None]).mean(self.text)[:, 0] * self.has_spans


class SpanReader(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.encoder = encoder_for(config)
        del self.encoder.pooler
        self.layer_logits = nn.Parameter(torch.zeros(config.num_hidden_layers))
        self.features, self.distances = nn.Linear(_FEATURES * size, size), nn.Embedding(2 * _DISTANCES, size)
        self.mentions, self.rivals, self.head = nn.Linear(size, 1), nn.Linear(1, size), nn.Linear(size, 1)

    def forward(self, batch: Packed) -> Reading:
        """Every real token must be read."""
        hidden, starts = self._mixed_states(batch), batch["starts"][batch["owners"]].long()
        bounds = batch["bounds"] + starts[:, None, None]
        text = torch.stack((starts, starts + batch["windows"][:, 2]), 1) + 1
        has_spans = bounds[:, 1, 1] > bounds[:, 1, 0]
        # Without spans, the text stands for both predicates.
        bounds[:, 1::2] = torch.where(has_spans[:, None, None], bounds[:, 1::2], text[:, None])
        cause, effect = bounds[:, 1], bounds[:, 3]
        first_end = torch.minimum(cause[:, 1], effect[:, 1])
        between = torch.stack((first_end, torch.maximum(cause[:, 0], effect[:, 0]).maximum(first_end)), 1)

        states, probability = _Sums(hidden), self.encoder.config.hidden_dropout_prob * self.training
        causes, effects = states.mean(bounds[:, 0], cause), states.mean(bounds[:, 2], effect)
        features = torch.cat((causes, effects, causes * effects, states.mean(between), states.mean(text)), 1)
        mixed = self.features(dropout(features.to(self.head.weight.dtype), probability))
        distance = (2 * torch.log2(1 + between.diff()[:, 0])).long().clamp(max=_DISTANCES - 1)
        mixed = mixed + _DISTANCE_GAIN * self.distances(distance + _DISTANCES * (cause[:, 0] < effect[:, 0]))
        # In bf16, many candidates would tie, which blurs their ranking. These last products cost nothing.
        with torch.autocast(hidden.device.type, enabled=False):
            dtype = self.head.weight.dtype
            mention_logits = self.mentions(hidden.to(dtype)).float() - _RARE
            # People pick a text's few best pairs, so a pair has better odds where the text mentions little else.
            mentions = mention_logits.sigmoid()
            others = _Sums(mentions).sum(text) - mentions[cause[:, 0]] - mentions[effect[:, 0]]
            mixed = mixed.to(dtype) + _RIVALS_GAIN * self.rivals((others.clamp(min=0) + 0.3).log().to(dtype))
            logits = self.head(dropout(F.gelu(mixed), probability)).float() - _RARE / 2
        return Reading(logits[:, 0], mention_logits[:, 0], text, has_spans)

    def _mixed_states(self, batch: Packed) -> Tensor:
        """[tokens, hidden]. Lower layers know more about single words than the last, which pre-training has bent."""
        tokens = len(batch["ids"])
        mixed = torch.zeros((), device=self.layer_logits.device)
        for weight, states in zip(self.layer_logits.softmax(0), self.encoder.states(batch), strict=True):
            # The last layer has another number of fillers.
            mixed = mixed + weight * F.pad(states, (0, 0, 0, tokens - len(states))).float()
        return F.layer_norm(mixed, mixed.shape[1:])


class _Sums:
    """Of [tokens, size] over runs of tokens. In fp64, so that a result does not depend on what is packed before it."""

    def __init__(self, values: Tensor) -> None:
        self.running = F.pad(values.double().cumsum(0), (0, 0, 1, 0))

    def sum(self, runs: Tensor) -> Tensor:
        return (self.running.index_select(0, runs[:, 1]) - self.running.index_select(0, runs[:, 0])).float()

    def mean(self, *runs: Tensor) -> Tensor:
        """Over the tokens of all these runs together. Zero where there are none."""
        tokens = torch.stack([one.diff() for one in runs]).sum(0)
        return torch.stack([self.sum(one) for one in runs]).sum(0) / tokens.clamp(min=1)
