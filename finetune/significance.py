"""Whether a difference between two arms is more than the luck of the candidates and the seeds."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

CONFIDENCE = 0.95
RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 2**20

Floats = NDArray[np.float64]
Scorer = Callable[[Floats], Floats]
"""From how often each group is drawn, [groups, resamples], to one run's scores, [resamples]."""
Metric = Callable[[NDArray[np.bool_], Floats, NDArray[np.intp]], Scorer]
"""From each candidate's label, a run's answer for it and its group's number."""


def average_precision(labels: NDArray[np.bool_], probabilities: Floats, groups: NDArray[np.intp]) -> Scorer:
    # Recall rises only at a positive's probability, so candidates are sorted once into the steps between those.
    cuts = np.unique(-probabilities[labels])
    steps = np.searchsorted(cuts, -probabilities)
    everyone, positives = _tally(steps, groups, len(cuts), steps < len(cuts)), _tally(steps, groups, len(cuts), labels)

    def scores(weights: Floats) -> Floats:
        hits = positives @ weights  # [steps, resamples]
        precision = hits.cumsum(axis=0) / np.maximum((everyone @ weights).cumsum(axis=0), 1)
        return np.asarray((precision * hits).sum(axis=0) / np.maximum(hits.sum(axis=0), 1))

    return scores


def matthews_correlation(labels: NDArray[np.bool_], predicted: Floats, groups: NDArray[np.intp]) -> Scorer:
    confusion = _tally(2 * labels + (predicted > 0), groups, 4, np.ones_like(labels))

    def scores(weights: Floats) -> Floats:
        tn, fp, fn, tp = confusion @ weights
        return np.asarray((tp * tn - fp * fn) / np.sqrt(np.maximum((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn), 1)))

    return scores


def _tally(bins: NDArray[np.intp], groups: NDArray[np.intp], size: int, kept: NDArray[np.bool_]) -> sparse.csr_array:
    """How many of each group's candidates fall in each bin, [bins, groups]."""
    return sparse.csr_array((np.ones(kept.sum()), (bins[kept], groups[kept])), shape=(size, groups.max() + 1))


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    """Infinite where all the candidates are in one group."""
    degrees_of_freedom: float

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """Widened by Bonferroni's correction, so that so many intervals all hold at once."""
        quantile = float(special.stdtrit(self.degrees_of_freedom, 1 - (1 - CONFIDENCE) / 2 / comparisons))
        reach = quantile * self.standard_error
        return max(-1.0, self.value - reach), min(1.0, self.value + reach)

    def differs(self, comparisons: int = 1) -> bool:
        low, high = self.interval(comparisons)
        return not low <= 0 <= high

    def p_value(self, comparisons: int = 1) -> float:
        if not self.standard_error:
            return float(not self.value)
        tail = float(special.stdtr(self.degrees_of_freedom, -abs(self.value) / self.standard_error))
        return min(1.0, 2 * tail * comparisons)


@dataclass(frozen=True)
class Resampled:
    """An arm's scores. A replicate is a run, or the mean of a checkpoint's runs where there are several checkpoints."""

    scores: Floats
    """[replicates, 1 + resamples], first on the candidates as they are."""
    checkpoints: tuple[Hashable, ...]
    """Empty where the replicates are runs."""


class Bootstrap:
    """Draws whole groups with replacement. Every arm is scored on the same draws, which pairs them."""

    def __init__(
        self, labels: ArrayLike, groups: Sequence[Hashable] | None = None, *, resamples: int = RESAMPLES, seed: int = 0
    ) -> None:
        self.labels = np.asarray(labels, dtype=bool)
        self.groups = np.arange(len(self.labels)) if groups is None else _numbered(groups)
        self.resamples, self.seed = resamples, seed
        sizes = np.bincount(self.groups)
        self.group_count = len(sizes)
        # Kish's count: a few large groups among many small ones tell as little as a few groups.
        self.effective_groups = max(2.0, float(sizes.sum() ** 2 / (sizes**2).sum()))

    def weights(self) -> Iterator[Floats]:
        """[groups, some resamples] at a time, so that memory is flat. The very first column is all ones."""
        count, rng = self.group_count, np.random.default_rng(self.seed)
        at_once = max(1, _WEIGHTS_AT_ONCE // len(self.labels))
        yield np.ones((count, 1))
        for done in range(0, self.resamples, at_once):
            size = min(at_once, self.resamples - done)
            cells = rng.integers(count, size=(count, size)) * size + np.arange(size)
            yield np.bincount(cells.ravel(), minlength=count * size).reshape(count, size).astype(float)

    def score(
        self, runs: ArrayLike, *, metric: Metric = average_precision, checkpoints: Sequence[Hashable] = ()
    ) -> Resampled:
        """`runs` is [runs, candidates], or [candidates] for one. `checkpoints` says which each run started from."""
        scorers = [metric(self.labels, run, self.groups) for run in np.atleast_2d(np.asarray(runs, dtype=float))]
        scores = np.hstack([[scorer(weights) for scorer in scorers] for weights in self.weights()])
        distinct = tuple(dict.fromkeys(checkpoints))
        if len(distinct) < 2:
            return Resampled(scores, ())
        numbers = _numbered(checkpoints)
        return Resampled(np.stack([scores[numbers == one].mean(axis=0) for one in range(len(distinct))]), distinct)

    def mean(self, arm: Resampled) -> Estimate:
        return self._sum_of_means([arm.scores])

    def difference(self, first: Resampled, second: Resampled) -> Estimate:
        """The first's mean less the second's."""
        if first.checkpoints and first.checkpoints == second.checkpoints:
            return self._sum_of_means([first.scores - second.scores])
        return self._sum_of_means([first.scores, -second.scores])

    def _sum_of_means(self, terms: Sequence[Floats]) -> Estimate:
        """Seeds are not resampled: drawing from three loses a third of their variance, and takes it as known.

        Their sample variance is added to the bootstrap's instead, and Satterthwaite's degrees of freedom widen the
        interval for how little a few seeds or groups say.
        """
        total = np.sum([term.mean(axis=0) for term in terms], axis=0)
        if self.group_count < 2:
            return Estimate(float(total[0]), math.inf, 1.0)
        unbiased = self.effective_groups / (self.effective_groups - 1)
        variance = unbiased * total[1:].var(ddof=1)
        doubt = variance**2 / (self.effective_groups - 1)
        for term in terms:
            if (replicates := len(term)) > 1:
                between = term[:, 0].var(ddof=1) / replicates
                # Runs also differ by which candidates they happen to get right, and the bootstrap has counted that.
                counted = (term - term.mean(axis=0))[:, 1:].var(axis=1, ddof=1).mean() / (replicates - 1)
                variance += max(0.0, between - counted)
                doubt += between**2 / (replicates - 1)
        freedom = max(1.0, float(variance**2 / doubt)) if doubt else 1.0
        return Estimate(float(total[0]), math.sqrt(variance), freedom)


def paired_difference(
    labels: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    groups: Sequence[Hashable] | None = None,
    metric: Metric = average_precision,
    resamples: int = RESAMPLES,
) -> Estimate:
    """The first arm's mean score less the second's. Each is [seeds, candidates], or [candidates] for one seed."""
    bootstrap = Bootstrap(labels, groups, resamples=resamples)
    return bootstrap.difference(bootstrap.score(first, metric=metric), bootstrap.score(second, metric=metric))


@dataclass(frozen=True)
class McNemar:
    only_first_right: int
    only_second_right: int
    p_value: float


def mcnemar(labels: ArrayLike, first: ArrayLike, second: ArrayLike) -> McNemar:
    """The exact, two-sided test of two runs' decisions. It takes candidates to be independent, and knows no seeds."""
    truth = np.asarray(labels, dtype=bool)
    first_right, second_right = (np.asarray(one, dtype=bool) == truth for one in (first, second))
    wins, losses = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    return McNemar(wins, losses, min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5))))


def _numbered(keys: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
