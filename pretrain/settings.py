"""The settings of a pre-training run. Those left empty come from the recipe, and the other defaults are BERT's."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from causalbert.core.errors import SettingsError
from causalbert.core.settings import UNRECORDED, Fraction
from causalbert.core.training.settings import TrainingSettings
from causalbert.pretrain.recipes import RECIPES, RecipeName

Length = Annotated[int, Field(ge=8)]


class PretrainSettings(TrainingSettings):
    corpus: Annotated[list[str], UNRECORDED, Field(min_length=1)]
    """The corpus to train on, or several to mix."""
    name: Annotated[str | None, UNRECORDED] = None
    """The run's name. Default: the corpus's, or with --from, PARENT+CORPUS."""
    tokenizer: Annotated[str | None, UNRECORDED] = None
    """Default: the checkpoint's, or the one that the workspace's runs in this language share."""
    parent: Annotated[str | None, UNRECORDED] = Field(default=None, alias="from")
    """A run, a folder or a hub model to go on training."""
    size: Literal["tiny", "small", "base", "large"] | None = None
    """The model to train from scratch. Default: base."""
    recipe: RecipeName = "paper"
    """Sets defaults only. fast has Muon, no dropout, more masks and an informed start, for the same architecture."""
    steps: PositiveInt | None = None
    """Updates to make. Default: the recipe's. The paper has 1,000,000, or with --from, 300,000."""
    minutes: Annotated[PositiveFloat | None, UNRECORDED] = None
    """Time a few steps, and make as many as fit in this time."""
    batch_size: PositiveInt | None = None
    """Sequences in an update, over all processes. Default: the recipe's. The paper has 50."""
    optimizer: Literal["adamw", "muon"] | None = None
    """muon is Muon for the layers' matrices and AdamW for the rest. Default: the recipe's. The paper has adamw."""
    learning_rate: PositiveFloat | None = None
    """The peak rate. Default: the recipe's. The paper has 1e-4, or with --from, 2e-5."""
    muon_multiplier: PositiveFloat | None = None
    """Muon's rate, as a multiple of --learning-rate. Default: 0.7."""
    warmup_fraction: Fraction | None = None
    """The share of the steps in which the rate rises. Default: the recipe's. The paper has 0.01."""
    decay_fraction: Fraction | None = None
    """The rate holds at its peak until this share of the steps is left. Default: the recipe's. The paper has 1."""
    informed_start: bool | None = None
    """Start from weights that know token frequencies and favour neighbours. Default: from scratch with fast."""
    max_length: Length | None = None
    """The most tokens in a sequence, after the short phase. Default: 512, or the checkpoint's limit."""
    short_length: Length = 128
    """The most tokens in a sequence during the short phase."""
    short_fraction: Fraction = 0.9
    """The share of the steps in the short phase. 0 trains at --max-length throughout."""
    mask_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share of a sequence's tokens to predict. Default: the recipe's. The paper, and every evaluation, has 0.15."""
    whole_word_masking: bool = False
    """Mask all the pieces of a word together."""
    mlm_only: bool = False
    """Leave out next-sentence prediction."""
    weights: list[PositiveFloat] | None = None
    """Each corpus's share of the sequences. Default: in proportion to the corpora's sizes."""
    eval_every: Annotated[PositiveInt | None, UNRECORDED] = None
    """Steps between evaluations on held-out documents. Default: a twentieth of the run, and at least 500."""
    eval_size: Annotated[PositiveInt, UNRECORDED] = 1000
    """The most held-out sequences to evaluate on."""
    dry_run: Annotated[bool, UNRECORDED] = False
    """Show the plan, and the time and memory that it would take, and start no run."""

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.steps and self.minutes:
            raise SettingsError("--steps and --minutes both set the run's length. Give one of them.")
        if self.parent and self.size:
            raise SettingsError(f"--size {self.size} conflicts with --from, whose model has its size. Leave it out.")
        if self.parent and self.informed_start:
            raise SettingsError("--informed-start conflicts with --from, whose model has its weights. Leave it out.")
        if self.muon_multiplier and (self.optimizer or RECIPES[self.recipe].always["optimizer"]) != "muon":
            raise SettingsError("--muon-multiplier has no effect on AdamW. Leave it out, or add --optimizer muon.")
        if self.weights and len(self.weights) != len(self.corpus):
            raise SettingsError(
                f"--weights has {len(self.weights)} values for {len(self.corpus)} corpora. Give one each."
            )
        return self
