"""What a detector is, apart from its weights, its tokenizer, and the thresholds in its manifest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from causalbert.core.artifacts import Artifact
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.errors import ArtifactError
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.features import COUNTED_TOGETHER, FEATURES, SIDES, Cuts
from causalbert.finetune.design_file import StoredDesign

TASK = {"task": "critical_errors"}
"""In the settings of every classifier that this package makes."""


@dataclass(frozen=True)
class Origin:
    """Where a side's feature comes from: a model, or else the user's own column."""

    model: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True, kw_only=True)
class Design(StoredDesign):
    encoder: EncoderConfig
    """Its vocabulary ends in the feature's tokens."""
    max_length: int
    unspaced: bool = False
    feature: str | None
    cuts: Cuts
    origins: dict[str, dict[str, Origin]]
    """By pair and side. A side that was skipped in training is absent, and stays without the feature."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        design = super().read(folder)
        if design.feature and design.feature not in FEATURES:
            raise ArtifactError(f"{folder} uses the feature {design.feature!r}, which needs a newer causalbert.")
        return design

    @property
    def token_ids(self) -> dict[str, int]:
        tokens = FEATURES[self.feature].tokens if self.feature else ()
        return {token: number for number, token in enumerate(tokens, self.encoder.vocab_size - len(tokens))}

    @property
    def counts(self) -> int:
        """How many numbers are appended to the [CLS] state."""
        return len(SIDES) * len(COUNTED_TOGETHER) if self.feature and not self.token_ids else 0


def open_classifier(workspace: Workspace, reference: str) -> Artifact:
    artifact = workspace.open("classifier", reference)
    if not TASK.items() <= artifact.settings.items():
        raise ArtifactError(f"{reference} classifies causality. Give a classifier from `causalbert ced train`.")
    return artifact
