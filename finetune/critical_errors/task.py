"""One training run, checked before any model is loaded."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from causalbert.core.artifacts import Identity, Input
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.stock import read_encoder
from causalbert.core.errors import InputError
from causalbert.finetune.critical_errors.data import Data
from causalbert.finetune.critical_errors.design import TASK, Design, Origin
from causalbert.finetune.critical_errors.detector import sequences_of
from causalbert.finetune.critical_errors.extraction import Extractor
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.model import classifier_of
from causalbert.finetune.critical_errors.sampler import BalancedEpochs
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import TrainSettings
from causalbert.finetune.critical_errors.vocabulary import resized_config, resized_weights
from causalbert.finetune.fitting import Epochs, Fit, max_length_for
from causalbert.tokenizer.checkpoint import Checkpoint

_CUTS_OF = {"toxic_above": "tox", "neutral_within": "sen", "neutral_log_odds": "sen"}


class NoFeatureError(InputError):
    """No side of any pair has the feature."""


@dataclass(frozen=True)
class Task:
    settings: TrainSettings
    checkpoint: Checkpoint
    data: Data
    extractor: Extractor
    design: Design

    @classmethod
    def of(cls, settings: TrainSettings, checkpoint: Checkpoint, data: Data, extractor: Extractor) -> Self:
        tokens = FEATURES[settings.feature].tokens if settings.feature else ()
        design = Design(
            encoder=resized_config(checkpoint.config.with_dropout(settings.dropout), len(tokens)),
            max_length=max_length_for(checkpoint, settings.max_length),
            unspaced=settings.unspaced,
            feature=settings.feature,
            cuts=settings.cuts,
            origins=_origins(settings, data, extractor),
        )
        return cls(settings, checkpoint, data, extractor, design)

    @property
    def identity(self) -> Identity:
        feature, inputs = self.settings.feature, {"checkpoint": self.checkpoint.input, "data": self.data.as_input()}
        recorded = {
            name: one for name, one in self.settings.recorded().items() if _CUTS_OF.get(name, feature) == feature
        }
        for pair, sides in self.design.origins.items():
            for side, origin in sides.items():
                name = origin.model.rpartition("/")[2] if origin.model else "a column"
                inputs[f"{pair} {side}"] = Input(name, origin.fingerprint or "of the data")
        return Identity("classifier", {**TASK, "pairs": self.data.pairs, **recorded}, inputs)

    def encoded(self, part: Part) -> Sequences:
        return sequences_of(part, self.design, self.checkpoint.tokenizer, self.extractor)

    def fit(self) -> Fit:
        settings, parts = self.settings, self.data.each("train")
        targets = np.concatenate([part.soft_targets if settings.soft_targets else part.labels for part in parts])
        sequences = Sequences.concatenate([self.encoded(part) for part in parts])
        sequences = sequences.with_per_sequence(targets=targets.astype(np.float32), weights=np.ones(len(targets)))
        epochs = Epochs(sequences=sequences, count=settings.epochs, batch_size=settings.batch_size, seed=settings.seed)
        pretrained = read_encoder(self.checkpoint.folder, self.checkpoint.config)
        return Fit(
            title=f"{settings.name} ({', '.join(self.data.pairs)} on {self.checkpoint.input.name})",
            model=partial(classifier_of, counts=self.design.counts, seed=settings.seed),
            config=self.design.encoder,
            pretrained=resized_weights(pretrained, len(self.design.token_ids), settings.seed),
            epochs=BalancedEpochs(**vars(epochs), labels=[one.labels for one in parts]) if settings.sampler else epochs,
            peak_rate=settings.learning_rate,
            warmup_fraction=settings.warmup_fraction,
            settings=settings,
        )


def _origins(settings: TrainSettings, data: Data, extractor: Extractor) -> dict[str, dict[str, Origin]]:
    if not settings.feature:
        return {}
    kind = FEATURES[settings.feature].kind
    origins = {part.pair: extractor.origins(kind, part, settings.models(kind)) for part in data.each("train")}
    if not any(origins.values()):
        raise NoFeatureError(
            f"--feature {settings.feature} needs {kind}, which neither side of {', '.join(data.pairs)} has. "
            f"Install or name a model, or bring the column `source_{kind}` or `translation_{kind}`."
        )
    return origins
