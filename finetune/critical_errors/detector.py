"""Trained detectors, alone and in ensembles."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from causalbert.core.artifacts import Artifact
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.weights import Weights, read_tensors
from causalbert.core.errors import ArtifactError, SettingsError
from causalbert.core.file_names import WEIGHTS_FILE
from causalbert.core.progress import say
from causalbert.core.tables import read_rows
from causalbert.core.training.settings import Precision
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.design import Design, open_classifier
from causalbert.finetune.critical_errors.encoding import encode
from causalbert.finetune.critical_errors.extraction import Extractor
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.model import SequenceClassifier, classifier_of
from causalbert.finetune.critical_errors.predictions import dev_file
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.verdicts import Verdicts
from causalbert.finetune.given_rows import given_rows
from causalbert.finetune.inference import Inference
from causalbert.finetune.significance import Floats
from causalbert.tokenizer.loading import Tokenizer


class Detector(ABC):
    def __init__(self, workspace: Workspace, artifact: Artifact, precision: Precision | None = None) -> None:
        self.workspace, self.artifact, self.precision = workspace, artifact, precision
        self.thresholds: dict[str, float] = artifact.counts["thresholds"]
        """For each pair that it has learned."""

    @staticmethod
    def from_pretrained(
        reference: str | Path, *, workspace: str | Path = "workspace", precision: Precision | None = None
    ) -> Detector:
        """One model or an ensemble, by its name in the workspace, its folder or its hub id."""
        home = Workspace(Path(workspace))
        artifact = open_classifier(home, str(reference))
        return (Ensemble if "members" in artifact.counts else Single)(home, artifact, precision)

    def predict(self, segments: Iterable[Mapping[str, Any]], pair: str | None = None) -> list[dict[str, Any]]:
        """For segments such as `{"source": "Do not drink it.", "translation": "Trink es."}`."""
        part = Part.of(given_rows(segments, "segment"), pair or self.only_pair())
        return self.verdicts(part).rows(part.rows) if len(part) else []

    def only_pair(self) -> str:
        if len(self.thresholds) > 1:
            raise SettingsError(f"{self.artifact.name} knows {', '.join(self.thresholds)}. Say which, with --pair.")
        return next(iter(self.thresholds))

    def on_dev(self, part: Part) -> Verdicts:
        """As stored, if this is the dev part that it was made with."""
        stored = dev_file(self.artifact.path, part.pair)
        if self.artifact.counts["dev"].get(part.pair) != part.fingerprint or not stored.exists():
            return self.verdicts(part)
        rows = [row.values for row in read_rows(stored, ["logit", "label"])]
        logits, labels = [row["logit"] for row in rows], [row["label"] == "ERR" for row in rows]
        return Verdicts(np.array(logits), self.thresholds[part.pair], np.array(labels))

    @abstractmethod
    def verdicts(self, part: Part) -> Verdicts: ...

    @abstractmethod
    def size(self, pair: str) -> tuple[int, int]:
        """The bytes and the parameters of the weights that judge this pair."""

    def _unknown(self, pair: str) -> str:
        return f"{self.artifact.name} has learned {', '.join(self.thresholds)}, and not {pair}."


class Single(Detector):
    def verdicts(self, part: Part) -> Verdicts:
        design = self._design
        if part.pair not in self.thresholds:
            if design.feature:
                raise SettingsError(f"{self._unknown(part.pair)} Its feature needs one of those: see --pair.")
            say(f"Warning: {self._unknown(part.pair)}")
        sequences = sequences_of(part, design, self._tokenizer, self._extractor)
        return Verdicts.of(self._judge.logits(sequences), self.thresholds.get(part.pair, 0.0))

    def size(self, pair: str) -> tuple[int, int]:
        return (self.artifact.path / WEIGHTS_FILE).stat().st_size, self.artifact.counts["parameters"]

    @cached_property
    def _design(self) -> Design:
        return Design.read(self.artifact.path)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.artifact.path)

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.workspace, self._design.cuts)

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self._design, read_tensors(self.artifact.path / WEIGHTS_FILE), self.precision)


class Ensemble(Detector):
    """Holds no weights. Its members are loaded one at a time, so that memory does not grow with their number."""

    def verdicts(self, part: Part) -> Verdicts:
        each = [Single(self.workspace, one, self.precision).verdicts(part) for one in self._members(part.pair)]
        return Verdicts.combined(each, self.artifact.settings["by"], self.thresholds[part.pair])

    def size(self, pair: str) -> tuple[int, int]:
        size, parameters = zip(*(Single(self.workspace, one).size(pair) for one in self._members(pair)), strict=True)
        return sum(size), sum(parameters)

    def _members(self, pair: str) -> Sequence[Artifact]:
        if pair not in self.thresholds:
            raise SettingsError(f"{self._unknown(pair)} See --pair.")
        members = []
        for reference, fingerprint in self.artifact.counts["members"][pair].items():
            # Where the folder of classifiers has moved, the members have moved with the ensemble.
            beside = self.artifact.path.resolve().parent / reference
            members.append(open_classifier(self.workspace, str(beside) if beside.is_dir() else reference))
            if members[-1].fingerprint != fingerprint:
                raise ArtifactError(
                    f"{reference} has changed since the ensemble {self.artifact.name} was made. "
                    "Repeat the ensemble's command with --overwrite."
                )
        return members


class Judge:
    """A model that is ready to predict."""

    def __init__(self, design: Design, weights: Weights, precision: Precision | None) -> None:
        self.model: SequenceClassifier = classifier_of(design.encoder, weights, counts=design.counts)
        if missing := dict(self.model.named_parameters()).keys() - weights.keys():
            raise ArtifactError(f"The classifier's {WEIGHTS_FILE} is incomplete: it has no {min(missing)}.")
        self.inference = Inference(self.model, precision)

    def logits(self, sequences: Sequences) -> Floats:
        return self.inference.logits(self.model.log_odds, sequences)


def sequences_of(part: Part, design: Design, tokenizer: Tokenizer, extractor: Extractor) -> Sequences:
    """The one way from a file to a model's input, in training and in predicting."""
    values = extractor.values(FEATURES[design.feature].kind, part, design.origins[part.pair]) if design.feature else {}
    return encode(part, values, design, tokenizer)
