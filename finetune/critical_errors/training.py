"""`causalbert ced train`: fine-tunes a checkpoint, and saves the epoch that is best on dev."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.core.progress import say
from causalbert.core.staging import remove_folder
from causalbert.core.training.metrics_log import METRICS_FILE, check_trackers
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.best_epoch import BestEpoch
from causalbert.finetune.critical_errors.card import detector_card
from causalbert.finetune.critical_errors.data import Data
from causalbert.finetune.critical_errors.extraction import Extractor
from causalbert.finetune.critical_errors.predictions import say_dev_results, write_dev_results
from causalbert.finetune.critical_errors.settings import TrainSettings, TuningSettings
from causalbert.finetune.critical_errors.task import Task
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
    if settings.soft_targets and all(set(part.soft_targets) <= {0, 1} for part in data.each("train")):
        say("Warning: no segment's scores disagree, so --soft-targets has nothing to add.")
    return Checkpoint.open(workspace, settings.checkpoint, packed_only=False), data, Extractor(workspace, settings.cuts)


def run_task(task: Task, processes: Processes) -> Artifact:
    settings, identity, workspace = task.settings, task.identity, Workspace(task.settings.workspace)
    folder = workspace.folder("classifier", settings.name)
    scratch = workspace.cache_folder(replace(identity, kind="finetuning"))
    with processes.first_holds(workspace.lock(scratch, wait=False)):
        if detector := processes.on_first(lambda: workspace.reusable(folder, identity, overwrite=settings.overwrite)):
            say(f"Reusing {folder}.")
        else:
            dev = [(part, task.encoded(part)) for part in task.data.each("dev")]
            keeper, fit = BestEpoch(scratch, settings, task.design, dev), task.fit()
            replace(fit, after_epoch=keeper.consider).run(processes, scratch)
            cut = int(fit.epochs.sequences.per_sequence["is_cut"].sum())
            detector = processes.on_first(lambda: _save(task, keeper, cut))
    say_dev_results(detector)
    return detector


def _save(task: Task, keeper: BestEpoch, cut: int) -> Artifact:
    settings, best, scratch = task.settings, keeper.best, keeper.folder

    def write(folder: Path) -> dict[str, Any]:
        for file in (keeper.weights_file, scratch / METRICS_FILE):
            shutil.copy(file, folder)
        if (scratch / "logs").exists():
            shutil.copytree(scratch / "logs", folder / "logs")
        task.design.write(folder)
        task.checkpoint.tokenizer.save(folder, task.design.max_length)
        return write_dev_results(task.data.each("dev"), best.verdicts, folder) | {
            "chosen_on_dev": ["epoch"] * (settings.epochs > 1) + ["threshold"] * settings.tune_threshold,
            "best_epoch": best.number,
            "mcc_by_epoch": [epoch.mcc for epoch in keeper.epochs()],
            "parameters": best.parameters,
            "train": {
                one.pair: {"segments": len(one), "errors": int(one.labels.sum())} for one in task.data.each("train")
            },
            "cut_short": cut,
            "max_length": task.design.max_length,
            "lineage": task.checkpoint.lineage,
        }

    workspace = Workspace(settings.workspace)
    saved = workspace.produce(settings.name, task.identity, write, card=detector_card, overwrite=settings.overwrite)
    remove_folder(scratch)
    return saved
