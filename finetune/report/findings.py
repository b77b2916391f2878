"""The figures of one task: each arm's scores, and the differences between arms."""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from causalbert.finetune.agreement import ANNOTATORS_FILE, Agreement, agreement
from causalbert.finetune.metrics import Scores, score
from causalbert.finetune.outcome import Arm, Outcome, Run
from causalbert.finetune.report.contrasts import Factor, choose
from causalbert.finetune.report.pretraining import Pretraining
from causalbert.finetune.significance import Bootstrap, Estimate, McNemar, mcnemar


@dataclass(frozen=True, kw_only=True, eq=False)
class Row:
    arm: Arm
    label: str
    """What tells it from the task's other arms."""
    scores: list[Scores]
    """Of each run."""
    pretraining: Pretraining
    """Of its first checkpoint. Any others differ by their seed."""
    unreliability: dict[str, float]
    """By annotator, as the mean of its classifiers. Empty if the method learns none."""

    @property
    def checkpoints(self) -> int:
        return len(set(_checkpoints(self.arm)))

    @property
    def lengths(self) -> set[int]:
        """The most tokens that its classifiers read."""
        counts = (classifier.counts for run in self.arm.runs for classifier in run.classifiers)
        return {one["max_length"] for one in counts if "max_length" in one}

    def mean(self, name: str) -> float:
        return statistics.fmean(getattr(one, name) for one in self.scores)

    def spread(self, name: str) -> float | None:
        return statistics.stdev(getattr(one, name) for one in self.scores) if self.scores[1:] else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Difference:
    """The first's average precision less the second's."""

    data: str
    factor: Factor
    first: Row
    second: Row
    estimate: Estimate
    mcnemar: list[McNemar]
    """For the arms' first runs, their second runs, and so on."""
    confounds: list[str]


@dataclass(frozen=True, kw_only=True)
class Findings:
    outcome: Outcome
    rows: list[Row]
    differences: list[Difference]
    groups: int
    agreement: Agreement | None
    """On the training candidates."""

    @classmethod
    def of(cls, outcome: Outcome, contrasts: Sequence[tuple[str, str]] | None) -> Self:
        rows, labels = [_row(arm, outcome) for arm in outcome.arms], outcome.labels
        bootstrap = Bootstrap(labels, [one.cluster for one in outcome.examples])
        chosen = list(choose(outcome.arms, contrasts))
        resampled = {
            place: bootstrap.score([run.probabilities for run in arm.runs], checkpoints=_checkpoints(arm))
            for place, arm in enumerate(outcome.arms)
            if any(place in pair for _, *pair in chosen)
        }
        differences = []
        for factor, one, other in chosen:
            first, second = rows[one], rows[other]
            runs = zip(first.arm.runs, second.arm.runs, strict=False)
            differences.append(
                Difference(
                    data=outcome.data,
                    factor=factor,
                    first=first,
                    second=second,
                    estimate=bootstrap.difference(resampled[one], resampled[other]),
                    mcnemar=[mcnemar(labels, ours.predicted, theirs.predicted) for ours, theirs in runs],
                    confounds=list(first.pretraining.confounds(second.pretraining)) if factor == "checkpoint" else [],
                )
            )
        return cls(
            outcome=outcome,
            rows=rows,
            differences=differences,
            groups=bootstrap.group_count,
            agreement=agreement(outcome.train),
        )

    @property
    def chance(self) -> float:
        """The average precision of a ranking that knows nothing."""
        return float(self.outcome.labels.mean())


def _row(arm: Arm, outcome: Outcome) -> Row:
    return Row(
        arm=arm,
        label=_label(arm, outcome.arms),
        scores=[_scores(run, outcome.labels.tolist()) for run in arm.runs],
        pretraining=Pretraining.of(arm.runs[0].checkpoint),
        unreliability=_learned_unreliability(arm),
    )


def _scores(run: Run, labels: list[int]) -> Scores:
    # Each fold has a threshold of its own, so the decisions can't be derived from the probabilities.
    ranked = score(labels, run.probabilities.tolist(), 0.5)
    return replace(score(labels, run.predicted.tolist(), 0.5), average_precision=ranked.average_precision)


def _label(arm: Arm, arms: Sequence[Arm]) -> str:
    checkpoints, methods = {one.checkpoint for one in arms}, {one.method for one in arms}
    if len(methods) == 1:
        label = arm.checkpoint
    else:
        label = arm.method if len(checkpoints) == 1 else f"{arm.checkpoint} / {arm.method}"
    if arm.background is None:
        return label
    several = len({one.background for one in arms} - {None}) > 1
    return f"{label} + BK ({arm.background})" if several else f"{label} + BK"


def _checkpoints(arm: Arm) -> list[str]:
    return [run.checkpoint.input.fingerprint for run in arm.runs]


def _learned_unreliability(arm: Arm) -> dict[str, float]:
    values = defaultdict(list)
    for path in (classifier.path / ANNOTATORS_FILE for run in arm.runs for classifier in run.classifiers):
        for name, annotator in json.loads(path.read_bytes())["annotators"].items() if path.exists() else ():
            if (value := annotator.get("learned_unreliability")) is not None:
                values[name].append(value)
    return {name: statistics.fmean(learned) for name, learned in values.items()}
