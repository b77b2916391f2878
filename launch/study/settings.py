"""The settings of `causalbert study`. What a study does is in its recipe."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from causalbert.core.errors import SettingsError
from causalbert.core.settings import Name, Seed, Settings

Phase = Literal["corpora", "tokenizer", "pretraining", "finetuning"]
Assignment = Annotated[str, Field(pattern=r"^[^=]+=.+$")]


class StudySettings(Settings):
    recipe: Name
    """A YAML file, or a shipped recipe: paper-ja, paper-en, gpu-hour, laptop, hub-model or demo."""
    data: list[str] = Field(default_factory=list)
    """Folders of candidates, which replace the recipe's tasks. TASK=FOLDER changes or adds one task."""
    source: list[Assignment] = Field(default_factory=list)
    """Your own text in place of a recipe's source, as in: web=crawl/ wiki=enwiki.xml.bz2."""
    changes: list[Assignment] = Field(default_factory=list, alias="set")
    """Other values than the recipe's, as in: from-scratch.steps=5000 finetuning.seeds=5 arms.wiki=null."""
    name: str | None = None
    """The study's name, which starts the names of all that it makes. Default: the recipe's, or its file's."""
    seed: Seed | None = None
    """Seeds pre-training and fine-tuning. Default: the recipe's."""
    dry_run: bool = False
    """Check the recipe, show the plan and its cost, and start nothing."""
    write: Path | None = None
    """Write the recipe to this new file, with the changes given here, and start nothing."""
    until: Phase | None = None
    """Stop after this part, for instance to build the corpora before renting a GPU."""
    keep_corpora: bool = False
    """Take the corpora that the study has already built as they are, whatever their sources and settings are now."""
    overwrite: bool = False
    """Replace this study's own runs and classifiers where their settings or inputs have changed."""
    accelerate_config: Path | None = None
    """The file that `accelerate launch` is given for training. Default: the one that `accelerate config` wrote."""
    in_process: bool = False
    """Train in this process, whatever Accelerate's default configuration says."""

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.in_process and self.accelerate_config:
            raise SettingsError("--in-process and --accelerate-config both say where to train. Give one of them.")
        return self
