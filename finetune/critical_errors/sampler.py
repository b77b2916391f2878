"""The paper's weighted sampler."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalbert.core.encoder.sequences import Integers
from causalbert.finetune.critical_errors.metrics import Labels
from causalbert.finetune.fitting import Epochs


@dataclass(frozen=True, kw_only=True)
class BalancedEpochs(Epochs):
    """An epoch is as many draws, with replacement, as there are segments."""

    labels: Sequence[Labels]
    """Of each pair, in the order of the sequences. Each pair is balanced by itself, and keeps its share."""

    def order(self, epoch: int) -> Integers:
        weights = np.concatenate([1 / np.where(one, one.mean(), 1 - one.mean()) for one in self.labels])
        return np.random.default_rng([self.seed, epoch]).choice(len(weights), len(weights), p=weights / weights.sum())
