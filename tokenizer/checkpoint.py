"""A pre-trained checkpoint, with the tokenizer that fits it. Opening one loads no weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from causalbert.core.artifacts import Artifact, Input
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import MANIFEST
from causalbert.core.workspace import Workspace
from causalbert.tokenizer.loading import Tokenizer


@dataclass(frozen=True)
class Checkpoint:
    input: Input
    config: EncoderConfig
    tokenizer: Tokenizer
    longest_trained: int
    """Positions beyond this have never been trained."""
    lineage: list[dict[str, Any]]
    """The runs that made it, oldest first."""

    @classmethod
    def open(cls, workspace: Workspace, reference: str, *, packed_only: bool = True) -> Self:
        """By a run's name, a folder or a hub id. Without `packed_only`, any encoder that transformers knows will do."""
        found = workspace.find("model", reference)
        folder = found.paths[0]
        config, tokenizer = EncoderConfig.read(folder, packed_only=packed_only), Tokenizer.load(folder)
        # Embeddings are often padded with a few unused rows.
        if not config.vocab_size - max(128, config.vocab_size // 10) <= tokenizer.size <= config.vocab_size:
            raise ArtifactError(
                f"The tokenizer in {folder} has {tokenizer.size:,} tokens, and does not fit the model's "
                f"{config.vocab_size:,} embeddings. Put back the tokenizer that the model was trained with."
            )
        if not (folder / MANIFEST).exists():
            return cls(
                found, config, tokenizer, config.max_length, [{"name": found.name, "fingerprint": found.fingerprint}]
            )
        counts = Artifact.read(folder, "model").counts
        if counts["tokenizer"] != tokenizer.fingerprint:
            raise ArtifactError(
                f"The tokenizer in {folder} does not fit the model: it is not the one that the model was trained with. "
                "Put that one back."
            )
        return cls(found, config, tokenizer, counts["longest_trained"], counts["lineage"])

    @property
    def folder(self) -> Path:
        return self.input.paths[0]

    def require_fit(self, tokenizer: Tokenizer, name: str) -> None:
        """Another tokenizer fits if it only adds tokens."""
        if not tokenizer.extends(self.tokenizer):
            raise ArtifactError(
                f"The tokenizer {name} ({tokenizer.size:,} tokens) does not fit the checkpoint {self.input.name} "
                f"({self.tokenizer.size:,} tokens): the same ids stand for other tokens. "
                "Leave out --tokenizer to use the checkpoint's own."
            )
