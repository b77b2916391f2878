"""Fine-tunes a checkpoint, scores the result and saves it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact, write_json
from causalbert.core.cards import dev_notice
from causalbert.core.encoder.weights import Weights
from causalbert.core.file_names import SCORES_FILE
from causalbert.core.progress import say
from causalbert.core.training.metrics_log import check_trackers
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace, Writer
from causalbert.finetune.agreement import ANNOTATORS_FILE
from causalbert.finetune.card import classifier_card
from causalbert.finetune.causality.methods import METHODS, annotators_for
from causalbert.finetune.classifier import Classifier, save_classifier
from causalbert.finetune.inputs import Inputs
from causalbert.finetune.knowledge import Knowledge
from causalbert.finetune.labels import gold_labels
from causalbert.finetune.learning import learn
from causalbert.finetune.metrics import Scores, best_threshold, score
from causalbert.finetune.prediction import predictions_file, probabilities_of, write_predictions
from causalbert.finetune.producing import produce_classifier
from causalbert.finetune.search import search
from causalbert.finetune.settings import FinetuneSettings, TuningSettings
from causalbert.finetune.splits import Splits
from causalbert.finetune.task import Task
from causalbert.tokenizer.checkpoint import Checkpoint

_CANDIDATES_TO_JUDGE_ANNOTATORS_BY = 500


def finetune(settings: FinetuneSettings) -> Artifact:
    """Trains a classifier, or resumes or reuses the one of that name. Its `counts["metrics"]` has the scores."""
    workspace = Workspace(settings.workspace)
    workspace.folder("classifier", settings.name)
    splits = read_splits(settings)
    annotators_for(settings.method, splits.train)  # so that a refusal comes before any download
    checkpoint = Checkpoint.open(workspace, settings.checkpoint, packed_only=False)
    knowledge = Knowledge.open(workspace, settings.background) if settings.background else None
    return run_task(Task.of(settings, checkpoint, splits, knowledge), Processes())


def read_splits(settings: TuningSettings) -> Splits:
    check_trackers(settings.tracker)
    splits = Splits.read(settings.data, settings.columns)
    for note in splits.notes:
        say(note)
    if agreed := splits.agreement:
        say(agreed.summary)
    return splits


def run_task(task: Task, processes: Processes) -> Artifact:
    def train(scratch: Path) -> Writer:
        trials = search(task, processes)
        tuning = trials[0].tuning if trials else task.tuning
        inputs, weights = learn(task, tuning, processes, scratch)
        searched = [vars(trial.tuning) | {"average_precision": trial.average_precision} for trial in trials]
        return lambda folder: _write(task, inputs, weights, folder) | {"tuning": vars(tuning), "search": searched}

    classifier = produce_classifier(task.settings.name, task.identity, task.settings, processes, train, classifier_card)
    for part, scores in classifier.counts["metrics"].items():
        say(f"  {part}: {Scores(**scores)}")
    if notice := dev_notice(classifier):
        threshold = classifier.counts["threshold"]
        say(f"  {notice} The threshold is {threshold:.3g}.")
    return classifier


def _write(task: Task, inputs: Inputs, weights: Weights, folder: Path) -> dict[str, Any]:
    splits, settings, design = task.splits, task.settings, inputs.design
    classifier = Classifier(inputs, weights, settings.precision)
    predictions = {name: list(classifier.stream(one.candidate for one in part)) for name, part in splits.scored.items()}
    dev_labels, chosen_on_dev = gold_labels(splits.scored["dev"], None), ["settings"] * settings.search
    overruled = any(example.label_overrules_majority for example in splits.train)
    if (overruled or METHODS[settings.method].tunes_threshold) and 0 < sum(dev_labels) < len(dev_labels):
        design = replace(design, threshold=best_threshold(dev_labels, probabilities_of(predictions["dev"])))
        chosen_on_dev.append("threshold")
    metrics = {}
    for name, rows in predictions.items():
        labelled = (
            row if "error" in row else row | {"label": int(row["probability"] > design.threshold)} for row in rows
        )
        write_predictions(labelled, predictions_file(folder, name))
        labels = gold_labels(splits.scored[name], settings.score_field)
        metrics[name] = asdict(score(labels, probabilities_of(rows), design.threshold))
    save_classifier(replace(inputs, design=design), weights, folder)
    write_json(folder / SCORES_FILE, metrics)
    if agreed := splits.agreement:
        spread = splits.scored["dev"][:: -(-len(dev_labels) // _CANDIDATES_TO_JUDGE_ANNOTATORS_BY)]
        learned = classifier.unreliability(example.candidate for example in spread)
        write_json(folder / ANNOTATORS_FILE, asdict(agreed.with_unreliability(learned)))
    return {
        "metrics": metrics,
        "chosen_on_dev": chosen_on_dev,
        "data": splits.counts(),
        "dropped": {"cannot_be_read": len(splits.train) - len(task.train)},
        "lineage": task.checkpoint.lineage,
        **{
            name: getattr(design, name)
            for name in ("threshold", "max_length", "reads_spans", "reads_background", "index")
        },
    }
