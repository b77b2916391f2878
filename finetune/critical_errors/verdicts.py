"""What a detector says about segments, and how several detectors' verdicts become one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from causalbert.finetune.critical_errors.metrics import Labels
from causalbert.finetune.critical_errors.rows import LABELS
from causalbert.finetune.significance import Floats


@dataclass(frozen=True)
class Verdicts:
    logits: Floats
    """The log-odds of ERR: the difference of the two classes' logits."""
    threshold: float
    labels: Labels

    @classmethod
    def of(cls, logits: Floats, threshold: float) -> Self:
        return cls(logits, threshold, logits > threshold)

    @classmethod
    def combined(cls, members: Sequence[Self], by: str, threshold: float = 0.0) -> Self:
        """A member's logits count from its own threshold, so that one that was tuned keeps its tuning."""
        mean = np.mean([member.logits - member.threshold for member in members], axis=0)
        if by == "logit":
            return cls.of(mean, threshold)
        lead = 2 * np.sum([member.labels for member in members], axis=0) - len(members)
        return cls(mean, 0.0, np.where(lead == 0, mean > 0, lead > 0))

    def rows(self, ids: Iterable[str]) -> list[dict[str, Any]]:
        columns = zip(ids, expit(self.logits).tolist(), self.logits.tolist(), self.labels.tolist(), strict=True)
        return [
            {"id": key, "probability": probability, "logit": logit, "label": LABELS[label]}
            for key, probability, logit, label in columns
        ]
