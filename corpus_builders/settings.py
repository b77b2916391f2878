"""Settings of the `corpus` commands. Nothing heavy is imported here, so that `--help` answers at once."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from causalbert.core.errors import SettingsError
from causalbert.core.languages import Language
from causalbert.core.settings import UNRECORDED, ArtifactSettings, Name, Seed, Settings
from causalbert.corpus_builders.readers.formats import FormatName

Kind = Literal["wiki", "web", "causal", "pairs"]
LanguageFilter = Literal["crawls", "all", "none"]

# These go into a shell script, so nothing that a shell or sbatch would interpret is let through.
_SLURM_OPTION = re.compile(r"[a-z][a-z-]*(=[\w.,:@/+-]+)?", re.ASCII)
_SLURM_OPTIONS_OF_OURS = ("array", "wait", "output", "error")

References = Annotated[list[str], UNRECORDED]


class EngineSettings(Settings):
    """Where the work runs. None of this changes the result."""

    workers: Annotated[PositiveInt | None, UNRECORDED] = None
    """Processes at work at once. By default, one for each core here, or 64 on a cluster."""
    executor: Annotated[Literal["local", "slurm", "ray"], UNRECORDED] = "local"
    """Where the workers run. A cluster must see the sources and the workspace under the same paths."""
    slurm: References = Field(default_factory=list)
    """Options for sbatch, without their dashes, such as: partition=cpu time=4:00:00 account=nlp."""
    ray_address: Annotated[str, UNRECORDED] = "auto"
    """The running Ray cluster to join."""

    @model_validator(mode="after")
    def _check_slurm_options(self) -> Self:
        if self.slurm and self.executor != "slurm":
            raise SettingsError("--slurm has no effect without --executor slurm.")
        for option in self.slurm:
            if not _SLURM_OPTION.fullmatch(option):
                raise SettingsError(f"--slurm cannot be {option!r}. Write name=value, in letters, digits and .,:@/+-_")
            if option.partition("=")[0] in _SLURM_OPTIONS_OF_OURS:
                raise SettingsError(f"--slurm cannot set {option!r}, because the build sets that option itself.")
        return self


class BuildSettings(EngineSettings, ArtifactSettings):
    name: Name
    """The corpus's name in the workspace."""
    source: Annotated[References, Field(min_length=1)]
    """Files, folders, quoted globs or Hugging Face data set ids. Files may end in .gz, .bz2, .xz or .zst."""
    kind: Kind | None = None
    """wiki and web: whole pages. causal: seven sentences around a causality. pairs: a cause, then its effect.
    By default, NAME."""
    language: Language = "en"
    """The language of the text."""
    max_sentences: Annotated[int, Field(ge=4)] | None = None
    """Draw a uniform sample of at most this many sentences."""
    match: Annotated[str | None, UNRECORDED] = None
    """Draw as many sentences as this corpus has, and stop if the source has too few."""
    exclude: References = Field(default_factory=list)
    """Use no page that these corpora were drawn from."""
    decontaminate: References = Field(default_factory=list)
    """Use no page that holds a sentence of these tasks: folders with dev* and test* files, or single files."""
    dedup: Literal["exact", "near", "none"] = "exact"
    """Which repeated pages to drop. near adds MinHash, for pages that share about three quarters of their text."""
    language_filter: LanguageFilter = "crawls"
    """Which pages have their language identified. Unless it is none, pages in another script are always dropped."""
    format: FormatName | None = None
    """How to read the files. By default, each file's name and first lines decide."""
    text_field: str = "text"
    """The field or column that holds the text. A dot reaches into a JSON object, as in page.body."""
    dataset_config: str | None = None
    """The configuration of a Hugging Face data set, such as 20231101.en."""
    dataset_split: str = "train"
    """The split of a Hugging Face data set."""
    skip_damaged: bool = False
    """Keep what can be read of damaged or cut-off files. Faults are counted, and the first ten named."""
    clues: Annotated[Path | None, UNRECORDED] = None
    """Your own clue terms for the recognizer."""
    weights: Annotated[Path | None, UNRECORDED] = None
    """Your own recognizer weights, from `causalbert recognizer train`."""
    seed: Seed = 0
    """Seeds the sample."""

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.match and self.max_sentences:
            raise SettingsError("--match and --max-sentences both set the size. Give one of them.")
        if self.chosen_kind in ("wiki", "web") and (self.clues or self.weights):
            raise SettingsError(f"--clues and --weights have no effect on a {self.chosen_kind} corpus.")
        return self

    @property
    def chosen_kind(self) -> str:
        if not self.kind and self.name not in get_args(Kind):
            raise SettingsError(f"Say what kind of corpus {self.name!r} is: --kind {'|'.join(get_args(Kind))}.")
        return self.kind or self.name


class ImportSettings(ArtifactSettings):
    name: Name
    """The corpus's name in the workspace."""
    source: Annotated[Path, UNRECORDED]
    """A .jsonl, .csv or .tsv file with `cause` and `effect`, or JSON Lines with `text` and `relations`."""
    kind: Literal["pairs", "causal"] = "pairs"
    """causal needs `text`, and takes the seven sentences around each relation."""
    language: Language = "en"
    """The language of the text."""
    decontaminate: References = Field(default_factory=list)
    """Use no row that holds a sentence of these tasks: folders with dev* and test* files, or single files."""


class ShowSettings(Settings):
    name: Name
    """A corpus's name, folder or hub id."""
    examples: NonNegativeInt = 3
    """How many documents to show."""
    seed: Seed = 0
    """Seeds the choice of examples."""


class ExportSettings(Settings):
    name: Name
    """A corpus's name, folder or hub id."""
    output: Path
    """The file to write. For candidates, its name ends in .jsonl, .csv or .tsv."""
    candidates: bool = False
    """Write the relations of a causal or pairs corpus as unlabelled candidates, for people to judge."""
    overwrite: bool = False
    """Replace the file if it exists. It may hold judgments by now."""
