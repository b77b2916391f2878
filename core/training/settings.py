"""The settings of every command that trains."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from causalbert.core.settings import UNRECORDED, ArtifactSettings, Seed

Precision = Literal["bf16", "fp16", "fp32"]


class TrainingSettings(ArtifactSettings):
    seed: Seed = 0
    """Decides the starting weights, the order of the data, masks and dropout."""
    dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The dropout probability. Default: the checkpoint's, or 0.1 from scratch, unless the recipe says otherwise."""
    weight_decay: NonNegativeFloat = 0.01
    """The optimizer's decay, for everything but biases and LayerNorm."""
    max_grad_norm: PositiveFloat = 1.0
    """Gradients are clipped to this norm, on every back end."""
    precision: Precision | None = None
    """Default: what `accelerate launch` was told, else bf16 where the hardware has it, fp16 on older GPUs, or fp32."""
    accumulation: Annotated[PositiveInt, UNRECORDED] = 1
    """Split each process's share of a batch into this many passes, to save memory. The batch stays the same."""
    activation_checkpointing: Annotated[bool, UNRECORDED] = False
    """Recompute activations in the backward pass, to save memory."""
    compile: Annotated[bool | None, UNRECORDED] = None
    """Use torch.compile, and on a single GPU replay the step as a CUDA graph. Default: on GPUs only."""
    save_every: Annotated[PositiveInt | None, UNRECORDED] = None
    """Steps between checkpoints. Default: a checkpoint every ten minutes."""
    keep_checkpoints: Annotated[PositiveInt, UNRECORDED] = 2
    """How many of the newest checkpoints stay on disk."""
    log_every: Annotated[PositiveInt | None, UNRECORDED] = None
    """Steps between rows of metrics.jsonl. Default: a hundredth of the run, and at most 100."""
    tracker: Annotated[list[str], UNRECORDED] = Field(default_factory=list)
    """Accelerate's trackers to log to as well, such as tensorboard or wandb."""
