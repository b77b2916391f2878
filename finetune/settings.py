"""The settings of fine-tuning, predicting, evaluating and comparing."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from causalbert.core.errors import SettingsError
from causalbert.core.settings import POSITIONAL, UNRECORDED, Fraction, Name, Settings
from causalbert.core.training.settings import Precision, TrainingSettings
from causalbert.finetune.causality.methods import METHODS, MethodName

Folds = Annotated[int, Field(ge=2)]


class ColumnSettings(Settings):
    columns: list[Annotated[str, Field(pattern=r"^[^=]+=.+$")]] = Field(default_factory=list)
    """Where your files name a field otherwise, as in: text=sentence judgment:A=rater1."""


class ScoringSettings(ColumnSettings):
    score_field: str | None = None
    """Score against this field instead of the label. Training never sees it."""


class TuningSettings(ScoringSettings, TrainingSettings):
    """What `finetune` and `compare` share. Defaults are BERT's."""

    data: Annotated[Path, UNRECORDED]
    """A folder of train*, dev* and test* files, as .jsonl, .csv or .tsv."""
    background: Annotated[str | None, UNRECORDED] = None
    """A corpus to retrieve background knowledge from, which is joined to each candidate."""
    epochs: PositiveInt | None = None
    """Passes over the training candidates. Default: 3, or for crowd, 4."""
    batch_size: PositiveInt = 32
    """Candidates in an update, over all processes."""
    learning_rate: PositiveFloat | None = None
    """The peak rate. Default: 2e-5, or for crowd, 7e-5."""
    warmup_fraction: Fraction = 0.1
    """The share of the steps in which the rate rises."""
    max_length: Annotated[int, Field(ge=8)] | None = None
    """Longer texts are cut to a window around their spans. Default: the longest that every checkpoint has learned."""
    loss_weights: Annotated[list[Fraction], Field(min_length=3, max_length=3)] | None = None
    """For ru and ru-n: the weights of the majority's, the annotators' and the unreliability loss. Default: .4 .4 .2."""
    search: bool = False
    """Choose epochs, rate and loss weights by average precision on half of dev. Those that you give stay as given."""
    search_epochs: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """What --search tries. Default: 1 2 3, or for crowd, 2 4 6."""
    search_rates: Annotated[list[PositiveFloat], Field(min_length=1)] | None = None
    """What --search tries. Default: six from 5e-6 to 5e-5, or for crowd, from 2e-5 to 1.5e-4."""
    search_weight_steps: Annotated[int, Field(ge=3, le=20)] = 5
    """--search tries all positive loss weights that are multiples of 1/N."""
    search_folds: Folds | None = None
    """Choose by cross-validation over the groups of train and dev, instead of on half of dev."""

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.loss_weights and abs(sum(self.loss_weights) - 1) > 1e-6:
            raise SettingsError(f"--loss-weights must sum to 1, and these sum to {sum(self.loss_weights):g}.")
        for name, field in TuningSettings.model_fields.items():
            if name.startswith("search_") and not self.search and getattr(self, name) != field.default:
                raise SettingsError(f"--{name.replace('_', '-')} has no effect without --search. Add that.")
        for fixed, tried in (("epochs", "search_epochs"), ("learning_rate", "search_rates")):
            if getattr(self, fixed) and getattr(self, tried):
                raise SettingsError(f"--{fixed} fixes what --{tried} varies. Give one of them.".replace("_", "-"))
        return self

    def grid(self, method: str) -> tuple[list[int], list[float]]:
        """The epochs and the rates that a search tries."""
        epochs = [self.epochs] if self.epochs else self.search_epochs or METHODS[method].search_epochs
        rates = [self.learning_rate] if self.learning_rate else self.search_rates or METHODS[method].search_rates
        return list(epochs), list(rates)


class FinetuneSettings(TuningSettings):
    name: Name
    """The classifier's name in the workspace."""
    checkpoint: Annotated[str, UNRECORDED]
    """A run, a folder or a hub model."""
    method: MethodName = "ru"
    """ru is the paper's best, and needs three annotators. crowd is ours, and serves any data."""

    @model_validator(mode="after")
    def _check_loss_weights(self) -> Self:
        if self.loss_weights and not METHODS[self.method].has_loss_weights:
            raise SettingsError(f"--loss-weights has no effect on the method {self.method}.")
        return self


class CompareSettings(TuningSettings):
    name: Name
    """The report's name in the workspace."""
    checkpoints: Annotated[list[str], UNRECORDED, Field(min_length=1)]
    """Runs, folders or hub models."""
    methods: Annotated[list[MethodName], Field(min_length=1)] = Field(default=["ru"])
    """Each checkpoint is fine-tuned with each of these."""
    seeds: PositiveInt = 3
    """Fine-tuning runs for each row of the table, with seeds counting up from --seed."""
    folds: Folds | None = None
    """Score by cross-validation over the groups of train and dev. The test part is not used."""
    background_for: list[MethodName] = Field(default_factory=list)
    """Give --background only to these methods, in rows of their own beside those of --methods."""
    examples: bool = True
    """Quote candidates in the report."""

    @model_validator(mode="after")
    def _check_background(self) -> Self:
        if self.background_for and not self.background:
            raise SettingsError("--background-for needs a corpus. Add --background CORPUS.")
        return self

    @property
    def rows(self) -> list[tuple[str, str | None]]:
        """The method and the background of each of a checkpoint's rows."""
        rows = [(method, None if self.background_for else self.background) for method in self.methods]
        return list(dict.fromkeys(rows + [(method, self.background) for method in self.background_for]))


class InferenceSettings(ColumnSettings):
    file: Annotated[Path, POSITIONAL]
    """Candidates, as .jsonl, .csv or .tsv."""
    classifier: str
    """A classifier's name, folder or hub id."""
    background: str | None = None
    """The corpus that the classifier retrieves from, if it is not in the workspace under its old name."""
    precision: Precision | None = None
    """Default: the fastest that the hardware has."""


class PredictSettings(InferenceSettings):
    output: Path
    """The JSON Lines file to write, with one row for each row of FILE."""


class EvaluateSettings(InferenceSettings, ScoringSettings):
    pass


class AnnotatorsSettings(ColumnSettings):
    files: Annotated[list[Path], POSITIONAL, Field(min_length=1)]
    """Judged candidates, as .jsonl, .csv or .tsv."""
    classifier: str | None = None
    """Also show how unreliable this classifier expects each annotator to be on these candidates."""
    background: str | None = None
    """The corpus that the classifier retrieves from, if it is not in the workspace under its old name."""
    output: Path | None = None
    """A JSON file to write every annotator's figures to."""
