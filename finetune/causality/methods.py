"""The classifiers of Kadowaki et al. (2019). A method is one class and one row of `METHODS`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.packing import Packed
from causalbert.core.errors import InputError
from causalbert.core.training.step import Terms
from causalbert.finetune.causality.reader import Reader
from causalbert.finetune.labels import Labelled


@dataclass(frozen=True)
class Opinion:
    probability: Tensor
    """[candidates]: that the final label is 1."""
    by_annotator: dict[str, Tensor] = field(default_factory=dict)
    """Each [candidates, annotators]."""


class Method(nn.Module, ABC):
    """Trains on batches with `labels`, `judgments` [candidates, annotators] and `weights`."""

    @staticmethod
    def annotators(train: Sequence[Labelled]) -> list[str]:
        """Whose judgments the method learns. Refuses data that it cannot serve."""
        return []

    def __init__(self, config: EncoderConfig, loss_weights: Sequence[float]) -> None:
        super().__init__()

    @abstractmethod
    def losses(self, batch: Packed) -> Terms:
        """For each candidate."""

    @abstractmethod
    def opinion(self, batch: Packed) -> Opinion: ...

    def forward(self, batch: Packed) -> Terms:
        return {name: (losses * batch["weights"]).sum() for name, losses in self.losses(batch).items()}


class Vanilla(Method):
    """VanillaBERT: one softmax layer, trained on the final label."""

    def __init__(self, config: EncoderConfig, loss_weights: Sequence[float]) -> None:
        super().__init__(config, loss_weights)
        self.labels = Reader(config, outputs=2)

    def losses(self, batch: Packed) -> Terms:
        return {"loss": F.cross_entropy(self.labels(batch), batch["labels"], reduction="none")}

    def opinion(self, batch: Packed) -> Opinion:
        return Opinion(self.labels(batch).softmax(-1)[:, 1])


class RelativeUnreliability(Method):
    """ProposedRU: one BERT mimics each of three annotators, and another says who is likely to be outvoted."""

    @staticmethod
    def annotators(train: Sequence[Labelled]) -> list[str]:
        names = sorted({name for example in train for name in example.judgments})
        needs = "The method ru needs the same three annotators' judgments on every training candidate"
        if len(names) != 3:
            raise InputError(
                f"{needs}, and the data names {len(names)} annotators. Use vanilla, which needs only labels."
            )
        for example in train:
            if missing := [name for name in names if name not in example.judgments]:
                raise example.candidate.row.error(
                    f"{missing[0]} has not judged it. {needs}. Use vanilla, or fill the gaps."
                )
        return names

    def __init__(self, config: EncoderConfig, loss_weights: Sequence[float]) -> None:
        super().__init__(config, loss_weights)
        self.labels = Reader(config, outputs=3 * 2)
        self.unreliability = Reader(config, outputs=3)
        self.loss_weights = loss_weights

    def losses(self, batch: Packed) -> Terms:
        votes = WeightedVote.of(self.labels(batch), self.unreliability(batch))
        return votes.losses(batch["labels"], batch["judgments"], self.loss_weights)

    def opinion(self, batch: Packed) -> Opinion:
        votes = WeightedVote.of(self.labels(batch), self.unreliability(batch))
        by_annotator = {"probability": votes.judgments[..., 1].exp(), "weight": votes.weights.exp()}
        return Opinion(votes.majority[:, 1].exp(), by_annotator)


@dataclass(frozen=True)
class WeightedVote:
    """Equations 1 to 8 of the paper. Every field holds logarithms."""

    majority: Tensor
    """[candidates, 2]"""
    judgments: Tensor
    """[candidates, 3, 2]"""
    unreliability: Tensor
    """[candidates, 3]"""
    weights: Tensor
    """[candidates, 3]"""

    @staticmethod
    def of(label_logits: Tensor, unreliability_logits: Tensor) -> "WeightedVote":
        judgments = label_logits.unflatten(1, (3, 2)).log_softmax(-1)  # (2)
        unreliability = unreliability_logits.log_softmax(-1)  # (3)
        weights = (1 - unreliability.exp()).log_softmax(-1)  # (4)
        majority = (weights[..., None] + judgments).logsumexp(1)  # (1)
        return WeightedVote(majority, judgments, unreliability, weights)

    def losses(self, labels: Tensor, judgments: Tensor, loss_weights: Sequence[float]) -> Terms:
        alpha, beta, gamma = loss_weights
        majority = -self.majority.gather(1, labels[:, None])[:, 0]  # (6)
        annotators = -self.judgments.gather(2, judgments[..., None]).sum((1, 2))  # (7)
        is_outvoted = judgments != (judgments.sum(1, keepdim=True) >= 2)  # nobody is, where all three agree
        unreliability = -torch.where(is_outvoted, self.unreliability, 0).sum(1)  # (8)
        return {
            "loss": alpha * majority + beta * annotators + gamma * unreliability,  # (5)
            "majority_loss": majority,
            "annotator_loss": annotators,
            "unreliability_loss": unreliability,
        }


METHODS: dict[str, type[Method]] = {"vanilla": Vanilla, "ru": RelativeUnreliability}
