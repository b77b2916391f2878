"""One BERT mimics each annotator, and another says whose vote to trust less: ProposedRU, and ours for any number."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from causalbert.core.encoder.packing import Packed
from causalbert.core.training.step import Terms
from causalbert.finetune.causality.model import CausalityModel, Loads, Opinion, Targets, log_loss
from causalbert.finetune.causality.reader import Reader
from causalbert.finetune.design import Design

_PAPERS_ANNOTATORS = 3


@dataclass(frozen=True)
class WeightedVote:
    """Equations 1 and 4. Every field holds logarithms."""

    majority: Tensor
    """[candidates, 2]"""
    judgments: Tensor
    """[candidates, annotators, 2]"""
    unreliability: Tensor
    """[candidates, annotators]"""
    weights: Tensor
    """[candidates, annotators]"""

    @classmethod
    def of(cls, judgments: Tensor, unreliability: Tensor, log_presence: Tensor | float = 0) -> Self:
        weights = (1 - unreliability.exp() + log_presence).log_softmax(-1)  # (4)
        majority = (weights[..., None] + judgments).logsumexp(1)  # (1)
        return cls(majority, judgments, unreliability, weights)

    def opinion(self) -> Opinion:
        yes = self.judgments[..., 1].exp()
        return Opinion(self.majority[:, 1].exp(), yes, self.weights.exp(), self.unreliability.exp())


def _combined(loss_weights: list[float] | None, majority: Tensor, annotators: Tensor, unreliability: Tensor) -> Terms:
    assert loss_weights
    alpha, beta, gamma = loss_weights
    return {
        "loss": alpha * majority + beta * annotators + gamma * unreliability,  # (5)
        "majority_loss": majority,
        "annotator_loss": annotators,
        "unreliability_loss": unreliability,
    }


class RelativeUnreliability(CausalityModel):
    """Equations 1 to 8 of the paper, for three annotators."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.labels = Reader(design.encoder, heads=_PAPERS_ANNOTATORS, classes=2)
        self.unreliability = Reader(design.encoder, heads=1, classes=_PAPERS_ANNOTATORS)
        self.loss_weights = design.loss_weights

    def losses(self, batch: Packed, targets: Targets) -> Terms:
        vote, judgments = self._vote(batch), targets.judgments
        majority = log_loss(vote.majority, targets.labels)  # (6)
        annotators = log_loss(vote.judgments, judgments).sum(1)  # (7)
        is_outvoted = judgments != (judgments.sum(1, keepdim=True) >= 2)  # nobody is, where all three agree
        unreliability = -torch.where(is_outvoted, vote.unreliability, 0).sum(1)  # (8)
        return _combined(self.loss_weights, majority, annotators, unreliability)

    def opinion(self, batch: Packed) -> Opinion:
        return self._vote(batch).opinion()

    def _vote(self, batch: Packed) -> WeightedVote:
        judgments = self.labels(batch).log_softmax(-1)  # (2)
        unreliability = self.unreliability(batch)[:, 0].log_softmax(-1)  # (3)
        return WeightedVote.of(judgments, unreliability)


class OwnUnreliability(CausalityModel):
    """Several annotators can be outvoted at once, so each has a probability of their own. Gaps are masked."""

    # Offsets start at zero, and at BERT's rate would hardly leave it.
    rate_multipliers: ClassVar = {"labels.offsets": 20.0, "unreliability.offsets": 20.0}

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        heads = len(design.annotators)
        self.labels = Reader(design.encoder, heads=heads, classes=2, as_offsets=True)
        self.unreliability = Reader(design.encoder, heads=heads, classes=1, as_offsets=True)
        self.loads, self.loss_weights = Loads(list(design.annotators.values())), design.loss_weights

    def losses(self, batch: Packed, targets: Targets) -> Terms:
        judgments = targets.of_judges(self.labels(batch)).log_softmax(-1)
        logits = targets.of_judges(self.unreliability(batch))[..., 0]
        # The final label came from those who judged, so only they vote here.
        vote = WeightedVote.of(judgments, F.logsigmoid(logits), torch.where(targets.is_judged, 0, -1e4))
        no, yes = targets.votes[:, :1], targets.votes[:, 1:]
        is_outvoted = torch.where(targets.judgments == 1, yes < no, no < yes)
        outvoted = F.binary_cross_entropy_with_logits(logits, is_outvoted.float(), reduction="none")
        return _combined(
            self.loss_weights,
            log_loss(vote.majority, targets.labels),
            # As if three had judged, so that alpha, beta and gamma mean what they do in the paper.
            _PAPERS_ANNOTATORS * targets.mean_over_judges(log_loss(judgments, targets.judgments)),
            targets.mean_over_judges(outvoted),
        )

    def opinion(self, batch: Packed) -> Opinion:
        unreliability = F.logsigmoid(self.unreliability(batch)[..., 0])
        return WeightedVote.of(self.labels(batch).log_softmax(-1), unreliability, self.loads.log_shares).opinion()
