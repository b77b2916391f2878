"""Fine-tunes several checkpoints or methods in the same way, and reports how they differ."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.errors import SettingsError
from causalbert.core.progress import say
from causalbert.core.tables import read_rows
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.knowledge import Knowledge
from causalbert.finetune.labels import gold_labels
from causalbert.finetune.outcome import Arm, Outcome, Run
from causalbert.finetune.prediction import predictions_file
from causalbert.finetune.report.command import reproducing_command
from causalbert.finetune.report.report import Report
from causalbert.finetune.settings import CompareSettings, FinetuneSettings, TuningSettings
from causalbert.finetune.splits import Splits, leaks_of
from causalbert.finetune.task import Task
from causalbert.finetune.training import read_splits, run_task
from causalbert.tokenizer.checkpoint import Checkpoint


@dataclass(frozen=True)
class Entry:
    """A row of the table, before it has run."""

    label: str
    checkpoint: Checkpoint
    method: str
    knowledge: Knowledge | None
    shared_length: int | None = None
    """The most tokens that every row's checkpoint was trained on. Unless --max-length is given, none reads more."""


def compare(settings: CompareSettings) -> Report:
    """Each run is a classifier of its own, so a comparison that is repeated or widened trains only what is missing."""
    workspace, splits = Workspace(settings.workspace), read_splits(settings)
    checkpoints = _open_checkpoints(workspace, settings.checkpoints)
    knowledge = Knowledge.open(workspace, settings.background) if settings.background else None
    inputs = {"data": splits.input} | {f"checkpoint {label}": one.input for label, one in checkpoints.items()}
    inputs |= {"background": knowledge.input} if knowledge else {}
    # What the settings leave open, the methods decide.
    named = {name: METHODS[name] for name in (*settings.methods, *settings.background_for)}
    defaults = {name: [one.version, one.epochs, one.learning_rate, *settings.grid(name)] for name, one in named.items()}
    identity = Identity("report", settings.recorded() | {"method_defaults": defaults}, inputs)
    workspace.reusable(workspace.folder("report", settings.name), identity, overwrite=settings.overwrite)

    methods = [(method, knowledge if background else None) for method, background in settings.rows]
    lengths = {one.longest_trained for one in checkpoints.values()}
    if len(lengths) > 1 and not settings.max_length:
        say(f"Every checkpoint reads up to {min(lengths)} tokens, the most that all of them were trained on.")
    entries = [
        Entry(label, one, *method, min(lengths)) for (label, one), method in product(checkpoints.items(), methods)
    ]
    processes = Processes()
    outcome = run_entries(settings, splits, entries, processes)
    command = reproducing_command("compare", settings)
    report = Report.of(settings.name, [outcome], commands=[command], examples=settings.examples)
    say(f"The whole report: {processes.on_first(lambda: report.save(workspace, identity)) / 'report.html'}")
    return report


def run_entries(settings: CompareSettings, splits: Splits, entries: Sequence[Entry], processes: Processes) -> Outcome:
    """Trains or reuses every classifier. The entries stand in for the settings' checkpoints, methods and background."""
    workspace = Workspace(settings.workspace)
    folds = splits.cross_validation(settings.folds)
    planned = [tasks_of(settings, entry, folds) for entry in entries]
    for task in (task for runs in planned for run in runs for task in run):
        folder = workspace.folder("classifier", task.settings.name)
        workspace.reusable(folder, task.identity, overwrite=settings.overwrite)

    arms = []
    for entry, runs in zip(entries, planned, strict=True):
        done = [_run(tasks, [run_task(task, processes) for task in tasks]) for tasks in runs]
        background = entry.knowledge.corpus.name if entry.knowledge else None
        arms.append(Arm(checkpoint=entry.label, method=entry.method, background=background, runs=done))
    examples = [example for fold in folds for example in fold.scored[fold.reported_part]]
    return Outcome(
        data=splits.input.name,
        part="cross-validation" if settings.folds else splits.reported_part,
        against=settings.score_field or "label",
        train=splits.train,
        examples=examples,
        labels=np.array(gold_labels(examples, settings.score_field)),
        arms=arms,
        sample=any(one.sample for arm in arms for run in arm.runs for one in run.classifiers),
        leaks=leaks_of(folds),
    )


def classifier_names(settings: CompareSettings, label: str, method: str, *, background: bool) -> dict[int, list[str]]:
    """By seed, a name for each fold."""
    name = ".".join((settings.name, re.sub(r"[^\w.+@-]", "-", label), method + "+bk" * background))
    ends = [f".fold{number + 1}" for number in range(settings.folds)] if settings.folds else [""]
    seeds = range(settings.seed, settings.seed + settings.seeds)
    return {seed: [f"{name}.{seed}{end}" for end in ends] for seed in seeds}


def tasks_of(settings: CompareSettings, entry: Entry, folds: Sequence[Splits]) -> list[list[Task]]:
    """For each of an entry's runs, a task for each fold."""
    own: dict[str, object] = {"name": settings.name, "checkpoint": entry.label, "method": entry.method}
    if not settings.max_length and entry.shared_length and entry.shared_length < entry.checkpoint.longest_trained:
        own["max_length"] = entry.shared_length
    shared = settings.model_dump(include=set(TuningSettings.model_fields))
    if not METHODS[entry.method].has_loss_weights:
        shared["loss_weights"] = None
    checked = [Task.of(FinetuneSettings.parse(shared, own), entry.checkpoint, fold, entry.knowledge) for fold in folds]
    return [
        [task.with_settings(name=name, seed=seed) for task, name in zip(checked, names, strict=True)]
        for seed, names in classifier_names(
            settings, entry.label, entry.method, background=bool(entry.knowledge)
        ).items()
    ]


def _run(tasks: Sequence[Task], classifiers: list[Artifact]) -> Run:
    files = (predictions_file(one.path, tasks[0].splits.reported_part) for one in classifiers)
    rows = [row.values for file in files for row in read_rows(file, [])]
    return Run(
        checkpoint=tasks[0].checkpoint,
        seed=tasks[0].settings.seed,
        classifiers=classifiers,
        probabilities=np.array([row["probability"] or 0.0 for row in rows]),
        predicted=np.array([bool(row["label"]) for row in rows]),
    )


def _open_checkpoints(workspace: Workspace, references: list[str]) -> dict[str, Checkpoint]:
    """By the label of their rows. Checkpoints that share a name are numbered."""
    labelled: dict[str, Checkpoint] = {}
    for number, reference in enumerate(references, 1):
        checkpoint = Checkpoint.open(workspace, reference, packed_only=False)
        if any(checkpoint.input.fingerprint == other.input.fingerprint for other in labelled.values()):
            raise SettingsError(f"--checkpoints has the model {reference} twice.")
        name = checkpoint.input.name
        labelled[f"{name}-{number}" if name in labelled else name] = checkpoint
    return labelled
