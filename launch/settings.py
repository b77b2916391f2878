"""The settings of the commands that join several stages."""

from typing import Literal, Self

from pydantic import model_validator

from causalbert.core import hub
from causalbert.core.errors import SettingsError
from causalbert.core.settings import Name, Seed, Settings

SharedKind = Literal["model", "classifier", "tokenizer", "corpus"]


class DemoSettings(Settings):
    seed: Seed = 0
    """Seeds pre-training and fine-tuning."""


class PushSettings(Settings):
    artifact: Name
    """A run, classifier, tokenizer or corpus, by its name or folder, or a folder under a run's checkpoints/."""
    repo: str
    """The repository, as USER/NAME. It is created if need be."""
    public: bool = False
    """Let everyone see the repository. Without this it is private, or is made so."""
    kind: SharedKind | None = None
    """What ARTIFACT is, where several things have that name."""
    overwrite: bool = False
    """Replace an artifact of another kind, and files of the same names that were added or edited on the hub."""

    @model_validator(mode="after")
    def _check_repo(self) -> Self:
        if "/" not in self.repo or "@" in self.repo or not hub.could_be_hub_id("model", self.repo):
            raise SettingsError(f"--repo cannot be {self.repo!r}. Write USER/NAME, in letters, digits and . _ -")
        return self
