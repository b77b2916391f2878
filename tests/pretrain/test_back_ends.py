"""One run on every back end. Seven sequences can't be split evenly between two processes, nor among eight passes."""

import json
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
import torch
from transformers import BertForPreTraining

from support import DDP, environment, metrics, pretrain_command, pretrain_tiny, run, weights_of, zero

RUN = {"steps": 20, "dropout": 0, "max_grad_norm": 0.7, "weight_decay": 0.1, "save_every": 13}
COMPARED = ("step", "tokens", "lr", "loss", "mlm_loss", "nsp_loss", "grad_norm")


@pytest.fixture(scope="module")
def reference(prepared, tmp_path_factory):
    """A workspace with the run `plain`, made by one process, and `start`, the weights that it started from."""
    root = shutil.copytree(prepared, tmp_path_factory.mktemp("reference") / "workspace")
    pretrain_tiny(root, name="plain", **RUN)
    pretrain_tiny(root, name="start", steps=1, learning_rate=1e-30)
    assert min(row["grad_norm"] for row in metrics(root, "plain")) > RUN["max_grad_norm"], "clipping must matter"
    return root


def assert_same_run(root, reference):
    rows, expected = metrics(root, "web"), metrics(reference, "plain")
    for row, wanted in zip(rows, expected, strict=True):
        names = [name for name in wanted if name in COMPARED or name.startswith("held_out")]
        assert {name: row[name] for name in names} == pytest.approx({name: wanted[name] for name in names}, abs=1e-4)
    ours, theirs, start = weights_of(root, "web"), weights_of(reference, "plain"), weights_of(reference, "start")
    for name in start:
        # A key's bias has no effect on attention, so its gradient is rounding error.
        if "key.bias" not in name:
            assert (ours[name] - theirs[name]).norm() < 1e-3 * (theirs[name] - start[name]).norm(), name
    model, found = BertForPreTraining.from_pretrained(root / "runs" / "web" / "model", output_loading_info=True)
    assert not any(found.values())
    assert model.cls.predictions.decoder.weight is model.bert.embeddings.word_embeddings.weight


def rewind(root, name="web"):
    """Leaves a finished run as a kill after its checkpoint at step 13 would have."""
    for folder in ("model", "checkpoints/step-0000020"):
        shutil.rmtree(root / "runs" / name / folder)


@pytest.mark.parametrize("changes", [{"accumulation": 3}, {"accumulation": 8}, {"activation_checkpointing": True}])
def test_splitting_a_batch_changes_nothing(changes, root, reference):
    pretrain_tiny(root, **RUN, **changes)
    assert_same_run(root, reference)


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler on the CPU")
def test_compiling_changes_nothing(root, reference):
    assert "compiled" in run(pretrain_command(root, compile=True, **RUN))
    assert_same_run(root, reference)


@pytest.mark.parametrize(
    ("back_end", "accumulation"),
    [("DDP", 1), ("DDP", 4), ("ZeRO-1", 1), ("ZeRO-2", 4), ("ZeRO-3", 2), ("ZeRO-3 offloaded", 1)],
)
def test_two_processes_make_the_same_run_and_one_can_finish_it(back_end, accumulation, root, reference):
    offload = ["--offload_optimizer_device", "cpu", "--offload_param_device", "cpu"] * ("offloaded" in back_end)
    launcher = DDP if back_end == "DDP" else zero(back_end[5], *offload)
    said = run(pretrain_command(root, launcher, accumulation=accumulation, **RUN))
    assert "2 processes" in said
    assert back_end.split()[0] in said
    assert_same_run(root, reference)
    rewind(root)
    pretrain_tiny(root, **RUN)
    assert_same_run(root, reference)


@pytest.mark.parametrize(("launcher", "threads"), [([], 2), (["--num_cpu_threads_per_process", 1], 1)])
def test_the_launcher_leaves_a_lone_process_its_cores_unless_told(launcher, threads, root, monkeypatch):
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2 or psutil.cpu_count(logical=False) < 2:
        pytest.skip("needs two cores")
    monkeypatch.delenv("OMP_NUM_THREADS")
    said = run(pretrain_command(root, launcher, steps=1), preexec_fn=lambda: os.sched_setaffinity(0, cores))
    assert f", {threads} thread" in said


@pytest.mark.parametrize("stage", [2, 3])
def test_zero_finishes_what_one_process_began_even_without_a_compiler(stage, root, reference, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    shutil.copytree(reference / "runs" / "plain", root / "runs" / "web")
    rewind(root)
    said = run(pretrain_command(root, zero(stage), **RUN))
    assert "Resuming web after step 13" in said
    assert "more slowly without g++" in said
    assert_same_run(root, reference)


def test_zero_in_bf16_keeps_fp32_weights_and_a_frozen_head(root, checkpoint):
    run(
        pretrain_command(
            root, zero(3), **{"from": checkpoint}, name="web", precision="bf16", mlm_only=True, learning_rate=1e-7
        )
    )
    before = BertForPreTraining.from_pretrained(checkpoint).state_dict()
    # Rounding to bf16 would move a weight of 0.02 by up to 6e-5.
    moved = {name: (weight - before[name]).abs().max() for name, weight in weights_of(root, "web").items()}
    assert 0 < max(moved.values()) < 1e-6
    assert moved["cls.seq_relationship.weight"] == 0


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_follows_fp32(precision, root, reference):
    pretrain_tiny(root, precision=precision, **RUN)
    for name in ("loss", "grad_norm"):
        assert [row[name] for row in metrics(root, "web")] == pytest.approx(
            [row[name] for row in metrics(reference, "plain")], rel=0.03
        )
    assert {weight.dtype for weight in weights_of(root, "web").values()} == {torch.float32}


@pytest.mark.parametrize(("launcher", "number"), [(None, signal.SIGINT), ([], signal.SIGTERM), (DDP, signal.SIGTERM)])
def test_a_signal_saves_and_stops_and_the_run_goes_on_as_if_unbroken(launcher, number, root):
    """With dropout, and after the first epoch's end."""
    changes = {"steps": 150, "batch_size": 15}
    log = root / "runs" / "web" / "metrics.jsonl"
    command = pretrain_command(root, launcher, **changes)
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (log.exists() and log.read_text().count("\n") >= 50):
            time.sleep(0.005)
        process.send_signal(number)
        said = process.communicate(timeout=60)[1]
    assert said.count("Saved and stopped") == (2 if launcher else 1)
    (saved,) = (root / "runs" / "web" / "checkpoints").iterdir()
    progress = json.loads((saved / "progress.json").read_text())["progress"]
    assert progress["step"] == len(metrics(root, "web")) < 150
    assert progress["cursor"][0][0] >= 1

    for name in ("web", "unbroken"):
        if launcher:
            run(pretrain_command(root, launcher, name=name, **changes))
        else:
            pretrain_tiny(root, name=name, **changes)
    assert [row["loss"] for row in metrics(root, "web")] == [row["loss"] for row in metrics(root, "unbroken")]
