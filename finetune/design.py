"""What a classifier is, apart from its weights and tokenizer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.errors import ArtifactError
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.design_file import StoredDesign


@dataclass(frozen=True, kw_only=True)
class Design(StoredDesign):
    method: str
    encoder: EncoderConfig
    annotators: dict[str, float]
    """Whose judgments it has learned, and the share of the training candidates that each judged."""
    loss_weights: list[float] | None
    max_length: int
    reads_spans: bool | None
    """Whether its training candidates had spans. None if only some did."""
    reads_arguments: bool
    """Whether any had an argument's span."""
    reads_background: bool | None = False
    """Whether they had background, supplied or retrieved. None if only some did."""
    index: dict[str, str] | None = None
    """What it retrieved its background from."""
    threshold: float = 0.5
    """A candidate is causal if its probability is above this."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        design = super().read(folder)
        if design.method not in METHODS:
            raise ArtifactError(f"{folder} uses the method {design.method!r}, which this causalbert lacks. Upgrade it.")
        return design
