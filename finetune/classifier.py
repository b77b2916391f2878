"""A fine-tuned classifier: its files, and its predictions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.weights import Weights, read_tensors, write_tensors
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import WEIGHTS_FILE
from causalbert.core.training.settings import Precision
from causalbert.core.workspace import Workspace
from causalbert.finetune.candidates import Candidate
from causalbert.finetune.causality.building import model_of
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.design import Design
from causalbert.finetune.given_rows import given_rows
from causalbert.finetune.inference import Inference
from causalbert.finetune.inputs import Inputs
from causalbert.finetune.knowledge import Knowledge
from causalbert.finetune.shared_texts import by_text
from causalbert.tokenizer.loading import Tokenizer

Prediction = dict[str, Any]

_CANDIDATES_READ_AT_ONCE = 4096
_MOST_ANNOTATORS_IN_A_ROW = 10


class Classifier:
    def __init__(self, inputs: Inputs, weights: Weights, precision: Precision | None = None) -> None:
        self.inputs, self.model = inputs, model_of(inputs.design, weights.get)
        if missing := self.model.state_dict().keys() - weights.keys():
            raise ArtifactError(f"The classifier's {WEIGHTS_FILE} is incomplete: it has no {min(missing)}.")
        self._inference = Inference(self.model, precision)

    @classmethod
    def from_pretrained(
        cls,
        reference: str | Path,
        *,
        workspace: str | Path = "workspace",
        background: str | Path | None = None,
        precision: Precision | None = None,
    ) -> Self:
        """By its name in the workspace, its folder or its hub id. So is `background`, the corpus it retrieves from."""
        home = Workspace(Path(workspace))
        artifact = home.open("classifier", str(reference))
        if "method" not in artifact.settings:
            raise ArtifactError(f"{reference} detects translation errors. Use it with `causalbert ced predict`.")
        folder, design = artifact.path, Design.read(artifact.path)
        knowledge = Knowledge.as_in_training(home, design, str(background) if background else None)
        return cls(Inputs(design, Tokenizer.load(folder), knowledge), read_tensors(folder / WEIGHTS_FILE), precision)

    @property
    def design(self) -> Design:
        return self.inputs.design

    def predict(self, candidates: Iterable[Mapping[str, Any]]) -> list[Prediction]:
        """For candidates such as `{"text": "Rain led to floods.", "cause": "Rain", "effect": [12, 18]}`."""
        rows = given_rows(candidates, "candidate")
        return list(self.stream(Candidate.of(row, number) for number, row in enumerate(rows, 1)))

    def stream(self, candidates: Iterable[Candidate]) -> Iterator[Prediction]:
        """One prediction for each candidate, in order. One that cannot be read has an `error` and no probability."""
        annotators = list(self.design.annotators) if len(self.design.annotators) <= _MOST_ANNOTATORS_IN_A_ROW else []
        for chunk in _chunks(candidates):
            sequences, problems = self.inputs.encode(chunk)
            columns = self._opinions(sequences, ["probability", *["judgments", "weights"] * bool(annotators)])
            opinions = zip(*(column.tolist() for column in columns.values()), strict=True)
            for number, candidate in enumerate(chunk):
                if number in problems:
                    yield {"id": candidate.id, "probability": None, "label": None, "error": problems[number]}
                    continue
                probability, *details = next(opinions)
                row = {
                    "id": candidate.id,
                    "probability": probability,
                    "label": int(probability > self.design.threshold),
                }
                if annotators:
                    each = zip(annotators, *details, strict=True)
                    row["annotators"] = {name: {"probability": yes, "weight": weight} for name, yes, weight in each}
                yield row

    def unreliability(self, candidates: Iterable[Candidate]) -> dict[str, float]:
        """Each annotator's unreliability, averaged over these. Empty if the method learns none."""
        total, count = np.zeros(len(self.design.annotators)), 0
        for chunk in _chunks(candidates if METHODS[self.design.method].learns_unreliability and len(total) else []):
            for values in self._opinions(self.inputs.encode(chunk)[0], ["unreliability"]).values():
                total, count = total + values.sum(0), count + len(values)
        return dict(zip(self.design.annotators, (total / count).tolist(), strict=True)) if count else {}

    def _opinions(self, sequences: Sequences, fields: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """These fields of `Opinion`, with a row for each sequence."""

        def wanted(batch: Packed) -> dict[str, Tensor]:
            opinion = self.model.opinion(batch)
            return {name: getattr(opinion, name) for name in fields}

        reads_text_once = METHODS[self.design.method].reads_text_once
        return self._inference.columns(wanted, by_text(sequences) if reads_text_once else sequences)


def save_classifier(inputs: Inputs, weights: Weights, folder: Path) -> None:
    inputs.design.write(folder)
    write_tensors({name: weight.cpu() for name, weight in weights.items()}, folder / WEIGHTS_FILE)
    inputs.tokenizer.save(folder, inputs.design.max_length)


def _chunks(candidates: Iterable[Candidate]) -> Iterator[list[Candidate]]:
    remaining = iter(candidates)
    while chunk := list(islice(remaining, _CANDIDATES_READ_AT_ONCE)):
        yield chunk
