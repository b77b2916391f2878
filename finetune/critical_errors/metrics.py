"""The shared task's scores: Matthews' correlation, and the F1 of each label."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from causalbert.finetune.significance import Bootstrap, Floats, matthews_correlation

Labels = NDArray[np.bool_]

# One segment for each cell of the confusion table, so that a table's counts are these segments' weights.
_mcc_of_tables = matthews_correlation(np.array([False, False, True, True]), np.array([0.0, 1, 0, 1]), np.arange(4))


@dataclass(frozen=True)
class Scores:
    mcc: float
    interval: list[float]
    """95%, from resampling the segments."""
    f1_err: float
    f1_not: float
    segments: int
    errors: int

    def __str__(self) -> str:
        return (
            f"MCC {self.mcc:.3f} (95%: {self.interval[0]:.3f} to {self.interval[1]:.3f}), F1 of ERR {self.f1_err:.3f}, "
            f"F1 of NOT {self.f1_not:.3f} ({self.errors:,} of {self.segments:,} segments are ERR)"
        )

    def __rich__(self) -> Text:
        return Text(str(self))


def mcc(gold: Labels, predicted: Labels) -> float:
    return float(_mcc_of_tables(_table(gold, predicted)))


def score(gold: Labels, predicted: Labels, seed: int = 0) -> Scores:
    bootstrap = Bootstrap(gold, seed=seed)
    estimate = bootstrap.mean(bootstrap.score(predicted, metric=matthews_correlation))
    tn, fp, fn, tp = _table(gold, predicted).tolist()
    f1_err, f1_not = (2 * hits / max(2 * hits + fp + fn, 1) for hits in (tp, tn))
    return Scores(estimate.value, list(estimate.interval()), f1_err, f1_not, len(gold), int(gold.sum()))


def best_threshold(gold: Labels, logits: Floats) -> float:
    """The one with the best MCC, halfway between two neighbouring logits."""
    levels, places = np.unique(logits, return_inverse=True)
    if len(levels) < 2:
        return 0.0
    tn, fn = (np.bincount(places, labels).cumsum()[:-1] for labels in (~gold, gold))
    best = int(np.argmax(_mcc_of_tables(np.stack([tn, (~gold).sum() - tn, fn, gold.sum() - fn]))))
    return float(levels[best : best + 2].mean())


def _table(gold: Labels, predicted: Labels) -> Floats:
    """True NOT, false ERR, false NOT, true ERR."""
    return np.bincount(2 * gold + predicted, minlength=4).astype(float)
