"""Fine-tunes a checkpoint, scores the result and saves it."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact, write_json
from causalbert.core.encoder.weights import Weights, read_stock
from causalbert.core.progress import say
from causalbert.core.staging import remove_folder
from causalbert.core.training.engine import Engine
from causalbert.core.training.loop import Job, train
from causalbert.core.training.metrics_log import METRICS_FILE, check_trackers
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.card import classifier_card
from causalbert.finetune.causality.methods import Method
from causalbert.finetune.classifier import Classifier, Prediction
from causalbert.finetune.labels import gold_labels
from causalbert.finetune.metrics import Scores, best_threshold, score
from causalbert.finetune.prediction import probabilities_of, write_predictions
from causalbert.finetune.settings import FinetuneSettings, TuningSettings
from causalbert.finetune.splits import Splits
from causalbert.finetune.task import Task
from causalbert.tokenizer.checkpoint import Checkpoint


def finetune(settings: FinetuneSettings) -> Artifact:
    """Trains a classifier, or resumes or reuses the one of that name. Its `counts["metrics"]` has the scores."""
    workspace = Workspace(settings.workspace)
    workspace.folder("classifier", settings.name)
    splits = read_splits(settings)
    return run_task(Task.of(settings, Checkpoint.open(workspace, settings.checkpoint), splits), Processes())


def read_splits(settings: TuningSettings) -> Splits:
    check_trackers(settings.tracker)
    splits = Splits.read(settings.data, settings.columns)
    for note in splits.notes:
        say(note)
    return splits


def run_task(task: Task, processes: Processes) -> Artifact:
    settings, identity, workspace = task.settings, task.identity, Workspace(task.settings.workspace)
    folder = workspace.folder("classifier", settings.name)
    scratch = workspace.root / "cache" / f"finetuning-{identity.fingerprint}"
    with processes.first_holds(workspace.lock(scratch, wait=False)):
        classifier = processes.on_first(lambda: workspace.reusable(folder, identity, overwrite=settings.overwrite))
        if classifier:
            say(f"Reusing {folder}.")
        else:
            weights = _train(task, processes, scratch)

            def save() -> Artifact:
                saved = workspace.produce(
                    settings.name,
                    identity,
                    lambda staging: _write(task, weights, scratch, staging),
                    card=classifier_card,
                    overwrite=settings.overwrite,
                )
                remove_folder(scratch)
                return saved

            classifier = processes.on_first(save)
    for part, scores in classifier.counts["metrics"].items():
        say(f"  {part}: {Scores(**scores)}")
    return classifier


def _train(task: Task, processes: Processes, scratch: Path) -> Weights:
    settings = task.settings
    engine = Engine(starting_model(task), settings, processes, next(task.batches(0))[0])
    say(f"Fine-tuning {task.checkpoint.input.name} with {settings.method}, {task.steps:,} steps. {engine.describe()}.")
    schedule = Schedule(steps=task.steps, peak_rate=settings.learning_rate, warmup_fraction=settings.warmup_fraction)
    weights, _ = train(engine, Job(title=settings.name, folder=scratch, schedule=schedule, batches=task.batches))
    return weights


def starting_model(task: Task) -> Method:
    """Each of a method's readers starts from the checkpoint. Role embeddings and heads start random."""
    pretrained = read_stock(task.checkpoint.folder, task.checkpoint.config)
    if "encoder.pooler.weight" not in pretrained:
        say(f"{task.checkpoint.input.name} has no pooler, so that starts fresh.")
    return task.design.model(lambda name: pretrained.get(name.partition(".")[2]), task.settings.seed)


def _write(task: Task, weights: Weights, scratch: Path, folder: Path) -> dict[str, Any]:
    splits = task.splits
    classifier = Classifier(task.design, weights, task.checkpoint.tokenizer, task.settings.precision)

    def predictions_for(part: str) -> list[Prediction]:
        return list(classifier.stream(example.candidate for example in splits.scored[part]))

    dev_labels = gold_labels(splits.scored["dev"], None)
    if any(example.label_overrules_majority for example in splits.train) and any(dev_labels):
        threshold = best_threshold(dev_labels, probabilities_of(predictions_for("dev")))
        classifier.design = replace(task.design, threshold=threshold)
        say(f"The labels are not the majority's, so the threshold was tuned on dev: {threshold:.3f}.")
    metrics = {}
    for name, part in splits.scored.items():
        predictions = predictions_for(name)
        write_predictions(predictions, folder / f"{name}_predictions.jsonl")
        labels = gold_labels(part, task.settings.score_field)
        metrics[name] = asdict(score(labels, probabilities_of(predictions), classifier.design.threshold))
    classifier.save(folder)
    write_json(folder / "metrics.json", metrics)
    shutil.copy(scratch / METRICS_FILE, folder)
    if (scratch / "logs").exists():
        shutil.copytree(scratch / "logs", folder / "logs")
    design = {name: getattr(classifier.design, name) for name in ("threshold", "max_length", "reads_spans")}
    dropped = {"spans_do_not_fit": len(splits.train) - len(task.train)}
    return {
        "metrics": metrics,
        "data": splits.counts(),
        "dropped": dropped,
        "lineage": task.checkpoint.lineage,
        **design,
    }
