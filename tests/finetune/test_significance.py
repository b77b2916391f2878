import tracemalloc

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, matthews_corrcoef
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar

from causalbert.finetune.significance import (
    Bootstrap,
    Estimate,
    Resampled,
    average_precision,
    matthews_correlation,
    mcnemar,
    paired_difference,
)

STUDIES = 200
FIVE_POINTS = 0.131
"""The skill that adds 5 points of average precision, as the test of power checks."""


class Study:
    """3,000 candidates, about a fifth positive. A group's candidates tend to share their label and their errors."""

    def __init__(self, seed, groups=300):
        self.rng = np.random.default_rng(seed)
        self.groups = self.rng.integers(groups, size=3000)
        self.labels = self.by_group(0.8) + self.rng.normal(size=3000) > 1.1
        self.errors = self.by_group(0.4) + self.rng.normal(0, 0.7, 3000)

    def by_group(self, spread):
        return self.rng.normal(0, spread, 3000)[self.groups]

    def arm(self, gain=0.0, seed_spread=0.03, seeds=3):
        """An arm has errors of its own, which all its seeds share. A seed has its own errors and its own skill."""
        errors = self.errors + self.by_group(0.15) + self.rng.normal(0, 0.2, 3000)
        skills = 1.2 + gain + self.rng.normal(0, seed_spread, (seeds, 1))
        return skills * self.labels + errors + self.rng.normal(0, 0.3, (seeds, 3000))

    def bootstrap(self):
        return Bootstrap(self.labels, self.groups.tolist(), resamples=200)


def rate(case, verdicts):
    """Printed for the table in docs/reports.md."""
    print(f"\n{case}: called different in {np.mean(verdicts):.1%} of {len(verdicts)} studies")
    return np.mean(verdicts)


def test_equal_arms_are_rarely_called_different_and_five_points_are_found():
    null, planted = [], []
    for study in map(Study, range(STUDIES)):
        bootstrap = study.bootstrap()
        baseline, equal, better = (bootstrap.score(study.arm(gain)) for gain in (0, 0, FIVE_POINTS))
        null.append(bootstrap.difference(equal, baseline))
        planted.append(bootstrap.difference(better, baseline))
    assert np.mean([one.value for one in planted]) == pytest.approx(0.05, abs=0.002)
    assert rate("equal arms", [one.differs() for one in null]) <= 0.08
    assert rate("five points", [one.differs() and one.value > 0 for one in planted]) >= 0.8
    found = [rate(f"five points, of {many}", [one.differs(many) for one in planted]) for many in (3, 6, 10)]
    assert 0.8 > found[0] > found[1] > found[2]
    errors = [one.standard_error for one in null]
    assert np.mean(errors) == pytest.approx(np.std([one.value for one in null]), rel=0.15)


def test_wild_seeds_fool_an_interval_that_ignores_them_and_not_ours():
    ours, blind = [], []
    for study in map(Study, range(STUDIES)):
        bootstrap = study.bootstrap()
        arms = [bootstrap.score(study.arm(seed_spread=0.12)) for _ in range(2)]
        ours.append(bootstrap.difference(*arms).differs())
        means = (Resampled(arm.scores.mean(axis=0, keepdims=True), ()) for arm in arms)
        blind.append(bootstrap.difference(*means).differs())
    assert rate("wild seeds", ours) <= 0.08 < 0.3 < rate("wild seeds, ignored", blind)


def test_one_wild_arm_needs_more_than_two_seeds():
    verdicts = {2: [], 3: [], 5: []}
    for study in map(Study, range(STUDIES)):
        bootstrap = study.bootstrap()
        arms = [bootstrap.score(study.arm(seed_spread=spread, seeds=5)) for spread in (0.02, 0.15)]
        for seeds, found in verdicts.items():
            found.append(bootstrap.difference(*(Resampled(arm.scores[:seeds], ()) for arm in arms)).differs())
    two, _, five = (rate(f"one wild arm, {seeds} seeds", found) for seeds, found in verdicts.items())
    assert five <= 0.08 < two


def test_a_few_large_groups_fool_an_interval_that_ignores_them_and_not_ours():
    ours, blind = [], []
    for seed in range(STUDIES):
        study = Study(seed, groups=10)
        arms = [study.arm(seed_spread=0, seeds=1) + study.by_group(0.3) for _ in range(2)]
        ours.append(paired_difference(study.labels, *arms, groups=study.groups.tolist(), resamples=200).differs())
        blind.append(paired_difference(study.labels, *arms, resamples=50).differs())
    assert rate("ten groups", ours) <= 0.08 < 0.3 < rate("ten groups, ignored", blind)


def test_checkpoints_are_the_replicates_where_pretraining_was_repeated():
    study = Study(0)
    bootstrap = study.bootstrap()
    lucky = np.vstack([study.arm(gain, seeds=4) for gain in (-0.1, 0.2, 0.6)])
    plain = bootstrap.score(study.arm(seeds=12))
    assert bootstrap.difference(bootstrap.score(lucky), plain).differs()
    assert not bootstrap.difference(bootstrap.score(lucky, checkpoints="aaaabbbbcccc"), plain).differs()


def test_two_methods_on_the_same_checkpoints_are_paired_by_checkpoint():
    study = Study(0)
    bootstrap = study.bootstrap()
    first, second = (np.vstack([study.arm(luck + gain) for luck in (-0.4, 0, 0.4)]) for gain in (0.3, 0))
    ours = bootstrap.score(first, checkpoints="aaabbbccc")
    assert bootstrap.difference(ours, bootstrap.score(second, checkpoints="aaabbbccc")).differs()
    assert not bootstrap.difference(ours, bootstrap.score(second, checkpoints="dddeeefff")).differs()


@pytest.mark.parametrize(
    ("metric", "reference", "answers"),
    [
        (average_precision, average_precision_score, lambda scores: scores),
        (average_precision, average_precision_score, np.round),
        (matthews_correlation, matthews_corrcoef, lambda scores: scores > 0.7),
    ],
)
def test_each_resample_scores_as_scikit_learn_scores_its_repeated_groups(metric, reference, answers):
    study = Study(1)
    run, bootstrap = answers(study.arm()[0]), Bootstrap(study.labels, study.groups.tolist(), resamples=5)
    weights = np.hstack(list(bootstrap.weights()))
    assert (weights.sum(axis=0) == len(set(study.groups))).all()
    drawn = (np.repeat(np.arange(3000), column[bootstrap.groups].astype(int)) for column in weights.T)
    expected = [reference(study.labels[some], run[some]) for some in drawn]
    assert bootstrap.score(run, metric=metric).scores[0] == pytest.approx(expected)
    assert bootstrap.mean(bootstrap.score(run, metric=metric)).value == pytest.approx(reference(study.labels, run))


def test_where_only_seeds_vary_it_is_welchs_test():
    first, second = np.array([0.52, 0.55, 0.61]), np.array([0.40, 0.44, 0.45, 0.47])
    arms = (Resampled(np.tile(scores[:, None], 9), ()) for scores in (first, second))
    ours, welch = Bootstrap([0, 1] * 50).difference(*arms), stats.ttest_ind(first, second, equal_var=False)
    assert ours.p_value() == pytest.approx(welch.pvalue)
    assert ours.interval() == pytest.approx(tuple(welch.confidence_interval()))
    assert ours.interval(comparisons=5) == pytest.approx(tuple(welch.confidence_interval(0.99)))


def test_the_correction_takes_back_a_borderline_verdict():
    estimate = Estimate(0.022, 0.01, 1000)
    assert estimate.differs() and estimate.p_value() < 0.05
    assert not estimate.differs(comparisons=4) and estimate.p_value(comparisons=4) > 0.05


@pytest.mark.filterwarnings("error")
def test_data_that_can_show_nothing_gives_no_verdict():
    labels, good, bad = [0, 1, 0, 1], [0.1, 0.9, 0.2, 0.8], [0.9, 0.1, 0.8, 0.2]
    one_group = paired_difference(labels, good, bad, groups="aaaa")
    assert (one_group.interval(), one_group.p_value()) == ((-1, 1), 1)
    for estimate in (paired_difference(labels, good, good), paired_difference([0] * 4, good, bad)):
        assert (estimate.interval(), estimate.p_value(), estimate.differs()) == ((0, 0), 1, False)


def test_memory_does_not_grow_with_the_resamples():
    study, peaks = Study(0), []
    for resamples in (700, 4000):
        tracemalloc.start()
        Bootstrap(study.labels, resamples=resamples).score(study.errors)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (3, 3), (9, 1), (0, 6), (480, 560)])
def test_mcnemar_agrees_with_statsmodels(wins, losses):
    first_right = np.repeat([True, True, False, False], [20, wins, losses, 7])
    second_right = np.repeat([True, False, True, False], [20, wins, losses, 7])
    labels = np.arange(len(first_right)) % 3 == 0
    ours = mcnemar(labels, labels == first_right, labels == second_right)
    assert (ours.only_first_right, ours.only_second_right) == (wins, losses)
    assert ours.p_value == pytest.approx(their_mcnemar([[20, wins], [losses, 7]], exact=True).pvalue)
