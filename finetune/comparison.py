"""Fine-tunes several checkpoints in the same way, and tabulates their scores."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Identity
from causalbert.core.errors import SettingsError
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.report import Report
from causalbert.finetune.settings import CompareSettings, FinetuneSettings, TuningSettings
from causalbert.finetune.task import Task
from causalbert.finetune.training import read_splits, run_task
from causalbert.tokenizer.checkpoint import Checkpoint


def compare(settings: CompareSettings) -> Report:
    """Each run is a classifier of its own, so a comparison that is repeated or widened trains only what is missing."""
    workspace, splits = Workspace(settings.workspace), read_splits(settings)
    checkpoints = _open_checkpoints(workspace, settings.checkpoints)
    inputs = {"data": splits.input} | {f"checkpoint {label}": one.input for label, one in checkpoints.items()}
    identity = Identity("report", settings.recorded(), inputs)
    workspace.reusable(workspace.folder("report", settings.name), identity, overwrite=settings.overwrite)

    tasks: dict[tuple[str, str], list[Task]] = {}
    for (label, checkpoint), method in product(checkpoints.items(), dict.fromkeys(settings.methods)):
        runs = [_one_run(settings, label, method, settings.seed + number) for number in range(settings.seeds)]
        checked = Task.of(runs[0], checkpoint, splits)
        tasks[label, method] = [replace(checked, settings=run) for run in runs]
        for task in tasks[label, method]:
            workspace.reusable(
                workspace.folder("classifier", task.settings.name), task.identity, overwrite=settings.overwrite
            )

    processes, rows = Processes(), []
    for (label, method), row in tasks.items():
        classifiers = [run_task(task, processes) for task in row]
        scores = [
            {"classifier": one.name, "seed": one.settings["seed"], **one.counts["metrics"][splits.reported_part]}
            for one in classifiers
        ]
        rows.append({"checkpoint": label, "method": method, "runs": scores})
    report = Report(
        name=settings.name,
        data=splits.input.name,
        part=splits.reported_part,
        against=settings.score_field or "label",
        rows=rows,
        sample=workspace.is_sample or any(one.sample for one in inputs.values()),
    )

    def write(folder: Path) -> dict[str, Any]:
        report.write(folder)
        return {"classifiers": len(rows) * settings.seeds}

    processes.on_first(lambda: workspace.produce(settings.name, identity, write, overwrite=settings.overwrite))
    return report


def _open_checkpoints(workspace: Workspace, references: list[str]) -> dict[str, Checkpoint]:
    """By the label of their rows. Checkpoints that share a name are numbered."""
    labelled: dict[str, Checkpoint] = {}
    for number, reference in enumerate(references, 1):
        checkpoint = Checkpoint.open(workspace, reference)
        if any(checkpoint.input.fingerprint == other.input.fingerprint for other in labelled.values()):
            raise SettingsError(f"--checkpoints has the model {reference} twice.")
        name = checkpoint.input.name
        labelled[f"{name}-{number}" if name in labelled else name] = checkpoint
    return labelled


def _one_run(settings: CompareSettings, label: str, method: str, seed: int) -> FinetuneSettings:
    name = ".".join((settings.name, re.sub(r"[^\w.+@-]", "-", label), method, str(seed)))
    shared = settings.model_dump(include=set(TuningSettings.model_fields))
    return FinetuneSettings.parse(shared, {"name": name, "checkpoint": label, "method": method, "seed": seed})
