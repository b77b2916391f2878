"""A fine-tuned classifier: its files, and its predictions."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import torch

from causalbert.core.artifacts import write_json
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.packing import pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.weights import WEIGHTS_FILE, Weights, build, read_tensors, write_tensors
from causalbert.core.errors import ArtifactError
from causalbert.core.tables import Row
from causalbert.core.training.processes import autocast, fastest_precision
from causalbert.core.training.settings import Precision
from causalbert.core.workspace import Workspace
from causalbert.finetune.candidates import Candidate
from causalbert.finetune.causality.methods import METHODS, Method
from causalbert.finetune.encoding import CandidateEncoder
from causalbert.tokenizer.loading import Tokenizer

Prediction = dict[str, Any]

_DESIGN_FILE = "classifier.json"
_CANDIDATES_READ_AT_ONCE = 4096
_TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 32768}


@dataclass(frozen=True, kw_only=True)
class Design:
    """What a classifier is, apart from its weights and tokenizer."""

    method: str
    encoder: EncoderConfig
    annotators: list[str]
    loss_weights: list[float]
    max_length: int
    reads_spans: bool | None
    """Whether its training candidates had spans. None if only some did."""
    threshold: float = 0.5
    """A candidate is causal if its probability is above this."""

    def model(self, known: Callable[[str], torch.Tensor | None], seed: int = 0) -> Method:
        method = METHODS[self.method]
        return build(lambda: method(self.encoder, self.loss_weights), known, self.encoder.initializer_range, seed)


class Classifier:
    def __init__(
        self, design: Design, weights: Weights, tokenizer: Tokenizer, precision: Precision | None = None
    ) -> None:
        self.design, self.tokenizer = design, tokenizer
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.precision = precision or fastest_precision(self.device)
        self.model = design.model(weights.get).to(self.device).eval()
        if missing := self.model.state_dict().keys() - weights.keys():
            raise ArtifactError(f"The classifier's {WEIGHTS_FILE} is incomplete: it has no {min(missing)}.")

    @classmethod
    def from_pretrained(
        cls, reference: str | Path, *, workspace: str | Path = "workspace", precision: Precision | None = None
    ) -> Self:
        """By its name in the workspace, its folder or its hub id."""
        folder = Workspace(Path(workspace)).open("classifier", str(reference)).path
        try:
            saved = json.loads((folder / _DESIGN_FILE).read_bytes())
            design = Design(**saved | {"encoder": EncoderConfig(**saved["encoder"])})
        except (ValueError, KeyError, TypeError) as error:
            raise ArtifactError(f"{folder / _DESIGN_FILE} is damaged: {error!r}") from None
        return cls(design, read_tensors(folder / WEIGHTS_FILE), Tokenizer.load(folder), precision)

    def save(self, folder: Path) -> None:
        write_json(folder / _DESIGN_FILE, asdict(self.design))
        write_tensors(self.model.state_dict(), folder / WEIGHTS_FILE)
        self.tokenizer.save(folder, self.design.max_length)

    def predict(self, candidates: Iterable[Mapping[str, Any]]) -> list[Prediction]:
        """For candidates such as `{"text": "Rain led to floods.", "cause": "Rain", "effect": [12, 18]}`."""
        rows = (Row(dict(values), f"Candidate {number}") for number, values in enumerate(candidates, 1))
        return list(self.stream(Candidate.of(row, number) for number, row in enumerate(rows, 1)))

    def stream(self, candidates: Iterable[Candidate]) -> Iterator[Prediction]:
        """One prediction for each candidate, in order. One whose spans don't fit has an `error` and no probability."""
        encoder, remaining = CandidateEncoder(self.tokenizer, self.design.max_length), iter(candidates)
        while chunk := list(islice(remaining, _CANDIDATES_READ_AT_ONCE)):
            require_spans_as_in_training(chunk, self.design.reads_spans)
            sequences, problems = encoder.encode(chunk)
            opinions = self._opinions(sequences)
            for number, candidate in enumerate(chunk):
                if number in problems:
                    yield {"id": candidate.id, "probability": None, "label": None, "error": problems[number]}
                else:
                    yield {"id": candidate.id, **next(opinions)}

    def _opinions(self, sequences: Sequences) -> Iterator[Prediction]:
        size = max(1, _TOKENS_AT_ONCE[self.device.type] * len(sequences) // max(1, sequences.tokens))
        for batch in sequences.chunks(size):
            with torch.no_grad(), autocast(self.device, self.precision):
                opinion = self.model.opinion(pack(batch).to(self.device))
            details = {name: values.tolist() for name, values in opinion.by_annotator.items()}
            for row, probability in enumerate(opinion.probability.tolist()):
                annotators = {
                    annotator: {name: values[row][column] for name, values in details.items()}
                    for column, annotator in enumerate(self.design.annotators)
                }
                label = int(probability > self.design.threshold)
                yield {"probability": probability, "label": label} | ({"annotators": annotators} if annotators else {})


def require_spans_as_in_training(candidates: Sequence[Candidate], reads_spans: bool | None) -> None:
    """Roles that were never trained, or their absence, would give confident nonsense."""
    for candidate in candidates:
        if reads_spans is not None and bool(candidate.spans) != reads_spans:
            this, those = ("no cause and effect", "spans") if reads_spans else ("spans", "none")
            raise candidate.row.error(f"it has {this}, and the training candidates had {those}. See --columns.")
