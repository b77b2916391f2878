import math
import shutil
from collections import Counter

import pytest
import torch
from transformers import BertForPreTraining

from causalbert.core.errors import SettingsError
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import Processes
from causalbert.core.training.step import State
from causalbert.pretrain.recipes import RECIPES
from causalbert.pretrain.start import starting_model
from causalbert.pretrain.training import start_engine
from support import DDP, metrics, plan_tiny, pretrain_command, pretrain_tiny, run, weights_of, write_corpus

RUN = {"recipe": "fast", "steps": 8, "max_grad_norm": 0.7, "save_every": 5}


def test_the_held_schedule_worked_by_hand():
    schedule = Schedule(steps=8, peak_rate=6, warmup_fraction=0.25, decay_fraction=3 / 8)
    assert [schedule.rate(step) for step in range(1, 9)] == [3, 6, 6, 6, 6, 6, 4, 2]
    assert Schedule(steps=8, peak_rate=6, warmup_fraction=0, decay_fraction=0).rate(8) == 6


def test_flags_turn_the_fast_recipe_into_the_papers(root):
    pretrain_tiny(root, name="paper")
    undone = RECIPES["paper"].defaults("tiny") | {"dropout": 0.1, "steps": 6, "batch_size": 7, "learning_rate": 1e-3}
    pretrain_tiny(root, name="undone", recipe="fast", **undone)
    torch.testing.assert_close(weights_of(root, "undone"), weights_of(root, "paper"), rtol=0, atol=0)


def test_resuming_is_exact_and_two_processes_make_the_same_run(root):
    model = pretrain_tiny(root, **RUN)
    stock, found = BertForPreTraining.from_pretrained(model.path, output_loading_info=True)
    assert not any(found.values())
    assert stock.config.hidden_dropout_prob == 0.1

    resumed = shutil.copytree(root / "runs" / "web", root / "runs" / "resumed")
    for folder in ("model", "checkpoints/step-0000008"):
        shutil.rmtree(resumed / folder)
    pretrain_tiny(root, name="resumed", **RUN)
    torch.testing.assert_close(weights_of(root, "resumed"), weights_of(root, "web"), rtol=0, atol=0)

    assert "2 processes" in run(pretrain_command(root, DDP, name="two", accumulation=2, **RUN))
    for name in ("loss", "grad_norm"):
        one, two = ([row[name] for row in metrics(root, run_name)] for run_name in ("web", "two"))
        assert two == pytest.approx(one, abs=1e-4)
    # A step of Muon moves a weight by about 1e-4.
    torch.testing.assert_close(weights_of(root, "two"), weights_of(root, "web"), rtol=0, atol=1e-5)


@pytest.mark.parametrize("poison", [math.nan, math.inf])
def test_a_step_that_is_not_finite_changes_nothing(poison, prepared):
    plan = plan_tiny(prepared, recipe="fast")
    engine = start_engine(plan, Processes())
    parts = engine.share(next(plan.batches.at_length(32)))
    engine.train(parts, 1, 1e-3)
    weights, moments = (
        State.of(engine.model).weights,
        {k: one.clone() for k, one in engine.step.state().moments.items()},
    )
    assert moments["momentum/encoder.layers.0.qkv.weight"].any()
    assert "exp_avg/encoder.layers.0.qkv.weight" not in moments
    engine.model.encoder.layers[0].up.weight.register_hook(lambda gradient: gradient + poison)
    assert not engine.train(parts, 2, 1e-3)["grad_norm"].isfinite()
    after = engine.step.state()
    torch.testing.assert_close((after.weights, after.moments), (weights, moments), rtol=0, atol=0)


def test_the_informed_start_knows_frequencies_and_neighbours(root):
    write_corpus(root, "web", [["a a a a a b b b", "a a a a a b b c"]] * 500)
    plan = plan_tiny(root, recipe="fast")
    model = starting_model(plan).requires_grad_(False)
    shares = model.masked_words.bias.softmax(0)
    for token, count in Counter(plan.tokenizer.encode(["a a a a a b b b a a a a a b b c"]).ids.tolist()).items():
        assert shares[token] == pytest.approx(count / 16, rel=0.1)

    ids, positions = torch.randint(5, 600, (128,), generator=torch.Generator().manual_seed(0)), torch.arange(128)
    queries, keys, _ = model.encoder.layers[0].qkv(model.encoder.embeddings(ids, positions, 0 * ids, None)).chunk(3, 1)
    by_distance = [(queries @ keys.T).diagonal(distance).mean() for distance in (1, 4, 16, 64)]
    assert by_distance == sorted(by_distance, reverse=True)


def test_a_high_rate_does_not_wash_out_the_informed_positions(root):
    changes = {"recipe": "fast", "learning_rate": 1e-2, "steps": 20}
    start = starting_model(plan_tiny(root, **changes)).encoder.embeddings.positions.weight[:32]
    pretrain_tiny(root, **changes)
    assert (
        weights_of(root, "web")["bert.embeddings.position_embeddings.weight"][:32] - start
    ).norm() < 0.05 * start.norm()


def test_continuing_keeps_the_checkpoints_weights_and_a_low_rate(root, checkpoint):
    model = pretrain_tiny(root, **{"from": checkpoint}, recipe="fast", name="child", learning_rate=None)
    assert (model.settings["optimizer"], model.settings["learning_rate"]) == ("muon", 2e-5)
    before = BertForPreTraining.from_pretrained(checkpoint).state_dict()
    assert 0 < max((weight - before[name]).abs().max() for name, weight in weights_of(root, "child").items()) < 2e-4


def test_what_cannot_work_is_refused_with_the_way_out(root, checkpoint, monkeypatch):
    with pytest.raises(SettingsError, match="--informed-start conflicts with --from"):
        pretrain_tiny(root, **{"from": checkpoint}, informed_start=True)
    with pytest.raises(SettingsError, match="add --optimizer muon"):
        pretrain_tiny(root, muon_multiplier=2)
    processes = Processes()
    processes.use_deepspeed = True
    monkeypatch.setattr("causalbert.pretrain.training.Processes", lambda: processes)
    with pytest.raises(SettingsError, match="Launch with DDP, or add --optimizer adamw"):
        pretrain_tiny(root, recipe="fast")
    assert not list(root.glob("runs/*/"))
