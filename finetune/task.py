"""One fine-tuning run, checked and encoded before any model is loaded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from causalbert.core.artifacts import Identity
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.errors import SettingsError
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.classifier import Design, require_spans_as_in_training
from causalbert.finetune.encoding import SCORED_AS_NEGATIVE, CandidateEncoder, report_unfit
from causalbert.finetune.labels import gold_labels
from causalbert.finetune.settings import FinetuneSettings
from causalbert.finetune.splits import Splits
from causalbert.tokenizer.checkpoint import Checkpoint


@dataclass(frozen=True)
class Task:
    settings: FinetuneSettings
    checkpoint: Checkpoint
    splits: Splits
    design: Design
    train: Sequences

    @classmethod
    def of(cls, settings: FinetuneSettings, checkpoint: Checkpoint, splits: Splits) -> Self:
        longest = checkpoint.longest_trained
        if settings.max_length and settings.max_length > longest:
            raise SettingsError(
                f"--max-length {settings.max_length} exceeds the {longest} tokens that {checkpoint.input.name} was "
                f"trained on. Use {longest} or fewer."
            )
        with_spans = {bool(example.candidate.spans) for example in splits.train}
        design = Design(
            method=settings.method,
            encoder=checkpoint.config.with_dropout(settings.dropout),
            annotators=METHODS[settings.method].annotators(splits.train),
            loss_weights=settings.loss_weights,
            max_length=settings.max_length or longest,
            reads_spans=with_spans.pop() if len(with_spans) == 1 else None,
        )
        encoder = CandidateEncoder(checkpoint.tokenizer, design.max_length)
        candidates = [example.candidate for example in splits.train]
        sequences, problems = encoder.encode(candidates)
        report_unfit(candidates, problems, "are left out of training")
        kept = [example for number, example in enumerate(splits.train) if number not in problems]
        train = sequences.with_per_sequence(
            labels=np.array([example.label for example in kept]),
            judgments=np.array([[one.judgments[name] for name in design.annotators] for one in kept], np.int64),
        )
        # A fault in dev or test must not come to light only after training.
        for part in splits.scored.values():
            candidates = [example.candidate for example in part]
            require_spans_as_in_training(candidates, design.reads_spans)
            report_unfit(candidates, encoder.encode(candidates)[1], SCORED_AS_NEGATIVE)
            gold_labels(part, settings.score_field)
        return cls(settings, checkpoint, splits, design, train)

    @property
    def identity(self) -> Identity:
        inputs = {"checkpoint": self.checkpoint.input, "data": self.splits.input}
        return Identity("classifier", self.settings.recorded(), inputs)

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.train) // self.settings.batch_size)

    @property
    def steps(self) -> int:
        return self.settings.epochs * self.steps_per_epoch

    def batches(self, done: int, cursor: None = None) -> Iterator[tuple[Sequences, None]]:
        """The step alone says where the data stands. An epoch's last batch is smaller, so that none is dropped."""
        first_epoch, skip = divmod(done, self.steps_per_epoch)
        size = self.settings.batch_size
        for epoch in range(first_epoch, self.settings.epochs):
            order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.train))
            for start in range(skip * size if epoch == first_epoch else 0, len(order), size):
                batch = self.train.take(order[start : start + size])
                yield batch.with_per_sequence(weights=np.full(len(batch), 1 / len(batch), np.float32)), None
