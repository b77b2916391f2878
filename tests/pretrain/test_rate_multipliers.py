"""Adam's first step moves a weight by its learning rate, whatever the size of its gradient."""

import sys
from pathlib import Path

import pytest

from causalbert.core.training.engine import Engine
from causalbert.core.training.processes import Processes
from causalbert.pretrain.start import starting_model
from support import launch_command, plan_tiny, run, zero


def check_first_step(root):
    processes, plan = Processes(), plan_tiny(root, weight_decay=0)
    model, batch = starting_model(plan), next(plan.batches.at_length(32))
    model.rate_multipliers = {"next_sentence.": 10, "encoder.layers.": 0.5, "encoder.layers.1.up.": 3}
    engine = Engine(model, plan.settings, processes, batch)
    before = engine.start.weights
    engine.train(engine.share(batch), 1, 1e-3)
    after = engine.step.state().weights
    expected = {
        "next_sentence.weight": 1e-2,
        "next_sentence.bias": 1e-2,
        "encoder.layers.0.up.weight": 5e-4,
        "encoder.layers.1.up.weight": 3e-3,
        "masked_words.bias": 1e-3,
    }
    if processes.is_first:
        moved = {name: float((after[name] - before[name]).abs().max()) for name in expected}
        assert moved == pytest.approx(expected, rel=0.02)


def test_the_longest_prefix_sets_a_weights_rate(prepared):
    check_first_step(prepared)


def test_and_under_zero(prepared, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    run(launch_command(zero(3), __file__, prepared))


if __name__ == "__main__":
    check_first_step(Path(sys.argv[1]))
