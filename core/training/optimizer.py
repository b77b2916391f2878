"""BERT's optimizer and learning-rate schedule."""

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

    def rate(self, step: int) -> float:
        """Steps count from 1."""
        warmup = round(self.steps * self.warmup_fraction)
        if step <= warmup:
            return self.peak_rate * step / warmup
        return self.peak_rate * (self.steps - step + 1) / (self.steps - warmup)


def adamw(model: nn.Module, weight_decay: float, rate: Tensor | float) -> torch.optim.AdamW:
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trained if parameter.ndim > 1], "weight_decay": weight_decay},
        {"params": [parameter for parameter in trained if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.999), eps=1e-6, fused=True)


def create_moments(optimizer: torch.optim.Optimizer) -> None:
    """PyTorch would create them in the first step, too late for a checkpoint's values to be copied into them."""
    for group in optimizer.param_groups:
        for weight in group["params"]:
            moments = {moment: torch.zeros_like(weight) for moment in MOMENTS}
            optimizer.state[weight] = {"step": torch.zeros((), device=weight.device), **moments}
