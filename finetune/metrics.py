"""The paper's scores: recall, precision and F1 at a threshold, and average precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.table import Table
from sklearn.metrics import average_precision_score, precision_recall_curve, precision_recall_fscore_support

HEADINGS = {"recall": "Recall", "precision": "Precision", "f1": "F1", "average_precision": "Average precision"}


@dataclass(frozen=True)
class Scores:
    """Each from 0 to 1. Where nothing is positive, so that a score has no meaning, it is 0."""

    recall: float
    precision: float
    f1: float
    average_precision: float
    candidates: int
    positive: int

    def __str__(self) -> str:
        scores = ", ".join(f"{heading.lower()} {100 * getattr(self, name):.1f}" for name, heading in HEADINGS.items())
        return f"{scores.replace('f1', 'F1')} ({self.positive:,} of {self.candidates:,} candidates are positive)"

    def __rich__(self) -> Table:
        table = Table(*HEADINGS.values(), "Positive", "Candidates")
        table.add_row(
            *(f"{100 * getattr(self, name):.1f}" for name in HEADINGS), f"{self.positive:,}", f"{self.candidates:,}"
        )
        return table


def score(labels: Sequence[int], probabilities: Sequence[float], threshold: float) -> Scores:
    predicted = np.asarray(probabilities) > threshold
    precision, recall, f1, _ = precision_recall_fscore_support(labels, predicted, average="binary", zero_division=0)
    ranking = average_precision_score(labels, probabilities) if any(labels) else 0
    return Scores(float(recall), float(precision), float(f1), float(ranking), len(labels), sum(labels))


def best_threshold(labels: Sequence[int], probabilities: Sequence[float]) -> float:
    """The threshold with the best F1, halfway between the last probability that it accepts and the next."""
    precision, recall, cuts = precision_recall_curve(labels, probabilities)
    best = int(np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1]))
    return float((cuts[best] + (cuts[best - 1] if best else 0)) / 2)
