"""BERT's optimizer and learning-rate schedule."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

MOMENTS = ("exp_avg", "exp_avg_sq")


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Up from zero and down to zero, in straight lines. No step is taken at a rate of zero."""

    steps: int
    peak_rate: float
    warmup_fraction: float
    decay_fraction: float = 1.0
    """The rate holds at its peak until this share of the steps is left."""

    def rate(self, step: int) -> float:
        """Steps count from 1."""
        warmup = round(self.steps * self.warmup_fraction)
        if step <= warmup:
            return self.peak_rate * step / warmup
        decay = min(self.steps - warmup, round(self.steps * self.decay_fraction))
        left = self.steps - step + 1
        return self.peak_rate * left / decay if left <= decay else self.peak_rate


def rate_multiplier(model: nn.Module, name: str) -> float:
    """A model may have `rate_multipliers`, by prefix of a weight's name. The longest prefix that fits decides."""
    multipliers: Mapping[str, float] = {"": 1.0, **getattr(model, "rate_multipliers", {})}
    return multipliers[max(filter(name.startswith, multipliers), key=len)]


def adamw(
    model: nn.Module,
    weight_decay: float,
    device: torch.device | None = None,
    leave_out: Container[Tensor] = frozenset(),
) -> torch.optim.AdamW:
    """With `device`, the rates are tensors there, so that a CUDA graph sees them change."""
    kinds: dict[tuple[bool, float], list[Tensor]] = defaultdict(list)
    for name, weight in model.named_parameters():
        if weight.requires_grad and weight not in leave_out:
            kinds[weight.ndim <= 1, rate_multiplier(model, name)].append(weight)
    groups = [
        {
            "params": weights,
            "weight_decay": 0.0 if is_vector else weight_decay,
            "rate_multiplier": multiplier,
            "lr": torch.zeros((), device=device) if device else 0.0,
        }
        for (is_vector, multiplier), weights in sorted(kinds.items())
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.999), eps=1e-6, fused=True)


def create_moments(optimizer: torch.optim.Optimizer) -> None:
    """PyTorch would create them in the first step, too late for a checkpoint's values to be copied into them."""
    for group in optimizer.param_groups:
        for weight in group["params"]:
            moments = {moment: torch.zeros_like(weight) for moment in MOMENTS}
            optimizer.state[weight] = {"step": torch.zeros((), device=weight.device), **moments}
