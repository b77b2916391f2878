"""Muon (Jordan et al. 2024) for the matrices of the encoder's layers.

The update is that of `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`. That one takes a matrix at a time, can't
tell Q, K and V apart in a fused weight, and can't skip a step or read its rate without waiting for the GPU.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from causalbert.core.encoder.model import Layer
from causalbert.core.training.optimizer import rate_multiplier

_MOMENTUM = 0.95
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_ADAMW_UPDATE_SIZE = 0.2
"""The usual root mean square of AdamW's update. Muon's is scaled to it, so that the two take similar rates."""


class Muon(torch.optim.Optimizer):
    """Like the fused AdamW, it divides gradients by `grad_scale`, and changes nothing where `found_inf` is 1."""

    grad_scale: Tensor
    found_inf: Tensor

    def __init__(self, model: nn.Module, weight_decay: float, multiplier: float, dtype: torch.dtype) -> None:
        self.dtype = dtype
        matrices_in = {
            linear.weight: 3 if linear is layer.qkv else 1
            for layer in model.modules()
            if isinstance(layer, Layer)
            for linear in (layer.qkv, layer.attention_out, layer.up, layer.down)
        }
        alike: dict[tuple[int, torch.Size, float], list[Tensor]] = defaultdict(list)
        for name, weight in model.named_parameters():
            if weight.requires_grad and weight in matrices_in:
                alike[matrices_in[weight], weight.shape, multiplier * rate_multiplier(model, name)].append(weight)
        groups = [
            {
                "params": weights,
                "matrix_shape": (shape[0] // matrices, shape[1]),
                "momenta": weights[0].new_zeros(len(weights), *shape),
                "rate_multiplier": multiple,
                "lr": weights[0].new_zeros(()),
            }
            for (matrices, shape, multiple), weights in alike.items()
        ]
        super().__init__(groups, {"weight_decay": weight_decay})
        for group in self.param_groups:
            for weight, momentum in zip(group["params"], group["momenta"], strict=True):
                self.state[weight] = {"momentum": momentum}

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        applied = 1 - self.found_inf
        for group in self.param_groups:
            weights, momenta, shape = group["params"], group["momenta"], group["matrix_shape"]
            # Zero times infinity is not zero, so a skipped step needs a finite gradient too.
            gradients = torch.stack([weight.grad for weight in weights]).div_(self.grad_scale).nan_to_num_(0, 0, 0)
            momenta.lerp_(gradients, (1 - _MOMENTUM) * applied)
            nesterov = gradients.lerp_(momenta, _MOMENTUM)
            directions = orthogonalized(nesterov.view(-1, *shape), self.dtype)
            rate = group["lr"] * applied
            updates = nesterov.view_as(directions).copy_(directions).mul_(rate * _ADAMW_UPDATE_SIZE * max(shape) ** 0.5)
            torch._foreach_mul_(weights, 1 - rate * group["weight_decay"])
            torch._foreach_sub_(weights, updates.view_as(momenta).unbind())


def orthogonalized(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """[matrices, rows, columns] with their singular values brought near to 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT, dtype).mT
    linear, cubic, quintic = _POLYNOMIAL
    norms = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True)
    x: Tensor = (matrices / norms.clamp(min=1e-7)).to(dtype, memory_format=torch.contiguous_format)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
