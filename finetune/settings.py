"""The settings of fine-tuning, predicting, evaluating and comparing."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from causalbert.core.errors import SettingsError
from causalbert.core.settings import POSITIONAL, UNRECORDED, Fraction, Name, Settings
from causalbert.core.training.settings import Precision, TrainingSettings

MethodName = Literal["vanilla", "ru"]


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
    epochs: PositiveInt = 3
    """Passes over the training candidates."""
    batch_size: PositiveInt = 32
    """Candidates in an update, over all processes."""
    learning_rate: PositiveFloat = 2e-5
    """The peak rate."""
    warmup_fraction: Fraction = 0.1
    """The share of the steps in which the rate rises."""
    max_length: Annotated[int, Field(ge=8)] | None = None
    """Longer texts are cut to a window around their spans. Default: the longest that the checkpoint was trained on."""
    loss_weights: Annotated[list[Fraction], Field(min_length=3, max_length=3)] = Field(default=[0.4, 0.4, 0.2])
    """For ru: alpha, beta and gamma, the weights of the majority's, the annotators' and the unreliability loss."""

    @model_validator(mode="after")
    def _check_loss_weights(self) -> Self:
        if abs(sum(self.loss_weights) - 1) > 1e-6:
            raise SettingsError(f"--loss-weights must sum to 1, and these sum to {sum(self.loss_weights):g}.")
        return self


class FinetuneSettings(TuningSettings):
    name: Name
    """The classifier's name in the workspace."""
    checkpoint: Annotated[str, UNRECORDED]
    """A run, a folder or a hub model."""
    method: MethodName = "ru"
    """vanilla learns the final label. ru learns three annotators' judgments, and when to trust each."""


class CompareSettings(TuningSettings):
    name: Name
    """The report's name in the workspace."""
    checkpoints: Annotated[list[str], UNRECORDED, Field(min_length=1)]
    """Runs, folders or hub models."""
    methods: Annotated[list[MethodName], Field(min_length=1)] = Field(default=["ru"])
    """Each checkpoint is fine-tuned with each of these."""
    seeds: PositiveInt = 3
    """Fine-tuning runs for each row of the table, with seeds counting up from --seed."""


class InferenceSettings(ColumnSettings):
    file: Annotated[Path, POSITIONAL]
    """Candidates, as .jsonl, .csv or .tsv."""
    classifier: str
    """A classifier's name, folder or hub id."""
    precision: Precision | None = None
    """Default: the fastest that the hardware has."""


class PredictSettings(InferenceSettings):
    output: Path
    """The JSON Lines file to write, with one row for each row of FILE."""


class EvaluateSettings(InferenceSettings, ScoringSettings):
    pass
