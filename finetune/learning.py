"""Trains a task's model with one choice of epochs, rate and loss weights."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from causalbert.core.encoder.stock import read_encoder
from causalbert.core.encoder.weights import WORDS, Weights
from causalbert.core.training.processes import Processes
from causalbert.finetune.causality.building import starting_model
from causalbert.finetune.fitting import Epochs, Fit
from causalbert.finetune.inputs import Inputs
from causalbert.finetune.task import Task, Tuning

_FEWEST_TEXTS_IN_A_BATCH = 4


def fit_for(task: Task, tuning: Tuning) -> Fit:
    settings, design = task.settings, tuned_inputs(task, tuning).design
    sequences = task.weighted
    # Where a sequence holds several candidates, a batch has --batch-size of them on average.
    texts = round(settings.batch_size * len(sequences) / len(task.train))
    batch_size = min(settings.batch_size, max(_FEWEST_TEXTS_IN_A_BATCH, texts))
    pretrained = read_encoder(task.checkpoint.folder, task.checkpoint.config)
    return Fit(
        title=f"{settings.name} ({settings.method} on {task.checkpoint.input.name}, {tuning})",
        model=partial(starting_model, design, settings.seed, _word_scale(task, pretrained)),
        config=design.encoder,
        pretrained=pretrained,
        epochs=Epochs(sequences=sequences, count=tuning.epochs, batch_size=batch_size, seed=settings.seed),
        peak_rate=tuning.learning_rate,
        warmup_fraction=settings.warmup_fraction,
        settings=settings,
    )


def learn(task: Task, tuning: Tuning, processes: Processes, scratch: Path) -> tuple[Inputs, Weights]:
    """All that a `Classifier` is made of. The weights are whole on the first process."""
    return tuned_inputs(task, tuning), fit_for(task, tuning).run(processes, scratch)


def tuned_inputs(task: Task, tuning: Tuning) -> Inputs:
    return replace(task.inputs, design=replace(task.inputs.design, loss_weights=tuning.loss_weights))


def _word_scale(task: Task, pretrained: Weights) -> float:
    """Of the embeddings of the task's own words."""
    return float(pretrained[WORDS][np.unique(task.train.per_token["ids"]).tolist()].float().std())
