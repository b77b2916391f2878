"""The settings of the `ced` commands."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from causalbert.core.errors import SettingsError
from causalbert.core.settings import POSITIONAL, UNRECORDED, ArtifactSettings, Fraction, Name, Seed, Settings
from causalbert.core.training.settings import Precision, TrainingSettings
from causalbert.finetune.critical_errors.features import Cuts, FeatureName, Kind

Pair = Annotated[str, Field(pattern=r"^[a-z]{2}-[a-z]{2}$")]
ByLanguage = Annotated[list[Annotated[str, Field(pattern=r"^[a-z]{2}=.+$")]], UNRECORDED]
Rule = Literal["vote", "logit"]
Variant = Literal["baseline", "sampler", FeatureName]


class DataSettings(Settings):
    data: Annotated[Path, UNRECORDED]
    """A folder of files whose names give the pair and the part, such as ende_majority_train.tsv or en-de.dev.jsonl."""
    pairs: Annotated[list[Pair], UNRECORDED] = Field(default_factory=list)
    """The language pairs to use, such as en-de. Default: all that the folder has."""


class SpacingSettings(Settings):
    unspaced: bool = False
    """Read Japanese and Chinese without the spaces that the task's files have between words."""


class ExtractionSettings(Settings):
    toxicity_models: ByLanguage = Field(default_factory=list)
    """Classifiers to use instead of the defaults, as in: de=HUB_ID_OR_FOLDER zh=none."""
    sentiment_models: ByLanguage = Field(default_factory=list)
    """Likewise for sentiment."""
    entity_models: ByLanguage = Field(default_factory=list)
    """spaCy pipelines to use instead of the defaults, as in: en=en_core_web_trf ja=ja_ginza."""
    toxic_above: Fraction = 0.5
    """A text is toxic if its score, from 0 to 1, is above this."""
    neutral_within: Fraction = 0.2
    """A text is neutral if its sentiment, from -1 to 1, is no further than this from 0."""
    neutral_log_odds: Annotated[list[float], Field(min_length=2, max_length=2)] = Field(default=[-3.0, 5.0])
    """For a sentiment model without a neutral class: the log-odds of positive that become -0.2 and 0.2."""

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.neutral_log_odds[0] >= self.neutral_log_odds[1]:
            raise SettingsError(f"--neutral-log-odds is {self.neutral_log_odds}. Give the lower end first.")
        return self

    @property
    def cuts(self) -> Cuts:
        return Cuts(**self.model_dump(include=set(Cuts.__annotations__)))

    def models(self, kind: Kind) -> dict[str, str]:
        given = {"toxicity": self.toxicity_models, "sentiment": self.sentiment_models, "entities": self.entity_models}
        return {one[:2]: one[3:] for one in given[kind]}


class FeaturesSettings(DataSettings, ExtractionSettings):
    kinds: Annotated[list[Kind], Field(min_length=1)] = Field(default=list(get_args(Kind)))
    """What to extract."""
    output: Path | None = None
    """Also write each file to this folder as JSON Lines, with its features. The folder will do as --data."""


class TuningSettings(DataSettings, SpacingSettings, ExtractionSettings, TrainingSettings):
    """What `train` and `study` share. Defaults are the paper's (section 3)."""

    checkpoint: Annotated[str, UNRECORDED] = "FacebookAI/xlm-roberta-base"
    """A run, a folder or a hub model."""
    epochs: PositiveInt = 3
    """Passes over the training segments. The epoch with the best MCC on dev is kept."""
    batch_size: PositiveInt = 64
    """Segments in an update, over all processes."""
    learning_rate: PositiveFloat = 2e-5
    """The peak rate."""
    warmup_fraction: Fraction = 0.3
    """The share of the steps in which the rate rises."""
    max_length: Annotated[int, Field(ge=8)] | None = None
    """Longer segments lose the end of their longer side. Default: the longest that the checkpoint was trained on."""
    soft_targets: bool = False
    """Learn the share of a segment's scores that are 1, instead of its label."""
    tune_threshold: bool = False
    """For each pair, call ERR above the probability that gives the best MCC on dev, instead of above 0.5."""


class TrainSettings(TuningSettings):
    name: Name
    """The classifier's name in the workspace. One model learns all of --pairs."""
    feature: FeatureName | None = None
    """Mark toxicity, sentiment or one entity type with special tokens, or append entity counts to the [CLS] state."""
    sampler: bool = False
    """Draw segments with replacement, so that ERR and NOT are equally likely."""


class StudySettings(TuningSettings):
    name: Name
    """The report's name in the workspace."""
    variants: Annotated[list[Variant], Field(min_length=1)] = Field(default=list(get_args(Variant)))
    """The rows of the paper's Table 3 to run. All but baseline use the sampler."""
    seeds: PositiveInt = 3
    """Runs for each row, with seeds counting up from --seed."""
    joint: bool = False
    """Train each model on all the pairs, instead of one for each."""


class EnsembleSettings(DataSettings, ArtifactSettings):
    name: Name
    """The ensemble's name among the workspace's classifiers."""
    classifiers: Annotated[list[str], UNRECORDED, Field(min_length=1)]
    """Names, folders or hub ids. Each takes part for the pairs that it was trained on."""
    by: Rule = "logit"
    """vote takes the majority's label, and on a tie the mean logit. logit takes the mean logit."""
    better_than: Annotated[list[str], UNRECORDED] = Field(default_factory=list)
    """Baseline classifiers. Only those of --classifiers whose MCC on dev is above these ones' mean take part."""
    tune_threshold: bool = False
    """For each pair, call ERR above the mean logit that gives the best MCC on dev."""

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.tune_threshold and self.by == "vote":
            raise SettingsError("--tune-threshold needs --by logit: a vote has no threshold.")
        return self


class PredictSettings(Settings):
    file: Annotated[Path, POSITIONAL]
    """Segments: a file of the shared task, or .jsonl, .csv or .tsv with `source` and `translation`."""
    classifier: str
    """The name, folder or hub id of what `ced train` or `ced ensemble` made."""
    output: Path
    """A .jsonl file gets ids, probabilities and labels. Any other gets an id, a tab and a label on each line."""
    submission: Annotated[str, Field(pattern=r"^\S+$")] | None = None
    """Write the shared task's submission format, with this as the method's name."""
    pair: Pair | None = None
    """Default: the one in the file's name, or the classifier's only one."""
    precision: Precision | None = None
    """Default: the fastest that the hardware has."""

    @model_validator(mode="after")
    def _check_format(self) -> Self:
        suffix = self.output.suffix.lower()
        if suffix == ".csv" or (self.submission and suffix == ".jsonl"):
            raise SettingsError(f"--output {self.output} would hold tab-separated text. End its name in .tsv or .txt.")
        return self


class ScoreSettings(Settings):
    predictions: Annotated[Path, POSITIONAL]
    """Any file that `ced predict` writes, or a table with `id` and `label`."""
    gold: Path
    """The true labels, for the same ids in any order."""
    seed: Seed = 0
    """Seeds the bootstrap."""


class CorpusSettings(DataSettings, SpacingSettings, ArtifactSettings):
    name: Name
    """The corpus's name in the workspace."""
