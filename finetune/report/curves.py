"""Precision against recall, and the losses of fine-tuning and pre-training."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_curve

from causalbert.core.file_names import MANIFEST, METRICS_FILE
from causalbert.finetune.outcome import Arm
from causalbert.finetune.report.blocks import Block, Chart, Charts, Line
from causalbert.finetune.report.findings import Findings
from causalbert.finetune.report.setup_tables import by_checkpoint
from causalbert.tokenizer.checkpoint import Checkpoint

_POINTS = 50
_PRETRAINING_LOSSES = {"mlm_loss": "Masked-token loss", "nsp_loss": "Next-sentence loss"}

Log = list[dict[str, float]]


def of_task(task: Findings) -> list[Block]:
    charts = []
    if task.chance:
        lines = [Line(row.label, _precision_by_recall(row.arm, task)) for row in task.rows]
        charts.append(Chart("Precision", "Recall", lines, chance=100 * task.chance))
    logs = {row.label: _log(one.path) for row in task.rows for one in row.arm.runs[0].classifiers[:1]}
    charts += _loss_chart("Fine-tuning loss", "loss", logs)
    caption = (
        "Precision is the mean of an arm's runs, and the dotted line is chance. "
        "The loss is that of its first run, and each method defines its own."
    )
    return [Charts(charts, caption)] if charts else []


def of_pretraining(tasks: Sequence[Findings]) -> list[Block]:
    logs = {label: _pretraining_log(row.arm.runs[0].checkpoint) for label, row in by_checkpoint(tasks).items()}
    charts = [chart for name, title in _PRETRAINING_LOSSES.items() for chart in _loss_chart(title, name, logs)]
    caption = (
        "Each loss is on the run's own corpus, so a lower one may only mean easier text. "
        "It can jump where a run changes to longer sequences."
    )
    return [Charts(charts, caption)] if charts else []


def _precision_by_recall(arm: Arm, task: Findings) -> list[tuple[float, float]]:
    levels, precisions = np.arange(1, _POINTS + 1) / _POINTS, []
    for run in arm.runs:
        precision, recall, _ = precision_recall_curve(task.outcome.labels, run.probabilities)
        precisions.append(precision[::-1][np.searchsorted(recall[::-1], levels)])
    return list(zip((100 * levels).tolist(), (100 * np.mean(precisions, axis=0)).tolist(), strict=True))


def _loss_chart(title: str, name: str, logs: dict[str, Log]) -> list[Chart]:
    lines = []
    for label, log in logs.items():
        points = np.array([(row["step"], row[name]) for row in log if row.get(name) is not None])
        parts = np.array_split(points, min(_POINTS, len(points))) if len(points) else []
        lines.append(Line(label, [(float(part[:, 0].mean()), float(part[:, 1].mean())) for part in parts]))
    return [Chart(title, "Step", lines)] if any(line.points for line in lines) else []


def _pretraining_log(checkpoint: Checkpoint) -> Log:
    """The log lies in the run's folder, above the model's. A model that was copied or downloaded has none."""
    steps = checkpoint.lineage[-1].get("steps", 0)
    run = next((folder for folder in checkpoint.folder.parents[:2] if (folder / MANIFEST).exists()), None)
    return [row for row in _log(run) if row["step"] <= steps] if run else []


def _log(folder: Path) -> Log:
    path = folder / METRICS_FILE
    # A live run may be in the middle of its last line.
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []
