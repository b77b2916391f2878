"""The single-GPU step. Without a GPU, a stand-in for CUDA graphs replays the recorded operators and nothing else."""

import subprocess
import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from causalbert.core.encoder import model as encoder_module
from causalbert.core.encoder.attention import FlashAttention
from causalbert.core.training.accelerate_step import AccelerateStep
from causalbert.core.training.graphed_step import GraphedStep
from causalbert.core.training.processes import Processes
from causalbert.core.training.step import State, share
from causalbert.pretrain.start import starting_model
from support import environment, metrics, plan_tiny, pretrain_command


class Tape(TorchDispatchMode):
    """As in a CUDA graph, Python values are frozen at recording, and reading a tensor on the host is an error."""

    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        assert operator not in (torch.ops.aten._local_scalar_dense.default, torch.ops.aten.nonzero.default)
        result = operator(*arguments, **(options or {}))
        self.calls.append((operator, arguments, options or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for operator, arguments, options, result in self.calls:
            if operator.namespace == "aten":
                for held, new in zip(tree_leaves(result), tree_leaves(operator(*arguments, **options)), strict=True):
                    if isinstance(held, torch.Tensor) and held.data_ptr() != new.data_ptr():
                        held.data.copy_(new)


def masked_attention(self, queries, keys, values, dropout_probability):
    bounds = ((len(queries), self.query_starts), (len(keys), self.key_starts))
    rows, columns = (torch.bucketize(torch.arange(size), starts, right=True) for size, starts in bounds)
    by_head = (one.transpose(0, 1) for one in (queries, keys, values))
    return F.scaled_dot_product_attention(*by_head, rows[:, None] == columns).transpose(0, 1)


@pytest.mark.parametrize(("precision", "muon_multiplier"), [("fp32", None), ("fp16", None), ("fp32", 0.7)])
def test_replayed_steps_equal_plain_ones(precision, muon_multiplier, root, monkeypatch):
    plan = plan_tiny(root, dropout=0, batch_size=4, max_length=64)
    monkeypatch.setattr(encoder_module, "has_flash_attention", lambda *_: True)
    monkeypatch.setattr(FlashAttention, "__call__", masked_attention)

    @contextmanager
    def record(tape, *_, **__):
        """Recording on a GPU computes nothing, so what it did here is undone."""
        state = graphed.state()
        copies = {
            name: {key: one.clone() for key, one in getattr(state, name).items()} for name in ("weights", "moments")
        }
        with tape:
            yield
        graphed.restore(State(**vars(state) | copies))

    stream = SimpleNamespace(wait_stream=lambda other: None, synchronize=lambda: None)
    stand_ins = {"CUDAGraph": Tape, "graph": record, "graph_pool_handle": object, "stream": nullcontext}
    for name, stand_in in (stand_ins | {"Stream": lambda: stream, "current_stream": lambda: stream}).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)

    plain, graphed = (
        kind(starting_model(plan), plan.settings, Processes(), precision, muon_multiplier)
        for kind in (AccelerateStep, GraphedStep)
    )
    results = []
    for step in (plain, graphed):
        step.restore(State.of(step.model))
        batches = enumerate(plan.batches.after(0, None, steps=16), 1)
        results.append([step.train(share(batch, 0, 1, 1), 1e-4 * number) for number, (batch, _) in batches])
    replays = [recording.graph.replays for recording in graphed.recordings.values() if recording]
    assert len(replays) > 1
    assert max(replays) > 2
    held = [len(recording.inputs[0].batch["ids"]) for recording in graphed.recordings.values() if recording]
    assert graphed.most_tokens == max(held)
    torch.testing.assert_close(results[1], results[0], equal_nan=True)
    torch.testing.assert_close(graphed.state().weights, plain.state().weights)


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_on_a_gpu_the_graphed_run_follows_the_plain_one(recipe, root):
    with_gpus = {name: value for name, value in environment().items() if name != "CUDA_VISIBLE_DEVICES"}
    probe = [sys.executable, "-c", "import torch; assert torch.cuda.get_device_capability() >= (8, 0)"]
    if not torch.version.cuda or subprocess.run(probe, env=with_gpus, capture_output=True).returncode:
        pytest.skip("there is no GPU with flash attention")
    shared = {"steps": 60, "dropout": 0, "max_length": 256, "short_length": 64, "short_fraction": 0.5}
    shared["recipe"] = recipe
    runs = {"graphed": {"precision": "bf16"}, "plain": {"precision": "fp32", "no_compile": True}}
    for name, changes in runs.items():
        done = subprocess.run(
            pretrain_command(root, name=name, **shared, **changes), env=with_gpus, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert ("CUDA graphs" in done.stderr) == (name == "graphed")
    graphed, plain = ([row["loss"] for row in metrics(root, name)] for name in runs)
    assert graphed == pytest.approx(plain, rel=0.01)
