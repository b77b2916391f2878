"""Our batched Muon against PyTorch's, which is given Q, K and V as three weights."""

import pytest
import torch
from torch import nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.model import Encoder
from causalbert.core.training.muon import Muon, orthogonalized


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_updates_are_pytorchs(dtype):
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = Encoder(EncoderConfig(vocab_size=9, **shape))
    model.rate_multipliers = {"layers.1.up": 3}
    ours = Muon(model, weight_decay=0.5, multiplier=2, dtype=dtype)
    weights = {name: one for name, one in model.named_parameters() if name.startswith("layers") and one.ndim == 2}
    assert set(ours.state) == set(weights.values())
    start = {name: weight.detach().clone() for name, weight in weights.items()}
    copies = {
        name: [nn.Parameter(part.clone()) for part in weight.chunk(3 if "qkv" in name else 1)]
        for name, weight in start.items()
    }
    groups = [{"params": parts, "lr": 0.06 if "1.up" in name else 0.02} for name, parts in copies.items()]
    theirs = torch.optim.Muon(groups, weight_decay=0.5, adjust_lr_fn="match_rms_adamw")
    for group in ours.param_groups:
        group["lr"].fill_(0.01 * group["rate_multiplier"])

    for scale in (1.0, 4.0, 0.5, 2.0):
        for name, weight in weights.items():
            weight.grad = torch.randn_like(weight)
            for part, gradient in zip(copies[name], weight.grad.chunk(len(copies[name])), strict=True):
                part.grad = gradient / scale
        ours.grad_scale, ours.found_inf = torch.tensor(scale), torch.tensor(0.0)
        ours.step()
        theirs.step()
    for name, weight in weights.items():
        expected = torch.cat(copies[name])
        # PyTorch's iterates in bf16.
        assert (weight - expected).norm() < 0.03 * (expected - start[name]).norm(), name


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_the_iteration_keeps_singular_vectors_and_evens_out_the_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = left @ torch.logspace(0, -2, 8).diag() @ right
    large, small, zero = orthogonalized(torch.stack((1e3 * matrix, 1e-3 * matrix, 0 * matrix)), torch.float32)
    values = left.T @ large @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-4, rtol=0)
    assert all(0.65 < value < 1.25 for value in values.diag())
    torch.testing.assert_close(small, large, atol=1e-4, rtol=0)
    assert not zero.any()
