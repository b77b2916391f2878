"""Our own method: reads a text once, judges each candidate by its spans, and learns from every judgment."""

from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from causalbert.core.encoder.packing import Packed
from causalbert.core.training.step import Terms
from causalbert.finetune.causality.model import CausalityModel, Opinion, Targets
from causalbert.finetune.causality.span_reader import SpanReader
from causalbert.finetune.design import Design

_MENTION_LOSS_WEIGHT = 10.0


@dataclass(frozen=True)
class _Habits:
    """How annotators depart from the shared judgment."""

    leaning: Tensor
    """Towards yes, whatever the candidate."""
    attention: Tensor
    """How closely they follow the shared judgment. One who answers at random has 0."""

    def logits(self, shared: Tensor) -> Tensor:
        return shared[:, None] * self.attention + self.leaning


class Crowd(CausalityModel):
    # An annotator's two numbers are learned from the few batches that they appear in.
    rate_multipliers: ClassVar = {"reader.": 10.0, "reader.encoder.": 1.0, "annotators.": 100.0}

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.reader, self.crowd_size = SpanReader(design.encoder), len(design.annotators)
        self.annotators = nn.ModuleDict(
            {"offsets": nn.Embedding(len(design.annotators), 2)} if design.annotators else {}
        )

    def losses(self, batch: Packed, targets: Targets) -> Terms:
        reading, labels, votes = self.reader(batch), targets.labels.float(), targets.votes
        judged = _log_loss(reading.logits, votes[:, 1] / votes.sum(1).clamp(min=1))
        if self.annotators:
            each = _log_loss(self._habits(targets.judges).logits(reading.logits), targets.judgments.float())
            judged = torch.where(targets.is_judged.any(1), targets.mean_over_judges(each), judged)
        # The label adds something only where nobody voted, or where it overrules those who did.
        label_share = torch.where(votes.sum(1) == 0, 1.0, 0.5 * (labels != (votes[:, 1] > votes[:, 0])))
        judgment = torch.lerp(judged, _log_loss(reading.logits, labels), label_share)
        mentions = reading.mention_loss(batch["mentions"])
        return {"loss": judgment + _MENTION_LOSS_WEIGHT * mentions, "judgment_loss": judgment, "mention_loss": mentions}

    def opinion(self, batch: Packed) -> Opinion:
        logits = self.reader(batch).logits
        if not self.annotators:
            return Opinion(logits.sigmoid())
        habits = self._habits(torch.arange(self.crowd_size, device=logits.device))
        yes = habits.logits(logits).sigmoid()
        # In the shared judgment's gradient, an annotator counts by their attention.
        weights = F.normalize(habits.attention.clamp(min=0), p=1, dim=0).expand_as(yes)
        return Opinion(logits.sigmoid(), yes, weights, torch.where(logits[:, None] > 0, 1 - yes, yes))

    def _habits(self, annotators: Tensor) -> _Habits:
        leaning, attention = self.annotators["offsets"](annotators).float().unbind(-1)
        return _Habits(leaning, 1 + attention)


def _log_loss(logits: Tensor, targets: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
