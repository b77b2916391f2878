"""Fine-tunes any model that is built on a checkpoint: epochs of shuffled batches, on the one training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.sequences import Integers, Sequences
from causalbert.core.encoder.weights import WORDS, Weights
from causalbert.core.errors import SettingsError
from causalbert.core.progress import say
from causalbert.core.training.engine import Engine
from causalbert.core.training.loop import Job, train
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import Processes
from causalbert.core.training.settings import TrainingSettings
from causalbert.tokenizer.checkpoint import Checkpoint


def max_length_for(checkpoint: Checkpoint, wanted: int | None) -> int:
    longest = checkpoint.longest_trained
    if wanted and wanted > longest:
        raise SettingsError(
            f"--max-length {wanted} exceeds the {longest} tokens that {checkpoint.input.name} was trained on. "
            f"Use {longest} or fewer."
        )
    return wanted or longest


@dataclass(frozen=True, kw_only=True)
class Epochs:
    sequences: Sequences
    """With `weights` for each sequence, or for each of its items. A batch's are scaled to sum to 1."""
    count: int
    batch_size: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.sequences) // self.batch_size)

    @property
    def steps(self) -> int:
        return self.count * self.steps_per_epoch

    def order(self, epoch: int) -> Integers:
        return np.random.default_rng([self.seed, epoch]).permutation(len(self.sequences))

    def batches(self, done: int, cursor: None = None) -> Iterator[tuple[Sequences, None]]:
        """The step alone says where the data stands. An epoch's last batch is smaller, so that none is dropped."""
        first_epoch, skip = divmod(done, self.steps_per_epoch)
        for epoch in range(first_epoch, self.count):
            order = self.order(epoch)
            for start in range(skip * self.batch_size if epoch == first_epoch else 0, len(order), self.batch_size):
                yield _with_weights_summing_to_one(self.sequences.take(order[start : start + self.batch_size])), None


def _with_weights_summing_to_one(batch: Sequences) -> Sequences:
    weights = batch.items.per_token["weights"] if batch.items else batch.per_sequence["weights"]
    weights = (weights / weights.sum()).astype(np.float32)
    if batch.items:
        return replace(batch, items=batch.items.with_per_token(weights=weights))
    return batch.with_per_sequence(weights=weights)


@dataclass(frozen=True, kw_only=True)
class Fit:
    title: str
    model: Callable[[EncoderConfig, Weights], nn.Module]
    """Makes the starting model from an encoder's config and weights."""
    config: EncoderConfig
    pretrained: Weights
    epochs: Epochs
    peak_rate: float
    warmup_fraction: float
    settings: TrainingSettings
    after_epoch: Callable[[int, Weights], None] | None = None
    """Sees each epoch's number, from 1, and its whole weights, on the first process. A resume may show one again."""

    def run(self, processes: Processes, folder: Path) -> Weights:
        """Resumes from what `folder` holds. The weights are whole on the first process."""
        schedule = Schedule(steps=self.epochs.steps, peak_rate=self.peak_rate, warmup_fraction=self.warmup_fraction)
        if self.config.stock:
            return self._train(schedule, processes, folder, lambda weights, _: weights)
        # Most rows of a large vocabulary never occur in a task, and an optimizer step over them all is costly.
        sequences = self.epochs.sequences
        used, ids = np.unique(sequences.per_token["ids"], return_inverse=True)
        rows, words = torch.from_numpy(used), self.pretrained[WORDS].float()
        trimmed = replace(
            self,
            config=replace(self.config, vocab_size=len(used)),
            pretrained=self.pretrained | {WORDS: words[rows]},
            epochs=replace(self.epochs, sequences=sequences.with_per_token(ids=ids)),
        )

        def whole(weights: Weights, steps: int) -> Weights:
            # Decay is all that AdamW does to a row without gradients.
            rates = map(schedule.rate, range(1, steps + 1))
            decay = math.prod(1 - rate * self.settings.weight_decay for rate in rates)
            tables = [name for name in weights if name.endswith("words.weight")]
            return weights | {name: (words * decay).index_copy_(0, rows, weights[name].cpu()) for name in tables}

        return trimmed._train(schedule, processes, folder, whole)

    def _train(
        self, schedule: Schedule, processes: Processes, folder: Path, whole: Callable[[Weights, int], Weights]
    ) -> Weights:
        model = self.model(self.config, self.pretrained)
        engine = Engine(model, self.settings, processes, next(self.epochs.batches(0))[0])
        say(f"Fine-tuning {self.title}, {schedule.steps:,} steps. {engine.describe()}.")
        job = Job(title=self.title, folder=folder, schedule=schedule, batches=self.epochs.batches)
        if after_epoch := self.after_epoch:
            every = self.epochs.steps_per_epoch
            job = replace(job, visit=lambda step, now: after_epoch(step // every, whole(now, step)), visit_every=every)
        weights = train(engine, job)[0]
        return whole(weights, schedule.steps) if processes.is_first else weights
