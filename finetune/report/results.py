"""`results.json`. It holds no times, speeds, paths or sentences, so the same study always writes the same file."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.finetune.metrics import HEADINGS
from causalbert.finetune.report.answer import answers, differences_of, warnings
from causalbert.finetune.report.contrasts import FACTORS
from causalbert.finetune.report.findings import Difference, Findings, Row
from causalbert.finetune.report.setup_tables import by_checkpoint, tuned

FORMAT_VERSION = 1
_CORPUS_COUNTS = ("documents", "sentences", "relations", "dropped")


def results(
    name: str, tasks: Sequence[Findings], corpora: Sequence[Artifact], caveats: Sequence[str]
) -> dict[str, Any]:
    differences = differences_of(tasks)
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "sample": any(task.outcome.sample for task in tasks),
        "answer": " ".join(answers(tasks)),
        "warnings": warnings(tasks, caveats),
        "rows": [{"data": task.outcome.data, **_row(row)} for task in tasks for row in task.rows],
        "differences": [_difference(one, len(differences)) for one in differences],
        "tasks": [_task(task) for task in tasks],
        "checkpoints": {label: _checkpoint(row) for label, row in by_checkpoint(tasks).items()},
        "corpora": {one.name: {count: one.counts.get(count) for count in _CORPUS_COUNTS} for one in corpora},
    }


def _arm(row: Row) -> dict[str, Any]:
    return {factor: getattr(row.arm, factor) for factor in FACTORS}


def _row(row: Row) -> dict[str, Any]:
    runs = [
        {
            "checkpoint": run.checkpoint.input.name,
            "seed": run.seed,
            "classifiers": [classifier.name for classifier in run.classifiers],
            **asdict(scores),
            "settings": [tuned(classifier) for classifier in run.classifiers],
        }
        for run, scores in zip(row.arm.runs, row.scores, strict=True)
    ]
    return {
        **_arm(row),
        **{name: row.mean(name) for name in HEADINGS},
        "spread": {name: row.spread(name) for name in HEADINGS},
        "runs": runs,
        "learned_unreliability": row.unreliability,
    }


def _difference(one: Difference, comparisons: int) -> dict[str, Any]:
    return {
        "data": one.data,
        "factor": one.factor,
        "first": _arm(one.first),
        "second": _arm(one.second),
        "average_precision": one.estimate.value,
        "interval": one.estimate.interval(comparisons),
        "p_value": one.estimate.p_value(comparisons),
        "differs": one.estimate.differs(comparisons),
        "uncorrected_interval": one.estimate.interval(),
        "mcnemar": [asdict(test) for test in one.mcnemar],
        "confounds": one.confounds,
    }


def _checkpoint(row: Row) -> dict[str, Any]:
    facts = asdict(row.pretraining)
    # It depends on the dates of the source files.
    del facts["parent_fingerprint"]
    return {"seeds": row.checkpoints, **facts}


def _task(task: Findings) -> dict[str, Any]:
    outcome = task.outcome
    return {
        "data": outcome.data,
        "part": outcome.part,
        "against": outcome.against,
        "candidates": len(outcome.labels),
        "positive": int(outcome.labels.sum()),
        "groups": task.groups,
        "agreement": asdict(task.agreement) if task.agreement else None,
    }
