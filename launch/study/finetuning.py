"""Fine-tunes one model for one row of a task's table, over all seeds and folds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Self

from causalbert.core.artifacts import Identity, Input
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.errors import SettingsError
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.causality.methods import METHODS, annotators_for
from causalbert.finetune.comparison import Entry, classifier_names, run_entries, tasks_of
from causalbert.finetune.knowledge import Knowledge
from causalbert.finetune.outcome import Outcome
from causalbert.finetune.settings import CompareSettings
from causalbert.finetune.splits import Splits
from causalbert.launch.study.arms import Model
from causalbert.launch.study.cost import Work
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.shared_tokenizer import load_tokenizer
from causalbert.launch.study.stage import Reference, Stage, stages_of
from causalbert.launch.study.tasks import Row, StudyTask
from causalbert.tokenizer.checkpoint import Checkpoint

_BYTES_IN_A_TOKEN = 4.5
"""Of UTF-8, in English and in Japanese alike."""
_SEEDS_APART = 1000


@dataclass(kw_only=True, eq=False)
class FinetuneStage(Stage):
    phase = "finetuning"
    trains = True
    task: StudyTask
    row: Row
    model: Model
    settings: CompareSettings
    shared_length: int
    """The most tokens that all the task's models are trained on."""

    @classmethod
    def of(cls, task: StudyTask, row: Row, model: Model, background: Reference | None, shared_length: int) -> Self:
        one_row = {"checkpoints": [model.reference.name], "methods": [row.method], "background_for": []}
        # Repeats stand for independent draws, so they must not share a seed's luck.
        seed = task.settings.seed + _SEEDS_APART * model.repeat
        own = {"background": background and background.name, "seed": seed}
        settings = task.settings.model_copy(update=one_row | own)
        names = classifier_names(settings, model.label, row.method, background=bool(background))
        with at(f"tasks.{task.name}"):
            if (settings.max_length or 0) > model.longest_trained:
                raise SettingsError(
                    f"--max-length {settings.max_length} exceeds the {model.longest_trained} tokens that the arm "
                    f"{row.arm} is trained on. Use {model.longest_trained} or fewer."
                )
            workspace = Workspace(settings.workspace)
            folders = [workspace.folder("classifier", name) for folds in names.values() for name in folds]
        trials = len(_searched_epochs(settings))
        length = settings.max_length or shared_length
        summary = f"{len(folders)} classifier{'s' * (len(folders) > 1)}" + f", {trials} trials" * bool(trials)
        return cls(
            title=f"{task.name}: {Row(model.label, row.method, row.background)}",
            summary=summary + f", up to {length} tokens" * (length < model.longest_trained),
            needs=stages_of([model.reference, background]),
            folders=folders,
            job=partial(fine_tune, settings, model.label, shared_length),
            work=_work(settings, task.splits, model, length),
            task=task,
            row=row,
            model=model,
            settings=settings,
            shared_length=shared_length,
        )

    def _identities(self) -> Iterable[Identity]:
        runs = tasks_of(self.settings, _entry(self.settings, self.model.label, self.shared_length), self.task.folds)
        return (task.identity for run in runs for task in run)

    def outcome(self) -> Outcome:
        return fine_tune(self.settings, self.model.label, self.shared_length, self.task.splits)

    def rehearse(self) -> None:
        """Checks the candidates against the model to come. If their spans did not fit, it would be trained in vain."""
        tokenizer = load_tokenizer(Workspace(self.settings.workspace), self.model.tokenizer.name)
        stand_in = Checkpoint(Input(self.row.arm, ""), EncoderConfig(), tokenizer, self.model.longest_trained, [])
        entry = Entry(self.row.arm, stand_in, self.row.method, None, self.shared_length)
        tasks_of(self.settings, entry, self.task.folds)


def fine_tune(settings: CompareSettings, label: str, shared_length: int, splits: Splits | None = None) -> Outcome:
    splits = splits or Splits.read(settings.data, settings.columns)
    return run_entries(settings, splits, [_entry(settings, label, shared_length)], Processes())


def _entry(settings: CompareSettings, label: str, shared_length: int) -> Entry:
    workspace = Workspace(settings.workspace)
    checkpoint = Checkpoint.open(workspace, settings.checkpoints[0], packed_only=False)
    knowledge = Knowledge.open(workspace, settings.background) if settings.background else None
    return Entry(label, checkpoint, settings.methods[0], knowledge, shared_length)


def _searched_epochs(settings: CompareSettings) -> list[int]:
    """Of each trial. Those for the loss weights are counted at the most epochs."""
    if not settings.search:
        return []
    epochs, rates = settings.grid(settings.methods[0])
    trials = epochs * len(rates)
    if METHODS[settings.methods[0]].has_loss_weights and not settings.loss_weights:
        trials += [max(epochs)] * math.comb(settings.search_weight_steps - 1, 2)
    return trials * (settings.search_folds or 1)


def _work(settings: CompareSettings, splits: Splits, model: Model, limit: int) -> Work:
    name, method = settings.methods[0], METHODS[settings.methods[0]]
    texts = [example.candidate.text for example in splits.train]
    sequences = list(dict.fromkeys(texts)) if method.reads_text_once else texts
    length = fmean(min(limit, 2 + len(text.encode(errors="replace")) / _BYTES_IN_A_TOKEN) for text in sequences)
    encoders = method.encoders(len(annotators_for(name, splits.train)))
    operations = len(sequences) * encoders * model.shape.operations(limit if settings.background else length)
    runs = [settings.epochs or method.epochs] * settings.seeds + _searched_epochs(settings)
    passes = Work(operations, len(texts) / settings.batch_size) * sum(runs)
    return (passes + Work(runs=len(runs))) * (settings.folds or 1)
