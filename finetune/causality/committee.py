"""Softmax layers whose probabilities are averaged: the paper's Vanilla, Majority, Multi and Single."""

import torch
from torch import Tensor, nn

from causalbert.core.encoder.packing import Packed
from causalbert.core.training.step import Terms
from causalbert.finetune.causality.model import CausalityModel, Loads, Opinion, Targets, log_loss
from causalbert.finetune.causality.reader import Reader
from causalbert.finetune.design import Design


class Committee(CausalityModel):
    def __init__(self, design: Design, *, members: int | None = None, encoder_each: bool = False) -> None:
        """So many `members` all learn the final label. Without that, each learns one annotator's judgments."""
        super().__init__(design)
        loads = [1.0] * members if members else list(design.annotators.values())
        self.loads, self.mimics_annotators = Loads(loads), not members
        readers, heads = (len(loads), 1) if encoder_each else (1, len(loads))
        as_offsets = heads > 1 and min(loads) < 1  # Free heads collapse where judgments have gaps.
        self.readers = nn.ModuleList(
            Reader(design.encoder, heads=heads, classes=2, as_offsets=as_offsets) for _ in range(readers)
        )

    def losses(self, batch: Packed, targets: Targets) -> Terms:
        members = self._members(batch)
        if self.mimics_annotators:
            return {"loss": targets.mean_over_judges(log_loss(targets.of_judges(members), targets.judgments))}
        return {"loss": log_loss(members.mean(1), targets.labels)}

    def opinion(self, batch: Packed) -> Opinion:
        yes = self._members(batch)[..., 1].exp()
        weights = self.loads.log_shares.exp().expand_as(yes)
        probability = (weights * yes).sum(1)
        return Opinion(probability, yes, weights) if self.mimics_annotators else Opinion(probability)

    def _members(self, batch: Packed) -> Tensor:
        """[candidates, members, 2], as logarithms."""
        return torch.cat([reader(batch) for reader in self.readers], 1).log_softmax(-1)
