"""What every causality model offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from causalbert.core.encoder.packing import Packed
from causalbert.core.training.step import Terms
from causalbert.finetune.design import Design


@dataclass(frozen=True)
class Targets:
    labels: Tensor
    """[candidates]"""
    votes: Tensor
    """[candidates, 2]: how many said no, and how many yes."""
    judges: Tensor
    """[candidates, most judgments]: who judged, in the order of their names."""
    judgments: Tensor
    """[candidates, most judgments]: 0 or 1."""
    is_judged: Tensor
    """[candidates, most judgments]: False for what only fills a row up."""

    @classmethod
    def of(cls, batch: Packed) -> Self:
        labels, votes, judges, judgments = (batch[name].long() for name in ("labels", "votes", "judges", "judgments"))
        return cls(labels, votes, judges.clamp(min=0), judgments, judges >= 0)

    def of_judges(self, by_annotator: Tensor) -> Tensor:
        """[candidates, annotators, ...] to [candidates, most judgments, ...]."""
        return by_annotator[torch.arange(len(self.judges), device=self.judges.device)[:, None], self.judges]

    def mean_over_judges(self, losses: Tensor) -> Tensor:
        return (losses * self.is_judged).sum(1) / self.is_judged.sum(1).clamp(min=1)


@dataclass(frozen=True)
class Opinion:
    probability: Tensor
    """[candidates]: that the final label is 1."""
    judgments: Tensor | None = None
    """[candidates, annotators]: the probability that each says yes."""
    weights: Tensor | None = None
    """[candidates, annotators]: each one's share in the vote."""
    unreliability: Tensor | None = None
    """[candidates, annotators]"""


class CausalityModel(nn.Module, ABC):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.config = design.encoder

    @abstractmethod
    def losses(self, batch: Packed, targets: Targets) -> Terms:
        """For each candidate."""

    @abstractmethod
    def opinion(self, batch: Packed) -> Opinion: ...

    def forward(self, batch: Packed) -> Terms:
        weights = batch["weights"]
        return {name: (losses * weights).sum() for name, losses in self.losses(batch, Targets.of(batch)).items()}


def log_loss(log_probabilities: Tensor, answers: Tensor) -> Tensor:
    """[..., 2] and [...] to [...]."""
    return -log_probabilities.gather(-1, answers[..., None])[..., 0]


class Loads(nn.Module):
    """How much each annotator counts in a vote of all: someone who judged ten candidates has a head trained on ten."""

    log_shares: Tensor

    def __init__(self, loads: list[float]) -> None:
        super().__init__()
        self.register_buffer("log_shares", torch.tensor(loads, device="cpu").log().log_softmax(0), persistent=False)
