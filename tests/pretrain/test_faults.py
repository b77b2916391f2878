import json
import multiprocessing
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
import torch
from transformers import AutoTokenizer

from causalbert.core.errors import ArtifactError, SettingsError, StoppedError, TrainingError
from causalbert.core.training.checkpoints import Checkpoints
from causalbert.core.workspace import Workspace
from causalbert.pretrain.heads import PretrainingModel
from support import environment, metrics, pretrain_command, pretrain_tiny, sample_documents, weights_of, write_corpus

TIMINGS = ("tokens_per_s", "data_wait_share")


def results(root, name):
    return [{key: value for key, value in row.items() if key not in TIMINGS} for row in metrics(root, name)]


def assert_identical(root, name, other):
    ours, theirs = weights_of(root, name), weights_of(root, other)
    assert all(torch.equal(ours[key], theirs[key]) for key in theirs)
    assert results(root, name) == results(root, other)


def stop_after(step, monkeypatch):
    save = Checkpoints.save

    def save_and_stop(self, state, progress, keep):
        save(self, state, progress, keep)
        if progress.step == step:
            monkeypatch.setattr(Checkpoints, "save", save)
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", save_and_stop)
    return pytest.raises(KeyboardInterrupt)


def poison(monkeypatch, calls):
    """Makes the loss NaN in these training passes, counted from 1."""
    forward, seen = PretrainingModel.forward, []

    def poisoned(self, batch):
        terms = forward(self, batch)
        seen.extend([1] * self.training)
        return terms | {"loss": terms["loss"] * torch.nan} if self.training and len(seen) in calls else terms

    monkeypatch.setattr(PretrainingModel, "forward", poisoned)


def test_twenty_kills_leave_no_trace(root):
    """With dropout on, over several epochs and the change of length. Every other kill is aimed at a save."""
    changes = {"steps": 160, "batch_size": 12, "short_length": 24, "save_every": 3, "eval_every": 25}
    folder, rng = root / "runs" / "web", random.Random(0)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["causalbert.pretrain.training", "torch._dynamo"])
    kills_during_saves = 0

    def newest_save(pattern):
        return max((int(path.name.split("-")[1][:7]) for path in folder.glob(f"checkpoints/{pattern}")), default=0)

    for kill in range(20):
        reach, pattern = max(7 * kill, newest_save("step-*")) + 1, ".step-*.partial" if kill % 2 else "step-*"
        process = context.Process(target=pretrain_tiny, args=(root,), kwargs=changes)
        process.start()
        while process.is_alive() and newest_save(pattern) < reach:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.005 if kill % 2 else 0.04))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        kills_during_saves += any(folder.glob("checkpoints/.step-*"))
    assert kills_during_saves >= 3

    model = pretrain_tiny(root, **changes)
    pretrain_tiny(root, name="unbroken", **changes | {"save_every": None})
    assert_identical(root, "web", "unbroken")
    assert [row["step"] for row in metrics(root, "web")] == list(range(1, 161))
    assert model.counts["corpora"][0]["epochs"] > 2
    assert sorted(path.name for path in (folder / "checkpoints").iterdir()) == ["step-0000159", "step-0000160"]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_a_resume_between_two_rows_of_the_log_is_exact(precision, root, monkeypatch):
    changes = {"steps": 12, "log_every": 4, "save_every": 6, "precision": precision}
    with stop_after(6, monkeypatch):
        pretrain_tiny(root, **changes)
    pretrain_tiny(root, **changes)
    pretrain_tiny(root, name="unbroken", **changes)
    assert_identical(root, "web", "unbroken")


@pytest.mark.parametrize("during", ["forward", "backward"])
def test_a_signal_abandons_the_step_at_hand_and_saves_the_one_before(during, root, monkeypatch):
    forward, passes = PretrainingModel.forward, []

    def signalled(self, batch):
        passes.append(1)
        if len(passes) == 4 and during == "forward":
            signal.raise_signal(signal.SIGTERM)
        terms = forward(self, batch)
        if len(passes) == 4:
            signal.raise_signal(signal.SIGTERM)
        return terms

    monkeypatch.setattr(PretrainingModel, "forward", signalled)
    with pytest.raises(StoppedError, match="Saved and stopped after step 3"):
        pretrain_tiny(root)
    pretrain_tiny(root)
    pretrain_tiny(root, name="unbroken")
    assert_identical(root, "web", "unbroken")


def test_recomputing_activations_draws_the_same_dropout(root):
    pretrain_tiny(root)
    pretrain_tiny(root, name="recomputed", activation_checkpointing=True)
    assert_identical(root, "web", "recomputed")


def test_a_full_disk_loses_nothing_that_was_saved(root, monkeypatch):
    changes = {"save_every": 2, "keep_checkpoints": 1}
    with stop_after(2, monkeypatch):
        pretrain_tiny(root, **changes)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))  # the weights fit, the moments don't

    done = subprocess.run(
        pretrain_command(root, **changes), env=environment(), preexec_fn=fill_disk, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "Cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.name for path in (root / "runs" / "web" / "checkpoints").iterdir()] == ["step-0000002"]
    pretrain_tiny(root, **changes)
    pretrain_tiny(root, name="unbroken")
    assert_identical(root, "web", "unbroken")


def test_a_damaged_checkpoint_is_reported_and_kept(root, monkeypatch):
    with stop_after(4, monkeypatch):
        pretrain_tiny(root, save_every=2)
    damaged = root / "runs" / "web" / "checkpoints" / "step-0000004" / "optimizer.safetensors"
    damaged.write_bytes(damaged.read_bytes()[:1000])
    with pytest.raises(ArtifactError, match=r"Cannot resume from .*step-0000004"):
        pretrain_tiny(root, save_every=2)
    damaged.parent.rename(root / "damaged")
    pretrain_tiny(root, save_every=2)
    assert [row["step"] for row in metrics(root, "web")] == [1, 2, 3, 4, 5, 6]


def test_a_checkpoint_of_a_later_format_is_refused(root, monkeypatch):
    with stop_after(2, monkeypatch):
        pretrain_tiny(root, save_every=2)
    progress = root / "runs" / "web" / "checkpoints" / "step-0000002" / "progress.json"
    progress.write_text(progress.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(SettingsError, match="has format 99"):
        pretrain_tiny(root, save_every=2)


def test_weights_are_as_readable_as_the_files_beside_them(checkpoint):
    assert (checkpoint / "model.safetensors").stat().st_mode == (checkpoint / "config.json").stat().st_mode


def test_one_bad_step_is_skipped_and_counted(root, monkeypatch):
    poison(monkeypatch, {3})
    pretrain_tiny(root, save_every=1, keep_checkpoints=9)
    assert [(row["loss"] is None, row["skipped_steps"]) for row in metrics(root, "web")][1:4] == [
        (False, 0),
        (True, 1),
        (False, 1),
    ]
    saved = sorted((root / "runs" / "web" / "checkpoints").iterdir())
    assert [int(path.name[5:]) for path in saved] == [1, 2, 4, 5, 6]
    assert json.loads((saved[-1] / "progress.json").read_text())["optimizer"]["updates"] == 5
    assert all(weight.isfinite().all() for weight in weights_of(root, "web").values())


@pytest.mark.parametrize("steps", [6, 500])
def test_a_diverged_run_stops_and_keeps_its_last_good_checkpoint(steps, root, monkeypatch):
    poison(monkeypatch, range(3, 501))
    with pytest.raises(TrainingError, match="not finite"):
        pretrain_tiny(root, steps=steps, save_every=1, keep_checkpoints=1)
    assert len(metrics(root, "web")) < 40
    assert [path.name for path in (root / "runs" / "web" / "checkpoints").iterdir()] == ["step-0000002"]
    assert not (root / "runs" / "web" / "model").exists()


def test_a_batch_without_a_mask_has_a_finite_loss(root):
    write_corpus(root, "long", [["abcdefghilm", "nopqrstuvwy"]] * 9, kind="pairs")
    pretrain_tiny(root, corpus="long", whole_word_masking=True, mask_rate=0.01)
    assert {(row["mlm_loss"], row["skipped_steps"]) for row in metrics(root, "long")} == {(0, 0)}


def test_two_jobs_cannot_write_one_run(root):
    with Workspace(root).lock(root / "runs" / "web", wait=False), pytest.raises(ArtifactError, match="Another job"):
        pretrain_tiny(root)


def test_a_changed_setting_or_corpus_is_refused_with_the_difference(root, monkeypatch):
    with stop_after(2, monkeypatch):
        pretrain_tiny(root, save_every=2)
    with pytest.raises(ArtifactError, match="batch_size: was 7, now 8"):
        pretrain_tiny(root, batch_size=8)
    write_corpus(root, "web", sample_documents()[1:])
    with pytest.raises(ArtifactError, match="corpus 1: was web"):
        pretrain_tiny(root)
    assert len(metrics(root, "web")) == 2
    assert pretrain_tiny(root, overwrite=True).counts["steps"] == 6


def test_a_finished_run_is_reused_and_extended_only_as_a_child(root):
    model = pretrain_tiny(root)
    assert pretrain_tiny(root, save_every=5) == model
    with pytest.raises(ArtifactError, match="--from web"):
        pretrain_tiny(root, steps=12)
    with pytest.raises(ArtifactError, match="own input"):
        pretrain_tiny(root, **{"from": "web"}, name="web", overwrite=True)
    with pytest.raises(ArtifactError, match="own input"):
        pretrain_tiny(root, tokenizer="web", seed=1, overwrite=True)
    assert pretrain_tiny(root, **{"from": "web"}).name == "web+web"
    assert metrics(root, "web+web")[0]["tokens"] != metrics(root, "web")[0]["tokens"], "it must see other batches"


def test_a_checkpoint_whose_tokenizer_was_swapped_is_refused(root, tmp_path):
    folder = pretrain_tiny(root).path
    definition = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = definition["model"]["vocab"]
    vocabulary["a"], vocabulary["the"] = vocabulary["the"], vocabulary["a"]
    (folder / "tokenizer.json").write_text(json.dumps(definition))
    assert len(AutoTokenizer.from_pretrained(folder)) == len(vocabulary)
    with pytest.raises(ArtifactError, match="does not fit"):
        pretrain_tiny(root, **{"from": "web"})


@pytest.mark.parametrize("rows", [300, 30_000])
def test_a_foreign_model_with_a_tokenizer_of_another_size_is_refused(rows, root, checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "foreign", ignore=shutil.ignore_patterns("manifest.json"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": rows}))
    with pytest.raises(ArtifactError, match=f"does not fit the model's {rows:,} embeddings"):
        pretrain_tiny(root, **{"from": folder})
