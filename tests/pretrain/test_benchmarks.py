"""A benchmark is worth as much as its peers are right and its arithmetic is."""

import math
from importlib import import_module

import pytest
import torch
from transformers import BertForPreTraining

from causalbert.core.encoder.packing import pack
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.start import starting_model
from support import ROOT, plan_tiny, tiny_settings


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name: import_module(f"pretrain_{name}")


def test_the_peers_compute_our_loss(benchmark_module, root, checkpoint):
    peers, plan = benchmark_module("peers"), plan_tiny(root, **{"from": checkpoint}, name="run", max_length=100)
    ours, stock = starting_model(plan).eval(), BertForPreTraining.from_pretrained(checkpoint)
    sequences = [batch for batch, _ in plan.batches.after(0, None, steps=3)]
    tuned = peers.with_masked_positions([peers.padded(batch, 32) for batch in sequences])
    for batch, prepared in zip(sequences, tuned, strict=True):
        expected = ours(pack(batch))["loss"]
        torch.testing.assert_close(peers.stock_loss(stock, peers.padded(batch, 1)), expected)
        torch.testing.assert_close(peers.loss_at_masked_positions(stock, prepared), expected)


def test_the_loop_is_timed_on_full_rows(benchmark_module, root):
    workloads, settings = benchmark_module("workloads"), PretrainSettings.parse(tiny_settings(root, log_every=6))
    trial = workloads.Trial(workload=workloads.WORKLOADS["full"], settings=settings, rounds=2)
    assert [batch.lengths.tolist() for batch, _ in workloads.one_round(trial.plan())] == [[32] * 7] * 6
    timing = benchmark_module("product").time_loop(trial)
    assert len(timing.tokens_per_s) == 2
    assert timing.first_step_at < timing.warm_at


@pytest.mark.parametrize(
    ("needed", "said"), [(20, "5.0"), (70, "1.4"), (150, "0.7"), (1, "over 32"), (999, "under 0.5")]
)
def test_the_time_to_a_loss_is_found_on_a_known_curve(needed, said, benchmark_module):
    def loss_after(seconds):
        return 9 - math.log(seconds)

    assert benchmark_module("quality").speed_up(loss_after, loss_after(needed), budget=100) == said
