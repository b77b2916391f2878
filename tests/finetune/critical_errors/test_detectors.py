import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import matthews_corrcoef

from causalbert.core.encoder.packing import pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.errors import ArtifactError, InputError, SettingsError
from causalbert.core.training.checkpoints import Checkpoints
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import Processes
from causalbert.finetune.critical_errors import best_epoch
from causalbert.finetune.critical_errors.detector import Detector
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.sampler import BalancedEpochs
from causalbert.finetune.critical_errors.settings import TrainSettings
from causalbert.finetune.critical_errors.task import Task
from causalbert.finetune.critical_errors.training import open_inputs
from causalbert.launch.cli import main
from causalbert.launch.shared_files import files_to_share
from support import DDP, flags, launch_command, pretrain_tiny, run


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def dev_logits(folder, pair="xx-yy"):
    return [row["logit"] for row in rows_of(folder / f"{pair}.dev_predictions.jsonl")]


def task_of(**settings):
    settings = TrainSettings(name="it", **settings)
    return Task.of(settings, *open_inputs(settings))


@pytest.mark.parametrize("feature", [None, *FEATURES])
def test_each_feature_teaches_what_the_text_cannot(feature, train, features_only):
    detector = train(data=features_only, feature=feature, sampler=True, epochs=3, batch_size=8, learning_rate=1e-3)
    mcc = detector.counts["metrics"]["xx-yy"]["mcc"]
    assert mcc > 0.9 if feature else mcc < 0.5
    again = Detector.from_pretrained(detector.path, precision="fp32").predict(
        rows_of(features_only / "xx-yy.dev.jsonl")
    )
    assert [row["logit"] for row in again] == dev_logits(detector.path)


def test_the_loss_is_that_of_transformers_classifier_with_counts_appended(stock_classifier, quick, tmp_path):

    stock, folder = stock_classifier("xlm-roberta", ["NOT", "ERR"], type_vocab_size=1)
    fit = task_of(**quick | {"checkpoint": folder}, workspace=tmp_path, feature="counts", soft_targets=True).fit()
    model, batch = fit.model(fit.config, fit.pretrained).eval(), next(fit.epochs.batches(0))[0]
    rows = torch.tensor(batch.per_token["ids"]).split(batch.lengths.tolist())
    first = torch.cat([stock.roberta(row[None]).last_hidden_state[:, 0] for row in rows])
    appended = torch.cat([first, torch.tensor(batch.per_sequence["counts"])], dim=1)
    dense = torch.cat([model.encoder.pooler.weight, model.counts.weight], dim=1)
    logits = model.head(torch.tanh(appended @ dense.T + model.encoder.pooler.bias))
    shares = torch.tensor(batch.per_sequence["targets"])
    assert set((3 * shares).round().tolist()) > {0, 1}
    expected = torch.nn.functional.cross_entropy(logits, torch.stack([1 - shares, shares], dim=1))
    torch.testing.assert_close(model(pack(batch))["loss"], expected)


def test_the_sampler_balances_each_pair_and_keeps_its_share():
    labels = [np.arange(3000) < 300, np.arange(1000) < 400]
    epochs = BalancedEpochs(sequences=Sequences(np.ones(4000, int), {}), count=2, batch_size=8, seed=0, labels=labels)
    drawn = np.histogram(epochs.order(0), [0, 300, 3000, 3400, 4000])[0]
    assert drawn == pytest.approx([1500, 1500, 500, 500], rel=0.1)
    assert not np.array_equal(epochs.order(0), epochs.order(1))


def test_an_epochs_weights_are_those_of_dense_adamw(quick, tmp_path):
    fit, seen = task_of(**quick | {"epochs": 2}, workspace=tmp_path, feature="tox", weight_decay=5).fit(), {}
    replace(
        fit, after_epoch=lambda number, weights: seen.update({number: {k: v.clone() for k, v in weights.items()}})
    ).run(Processes(), tmp_path / "scratch")

    words = "encoder.embeddings.words.weight"
    schedule, unused = (
        Schedule(steps=24, peak_rate=2e-3, warmup_fraction=0.3),
        torch.nn.Parameter(fit.pretrained[words][600].clone()),
    )
    assert 600 not in fit.epochs.sequences.per_token["ids"]
    unused.grad, dense = torch.zeros_like(unused), torch.optim.AdamW([unused], weight_decay=5)
    for step in range(1, 25):
        dense.param_groups[0]["lr"] = schedule.rate(step)
        dense.step()
        if step % 12 == 0:
            torch.testing.assert_close(seen[step // 12][words][600], unused.detach())


@pytest.mark.parametrize("stop_after", [6, 8])
def test_the_best_epoch_is_kept_across_a_resume(stop_after, train, task, tmp_path, monkeypatch):
    """An epoch has 6 steps, and the first is made to score best."""
    settings, save = {"pairs": "xx-yy", "epochs": 3, "sampler": True}, Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    scores = iter([0.9, 0.1, 0.5] * 2)
    monkeypatch.setattr(best_epoch, "mcc", lambda *_: next(scores))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        train(**settings, save_every=stop_after)
    first_epoch = load_file(next(tmp_path.glob("cache/*/epoch-1/model.safetensors")))
    resumed, unbroken = train(**settings), train("unbroken", **settings)
    assert (resumed.counts["best_epoch"], resumed.counts["mcc_by_epoch"]) == (1, [0.9, 0.1, 0.5])
    for detector in (resumed, unbroken):
        torch.testing.assert_close(load_file(detector.path / "model.safetensors"), first_epoch, rtol=0, atol=0)
    losses = [[row["loss"] for row in rows_of(one.path / "metrics.jsonl")] for one in (resumed, unbroken)]
    assert losses[0] == losses[1]
    assert not list((tmp_path / "cache").iterdir())


def test_of_equal_epochs_the_last_is_kept(train, monkeypatch):
    monkeypatch.setattr(best_epoch, "mcc", lambda *_: 0.0)
    assert train(pairs="xx-yy", epochs=2).counts["best_epoch"] == 2


def test_a_model_for_a_language_that_no_pair_has_is_named(quick, tmp_path, capsys):
    task_of(**quick, workspace=tmp_path, entity_models=["jp=ja_ginza", "yy=none"])
    assert "Warning: the entities model for jp is not used: the data is in xx, yy, zz." in capsys.readouterr().err


def test_two_processes_train_as_one_does(train, quick, tmp_path):
    changes = {"dropout": 0, "epochs": 2, "batch_size": 64, "feature": "counts", "sampler": True}
    arguments = ["ced", "train", "two", *flags(**quick | changes, workspace=tmp_path)]
    said = run(launch_command(DDP, "launch/__main__.py", *arguments))
    assert "2 processes" in said
    assert dev_logits(tmp_path / "classifiers" / "two") == pytest.approx(dev_logits(train(**changes).path), abs=1e-3)


def test_one_model_learns_all_pairs_and_writes_each_format(train, task, tmp_path, capsys):
    detector = train(epochs=4, soft_targets=True, tune_threshold=True, feature="tox")
    assert all(detector.counts["metrics"][pair]["mcc"] > 0.9 for pair in ("xx-yy", "xx-zz"))
    assert len(set(detector.counts["thresholds"].values()) - {0}) == 2
    (shared := tmp_path / "shared").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    for name, path in files_to_share(detector, "me/it", scratch).items():
        shutil.copy(path, shared / name)
    assert not list(shared.glob("*predictions*"))

    dev = task / "xx-zz.dev.jsonl"
    for name, options in {"a.jsonl": [], "b.tsv": [], "c.txt": ["--submission", "mine"]}.items():
        main(
            ["ced", "predict", str(dev), *flags(classifier=shared, output=tmp_path / name, precision="fp32"), *options]
        )
        main(["ced", "score", str(tmp_path / name), "--gold", str(dev)])
        assert f"MCC {detector.counts['metrics']['xx-zz']['mcc']:.3f} " in capsys.readouterr().out
    predicted = rows_of(tmp_path / "a.jsonl")
    assert predicted == rows_of(detector.path / "xx-zz.dev_predictions.jsonl")
    gold = [row["scores"].count(1) >= 2 for row in rows_of(dev)]
    mcc = matthews_corrcoef(gold, [row["label"] == "ERR" for row in predicted])
    assert detector.counts["metrics"]["xx-zz"]["mcc"] == pytest.approx(mcc)
    size, parameters, *lines = (tmp_path / "c.txt").read_text().splitlines()
    assert int(size) == (shared / "model.safetensors").stat().st_size
    assert int(parameters) == sum(weight.numel() for weight in load_file(shared / "model.safetensors").values())
    assert lines == [f"xx-zz\tmine\t{row['id']}\t{row['label']}" for row in predicted]

    loaded, bare = Detector.from_pretrained(shared), [{"source": "rain", "translation": "wind"}]
    with pytest.raises(SettingsError, match="Say which"):
        loaded.predict(bare)
    with pytest.raises(InputError, match="`source_toxicity` is missing"):
        loaded.predict(bare, "xx-yy")


def test_an_encoder_that_transformers_runs_gets_feature_tokens_too(train, stock_classifier, task):
    detector = train(checkpoint=stock_classifier("distilbert", ["a", "b"])[1], feature="sen", pairs="xx-yy")
    assert len(load_file(detector.path / "model.safetensors")["encoder.model.embeddings.word_embeddings.weight"]) == 604
    again = Detector.from_pretrained(detector.path, precision="fp32").predict(rows_of(task / "xx-yy.dev.jsonl"))
    assert [row["logit"] for row in again] == dev_logits(detector.path)


def test_a_stored_detector_and_the_tasks_corpus_drop_spaces_only_on_request(train, task, tmp_path):
    segments = [{"source": "rain and wind", "translation": text} for text in ("water の road", "waterのroad")]
    for unspaced in (False, True):
        detector = Detector.from_pretrained(train(f"it-{unspaced}", pairs="xx-yy", unspaced=unspaced).path)
        spaced, written = (detector.predict([segment])[0]["logit"] for segment in segments)
        assert (spaced == written) == unspaced
    with pytest.raises(InputError, match="Put a single one in brackets"):
        detector.predict(segments[0])

    (data := tmp_path / "data").mkdir()
    (data / "en-ja.train.tsv").write_text("source\ttranslation\tlabel\nRain.\t雨 だ\tNOT\nSun.\t雪 だ\tERR\n")
    main(["ced", "corpus", "text", "--unspaced", *flags(data=data, workspace=tmp_path)])
    rows = pq.read_table(tmp_path / "corpora" / "text" / "00000.parquet")["sentences"].to_pylist()
    assert rows == [["Rain.", "雨だ"], ["Sun.", "雪だ"]]


def test_a_name_is_reused_or_refused(train, capsys):
    train(pairs="xx-yy")
    train(pairs="xx-yy", toxic_above=0.9)
    assert "Reusing" in capsys.readouterr().err
    with pytest.raises(ArtifactError, match="sampler: was False, now True"):
        train(pairs="xx-yy", sampler=True)


def test_the_tasks_text_is_pretrained_on_without_dev(train, task, checkpoint, tmp_path):

    data = shutil.copytree(task, tmp_path / "data")
    shutil.copy(data / "xx-yy.train.jsonl", data / "xx-yy.test.jsonl")
    main(["ced", "corpus", "text", *flags(data=data, workspace=tmp_path)])
    rows = pq.read_table(tmp_path / "corpora" / "text" / "00000.parquet")["sentences"].to_pylist()
    assert rows == [[row["source"], row["translation"]] for row in rows_of(data / "xx-zz.train.jsonl")]
    pretrain_tiny(tmp_path, corpus="text", name="adapted", mlm_only=True, steps=2, **{"from": checkpoint})
    assert train(checkpoint="adapted", pairs="xx-yy").counts["lineage"][-1]["name"] == "adapted"
