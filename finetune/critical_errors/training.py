"""`causalbert ced train`: fine-tunes a checkpoint, and saves the epoch that is best on dev."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.core.progress import say
from causalbert.core.training.metrics_log import check_trackers
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace, Writer
from causalbert.finetune.critical_errors.best_epoch import BestEpoch
from causalbert.finetune.critical_errors.card import detector_card
from causalbert.finetune.critical_errors.data import Data
from causalbert.finetune.critical_errors.extraction import Extractor, warn_of_unused_models
from causalbert.finetune.critical_errors.predictions import say_dev_results, write_dev_results
from causalbert.finetune.critical_errors.settings import TrainSettings, TuningSettings
from causalbert.finetune.critical_errors.task import Task
from causalbert.finetune.producing import produce_classifier
from causalbert.tokenizer.checkpoint import Checkpoint


def train_detector(settings: TrainSettings) -> Artifact:
    """Trains a detector, or resumes or reuses the one of that name. Its `counts["metrics"]` has the dev scores."""
    Workspace(settings.workspace).folder("classifier", settings.name)
    task = Task.of(settings, *open_inputs(settings))
    for note in task.data.overlaps():
        say(note)
    return run_task(task, Processes())


def open_inputs(settings: TuningSettings) -> tuple[Checkpoint, Data, Extractor]:
    """The data comes first, so that a fault in it shows before any download."""
    check_trackers(settings.tracker)
    workspace, data = Workspace(settings.workspace), Data.read(settings, ["train", "dev"])
    warn_of_unused_models(settings, data.pairs)
    if settings.soft_targets and all(set(part.soft_targets) <= {0, 1} for part in data.each("train")):
        say("Warning: no segment's scores disagree, so --soft-targets has nothing to add.")
    return Checkpoint.open(workspace, settings.checkpoint, packed_only=False), data, Extractor(workspace, settings.cuts)


def run_task(task: Task, processes: Processes) -> Artifact:
    def train(scratch: Path) -> Writer:
        dev = [(part, task.encoded(part)) for part in task.data.each("dev")]
        keeper, fit = BestEpoch(scratch, task.settings, task.design, dev), task.fit()
        replace(fit, after_epoch=keeper.consider).run(processes, scratch)
        return partial(_write, task, keeper, int(fit.epochs.sequences.per_sequence["is_cut"].sum()))

    detector = produce_classifier(task.settings.name, task.identity, task.settings, processes, train, detector_card)
    say_dev_results(detector)
    return detector


def _write(task: Task, keeper: BestEpoch, cut: int, folder: Path) -> dict[str, Any]:
    settings, best = task.settings, keeper.best
    shutil.copy(keeper.weights_file, folder)
    task.design.write(folder)
    task.checkpoint.tokenizer.save(folder, task.design.max_length)
    return write_dev_results(task.data.each("dev"), best.verdicts, folder) | {
        "chosen_on_dev": ["epoch"] * (settings.epochs > 1) + ["threshold"] * settings.tune_threshold,
        "best_epoch": best.number,
        "mcc_by_epoch": [epoch.mcc for epoch in keeper.epochs()],
        "parameters": best.parameters,
        "train": {one.pair: {"segments": len(one), "errors": int(one.labels.sum())} for one in task.data.each("train")},
        "cut_short": cut,
        "max_length": task.design.max_length,
        "lineage": task.checkpoint.lineage,
    }
