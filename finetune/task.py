"""One fine-tuning run, checked and encoded before any model is loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from causalbert.core.artifacts import Identity, Input
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.errors import InputError
from causalbert.finetune.candidates import background_of
from causalbert.finetune.causality.methods import METHODS, annotators_for
from causalbert.finetune.design import Design
from causalbert.finetune.encoding import SCORED_AS_NEGATIVE, report_unfit
from causalbert.finetune.fitting import max_length_for
from causalbert.finetune.inputs import Inputs
from causalbert.finetune.knowledge import Knowledge
from causalbert.finetune.labels import Labelled, gold_labels
from causalbert.finetune.settings import FinetuneSettings
from causalbert.finetune.shared_texts import by_text_for_training
from causalbert.finetune.splits import Splits
from causalbert.tokenizer.checkpoint import Checkpoint

_LOSS_WEIGHTS = [0.4, 0.4, 0.2]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The settings that a search can choose."""

    epochs: int
    learning_rate: float
    loss_weights: list[float] | None

    def __str__(self) -> str:
        weights = f", loss weights {' '.join(f'{one:.2g}' for one in self.loss_weights)}" if self.loss_weights else ""
        return f"{self.epochs} epoch{'s' * (self.epochs > 1)} at {self.learning_rate:g}{weights}"


@dataclass(frozen=True)
class Task:
    settings: FinetuneSettings
    checkpoint: Checkpoint
    splits: Splits
    inputs: Inputs
    train: Sequences
    """One for each candidate whose spans fit."""

    @classmethod
    def of(
        cls, settings: FinetuneSettings, checkpoint: Checkpoint, splits: Splits, knowledge: Knowledge | None = None
    ) -> Self:
        candidates = [example.candidate for example in splits.train]
        design = Design(
            method=settings.method,
            encoder=checkpoint.config.with_dropout(settings.dropout),
            annotators=annotators_for(settings.method, splits.train),
            loss_weights=None,
            max_length=max_length_for(checkpoint, settings.max_length),
            reads_spans=_all_or_none(bool(candidate.spans) for candidate in candidates),
            reads_arguments=any(candidate.has_arguments for candidate in candidates),
            reads_background=bool(knowledge) or _all_or_none(background_of(one.row) is not None for one in candidates),
            index=knowledge.record if knowledge else None,
        )
        inputs = Inputs(design, checkpoint.tokenizer, knowledge)
        sequences, problems = inputs.encode(candidates)
        report_unfit(candidates, problems, "are left out of training")
        kept = [example for number, example in enumerate(splits.train) if number not in problems]
        # A fault in dev or test must not come to light only after training.
        for part in splits.scored.values():
            candidates = [example.candidate for example in part]
            report_unfit(candidates, inputs.encode(candidates)[1], SCORED_AS_NEGATIVE)
            gold_labels(part, settings.score_field)
        if settings.search and not settings.search_folds and len({one.label for one in splits.half_of_dev}) < 2:
            raise InputError(
                f"The half of {splits.input.name}'s dev part that --search scores on has one label only. "
                "Give a larger dev part, or add --search-folds 5."
            )
        return cls(settings, checkpoint, splits, inputs, sequences.with_per_sequence(**_targets(kept, design)))

    @property
    def tuning(self) -> Tuning:
        """As given, or the method's defaults."""
        settings, method = self.settings, METHODS[self.settings.method]
        return Tuning(
            epochs=settings.epochs or method.epochs,
            learning_rate=settings.learning_rate or method.learning_rate,
            loss_weights=(settings.loss_weights or _LOSS_WEIGHTS) if method.has_loss_weights else None,
        )

    @property
    def weighted(self) -> Sequences:
        """The training candidates, as the method reads them."""
        if METHODS[self.settings.method].reads_text_once:
            return by_text_for_training(self.train)
        return self.train.with_per_sequence(weights=np.ones(len(self.train)))

    @property
    def identity(self) -> Identity:
        settings = self.settings
        recorded = settings.recorded() | {"method_version": METHODS[settings.method].version}
        if settings.search:
            recorded["search_epochs"], recorded["search_rates"] = settings.grid(settings.method)
        else:
            recorded = {name: one for name, one in recorded.items() if not name.startswith("search_")}
            recorded |= vars(self.tuning)
        return Identity("classifier", recorded, self.sources)

    @property
    def sources(self) -> dict[str, Input]:
        sources = {"checkpoint": self.checkpoint.input, "data": self.splits.input}
        if knowledge := self.inputs.knowledge:
            sources["background"] = knowledge.input
        return sources

    def with_settings(self, **changes: Any) -> Self:
        """For changes that leave the encoded candidates as they are."""
        return replace(self, settings=self.settings.model_copy(update=changes))


def _all_or_none(facts: Iterable[bool]) -> bool | None:
    """None where they are mixed."""
    seen = set(facts)
    return seen.pop() if len(seen) == 1 else None


def _targets(examples: Sequence[Labelled], design: Design) -> dict[str, NDArray[Any]]:
    """As `Targets` reads them. A row lists only who judged, so its size does not grow with the crowd's."""
    numbers = {name: number for number, name in enumerate(design.annotators)}
    most = max(len(example.judgments) for example in examples) if numbers else 0
    judges, judgments = np.full((len(examples), most), -1, np.int32), np.zeros((len(examples), most), np.int8)
    for row, example in enumerate(examples if numbers else []):
        for column, (name, judgment) in enumerate(sorted(example.judgments.items())):
            judges[row, column], judgments[row, column] = numbers[name], judgment
    return {
        "labels": np.array([example.label for example in examples]),
        "votes": np.array([example.votes for example in examples]),
        "judges": judges,
        "judgments": judgments,
    }
