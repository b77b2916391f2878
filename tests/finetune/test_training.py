import json
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from causalbert.core.errors import ArtifactError, InputError, SettingsError, StoppedError
from causalbert.core.training.checkpoints import Checkpoints
from causalbert.core.training.engine import Engine
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.classifier import Classifier
from causalbert.finetune.comparison import compare
from causalbert.finetune.design import Design
from causalbert.finetune.evaluation import evaluate
from causalbert.finetune.prediction import predict
from causalbert.finetune.settings import CompareSettings, EvaluateSettings, FinetuneSettings, PredictSettings
from causalbert.finetune.training import finetune
from causalbert.launch.shared_files import files_to_share
from support import DDP, flags, launch_command, run, zero
from tuning import DATA, QUICK, changed_data, probabilities, rows_of, tune


@pytest.fixture(scope="module")
def trained(checkpoint, tmp_path_factory):
    return tune(tmp_path_factory.mktemp("trained"), checkpoint, epochs=8, batch_size=16, precision=None)


def test_ru_learns_and_its_scores_are_scikit_learns(trained):
    labels = [sum(row["judgments"].values()) >= 2 for row in rows_of(DATA / "test.jsonl")]
    predictions, scores = rows_of(trained.path / "test_predictions.jsonl"), trained.counts["metrics"]["test"]
    assert scores["average_precision"] == pytest.approx(average_precision_score(labels, probabilities(trained.path)))
    assert scores["f1"] == pytest.approx(f1_score(labels, [row["label"] for row in predictions]))
    assert scores["average_precision"] > sum(labels) / len(labels) + 0.2
    for row in predictions:
        assert list(row["annotators"]) == ["A", "B", "C"]
        assert row["probability"] == pytest.approx(
            sum(one["probability"] * one["weight"] for one in row["annotators"].values()), abs=1e-6
        )


def test_a_moved_classifier_predicts_and_scores_as_it_did(trained, tmp_path):
    moved = shutil.copytree(trained.path, tmp_path / "moved")
    output = predict(PredictSettings(file=DATA / "test.jsonl", classifier=moved, output=tmp_path / "out.jsonl"))
    assert rows_of(output) == rows_of(trained.path / "test_predictions.jsonl")
    assert (
        vars(evaluate(EvaluateSettings(file=DATA / "test.jsonl", classifier=moved)))
        == trained.counts["metrics"]["test"]
    )


@pytest.mark.parametrize("change", [{"max_length": "long"}, {"from_a_later_version": 1}])
def test_a_design_that_cannot_be_trusted_is_refused(change, trained, tmp_path):
    saved = json.loads((trained.path / "classifier.json").read_text())
    (tmp_path / "classifier.json").write_text(json.dumps(saved | change))
    with pytest.raises(ArtifactError, match=f"is damaged.*{min(change)}"):
        Design.read(tmp_path)


def test_a_candidate_is_never_scored_without_its_spans(trained):
    classifier, near = (
        Classifier.from_pretrained(trained.path),
        {"text": "rain and wind", "cause": "rain", "effect": "wind"},
    )
    far = near | {"text": "rain " + "and " * 100 + "wind"}
    first, second, third = classifier.predict([near, far, near | {"id": 9}])
    assert (second["id"], second["probability"], second["label"]) == ("2", None, None)
    assert "stretch over" in second["error"]
    assert (third["id"], third["probability"]) == (9, pytest.approx(first["probability"], abs=1e-3))
    assert classifier.predict([far])[0]["probability"] is None
    with pytest.raises(InputError, match="no cause and effect"):
        classifier.predict([{"text": "rain and wind"}])
    with pytest.raises(InputError, match="it has arguments"):
        classifier.predict([{"text": "a b c", "cause_argument": "a", "cause_predicate": "b", "effect_predicate": "c"}])


def test_a_row_in_another_script_gets_an_error_of_its_own_and_numpy_will_do(trained):
    classifier, foreign = (
        Classifier.from_pretrained(trained.path),
        {"text": "雨で道が閉じた", "cause": "雨", "effect": "閉"},
    )
    plain = {"text": "rain and wind", "cause": [0, 4], "effect": [9, 13]}
    *others, last = classifier.predict(
        [foreign] * 20 + [plain | {"cause": np.array([0, 4]), "effect": [np.int64(9), 13]}]
    )
    assert all("tokens are unknown" in row["error"] for row in others)
    assert last["probability"] == classifier.predict([plain])[0]["probability"]


def test_a_public_copy_predicts_the_same_and_names_no_annotator(trained, tmp_path):
    (tmp_path / "copy").mkdir()
    for name, path in files_to_share(trained, "me/it", tmp_path, public=True).items():
        shutil.copy(path, tmp_path / "copy" / name)
    rows = rows_of(DATA / "test.jsonl")[:1]
    (ours,), (theirs,) = (Classifier.from_pretrained(path).predict(rows) for path in (trained.path, tmp_path / "copy"))
    assert theirs["annotators"] == {f"annotator-{at}": one for at, one in enumerate(ours["annotators"].values(), 1)}
    assert not (tmp_path / "copy" / "annotators.json").exists()


def test_a_failed_prediction_leaves_files_as_they_were(trained, tmp_path):
    file, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    file.write_text((DATA / "dev.jsonl").read_text() + '{"text": "Rain.", "cause": [0, 4], "effect": [4, 9]}\n')
    output.write_text("earlier")
    with pytest.raises(InputError, match=r"line 101: .*outside its text"):
        predict(PredictSettings(file=file, classifier=trained.path, output=output))
    with pytest.raises(SettingsError, match="is the input"):
        predict(PredictSettings(file=file, classifier=trained.path, output=file))
    with pytest.raises(SettingsError, match="ordinary file"):
        predict(PredictSettings(file=file, classifier=trained.path, output=tmp_path))
    assert output.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [file, output]


@pytest.mark.parametrize(
    ("parts", "change", "message"),
    [
        (["test"], {"effect": [0, 999]}, "test.jsonl, line 1: .*outside its text"),
        (["train"], {"judgments": {"D": 1}}, "names 4 annotators. Use ru-n"),
        (["train"], {"judgments": {"A": 1, "B": 0}}, "C has not judged .*line 1. Use ru-n"),
    ],
)
def test_bad_data_is_refused_before_training(parts, change, message, checkpoint, tmp_path):
    firsts = {rows_of(path)[0]["id"] for path in DATA.glob("*.jsonl")}
    data = changed_data(tmp_path / "data", lambda row: row | change if row["id"] in firsts else row, parts)
    with pytest.raises(InputError, match=message):
        tune(tmp_path / "workspace", checkpoint, data=data)
    assert not (tmp_path / "workspace").exists()


def test_a_few_candidates_that_do_not_fit_are_counted_and_many_are_refused(checkpoint, tmp_path, capsys):
    far = {"text": "a " * 99, "cause": [0, 1], "effect": [180, 181], "judgments": {"A": 1, "B": 1, "C": 1}}
    firsts = {rows_of(path)[0]["id"] for path in DATA.glob("*.jsonl")}
    data = changed_data(tmp_path / "few", lambda row: row | far if row["id"] in firsts else row)
    classifier = tune(tmp_path, checkpoint, data=data)
    assert "1 of 400 candidates, which are left out" in capsys.readouterr().err
    assert classifier.counts["dropped"] == {"cannot_be_read": 1}
    assert probabilities(classifier.path)[0] is None
    assert classifier.counts["metrics"]["test"]["candidates"] == 150
    with pytest.raises(InputError, match=r"100 of 100 candidates.*dev.jsonl, line 1: .*stretch over"):
        tune(tmp_path, checkpoint, "many", data=changed_data(tmp_path / "many", lambda row: row | far, ["dev"]))


def test_text_that_the_tokenizer_cannot_read_is_refused(checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", lambda row: row | {"text": "雨" * len(row["text"])})
    with pytest.raises(InputError, match="tokens are unknown"):
        tune(tmp_path, checkpoint, data=data)


def test_test_labels_and_the_score_field_never_reach_training(checkpoint, tmp_path):
    plain, in_test = tune(tmp_path, checkpoint, method="vanilla"), {row["id"] for row in rows_of(DATA / "test.jsonl")}

    def change(row):
        return row | {"expert": 1 - row["judgments"]["A"]} | ({"label": 1} if row["id"] in in_test else {})

    data = changed_data(tmp_path / "data", change)
    other = tune(tmp_path, checkpoint, "other", method="vanilla", data=data, score_field="expert")
    assert rows_of(other.path / "test_predictions.jsonl") == rows_of(plain.path / "test_predictions.jsonl")
    assert other.counts["metrics"]["test"]["positive"] == sum(row["expert"] for row in rows_of(data / "test.jsonl"))


def test_the_threshold_is_tuned_only_where_labels_overrule_the_majority(trained, checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", lambda row: row | {"label": min(row["judgments"].values())})
    tuned = tune(tmp_path, checkpoint, data=data)
    assert trained.counts["threshold"] == 0.5 != Classifier.from_pretrained(tuned.path).design.threshold
    assert tuned.counts["metrics"]["dev"]["recall"] > 0


def test_an_interrupted_run_resumes_exactly(checkpoint, tmp_path, monkeypatch, capsys):
    save = Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        tune(tmp_path, checkpoint, epochs=2, save_every=9)
    resumed = tune(tmp_path, checkpoint, epochs=2)
    assert "after step 9" in capsys.readouterr().err
    assert probabilities(resumed.path) == probabilities(tune(tmp_path, checkpoint, "unbroken", epochs=2).path)
    assert not list((tmp_path / "cache").iterdir())


def test_a_signal_in_the_last_step_still_stops_and_costs_no_step(checkpoint, tmp_path, monkeypatch, capsys):
    train = Engine.train

    def train_and_signal(engine, parts, step, rate):
        terms = train(engine, parts, step, rate)
        if step == 13:
            signal.raise_signal(signal.SIGTERM)
        return terms

    monkeypatch.setattr(Engine, "train", train_and_signal)
    with pytest.raises(StoppedError, match="after step 13"):
        tune(tmp_path, checkpoint, method="mcnn")
    assert tune(tmp_path, checkpoint, method="mcnn").counts["metrics"]["test"]["candidates"] == 150
    assert "13 steps" in capsys.readouterr().err


@pytest.mark.parametrize("back_end", ["DDP", "ZeRO-3"])
def test_two_processes_compare_as_one_does(back_end, checkpoint, tmp_path):
    settings = QUICK | {"dropout": 0, "batch_size": 57, "workspace": tmp_path}  # the last batch has one candidate
    methods = ["vanilla", "ru", "ru-n", "crowd", "mcnn"]
    arguments = flags(**settings, checkpoints=checkpoint, methods=methods, seeds=1)
    said = run(launch_command(DDP if back_end == "DDP" else zero(3), "finetune/compare.py", "two", *arguments))
    assert "2 processes" in said
    assert said.count("Average precision") == 1
    for method in methods:
        expected = finetune(FinetuneSettings(name=method, checkpoint=checkpoint, method=method, **settings))
        assert probabilities(tmp_path / "classifiers" / f"two.web.{method}.0") == pytest.approx(
            probabilities(expected.path), abs=1e-4
        )


def test_a_report_says_when_training_has_seen_the_test_candidates(checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", lambda row: row)
    (data / "test.jsonl").write_bytes((data / "train.jsonl").read_bytes())
    settings = QUICK | {"data": data, "checkpoints": checkpoint, "methods": "vanilla", "seeds": 1}
    warnings = compare(CompareSettings(name="c", workspace=tmp_path, **settings)).results["warnings"]
    count = len(rows_of(data / "train.jsonl"))
    assert f"In data, {count} of {count} scored candidates are also in train, which flatters the scores." in warnings


def test_loss_weights_are_refused_for_a_method_without_any(checkpoint):
    with pytest.raises(SettingsError, match="no effect on the method crowd"):
        FinetuneSettings(name="it", checkpoint=checkpoint, method="crowd", loss_weights=[0.5, 0.3, 0.2], **QUICK)


def test_a_comparison_reports_each_classifier_and_trains_only_what_is_missing(checkpoint, tmp_path, capsys):
    def compared(**changes):
        return compare(
            CompareSettings(name="c", workspace=tmp_path, checkpoints=checkpoint, methods="vanilla", **QUICK | changes)
        )

    compared(seeds=1)
    with pytest.raises(ArtifactError, match="seeds: was 1, now 2"):
        compared(seeds=2)
    capsys.readouterr()
    compared(seeds=2, overwrite=True)
    assert capsys.readouterr().err.count("Fine-tuning") == 1
    scores = [
        json.loads((tmp_path / "classifiers" / f"c.web.vanilla.{seed}" / "metrics.json").read_text())["test"]
        for seed in (0, 1)
    ]
    first, second = (100 * one["average_precision"] for one in scores)
    (row,) = json.loads((tmp_path / "reports" / "c" / "results.json").read_text())["rows"]
    assert 100 * row["average_precision"] == pytest.approx((first + second) / 2)
    assert (
        f"{(first + second) / 2:.1f} ± {abs(first - second) / 2**0.5:.1f}"
        in (tmp_path / "reports" / "c" / "report.md").read_text()
    )


def test_a_changed_method_is_not_taken_for_the_old_one(checkpoint, tmp_path, monkeypatch):
    settings = {"name": "c", "workspace": tmp_path, "checkpoints": checkpoint, "methods": "mcnn", "seeds": 1, **QUICK}
    compare(CompareSettings(**settings))
    (tmp_path / "reports" / "c" / "results.json").write_text("stale")
    compare(CompareSettings(**settings))
    assert json.loads((tmp_path / "reports" / "c" / "results.json").read_text())["rows"]
    monkeypatch.setitem(METHODS, "mcnn", replace(METHODS["mcnn"], version=99))
    with pytest.raises(ArtifactError, match=r"(?s)reports.*method_defaults"):
        compare(CompareSettings(**settings))
    with pytest.raises(ArtifactError, match="method_version: was"):
        tune(tmp_path, checkpoint, "c.web.mcnn.0", method="mcnn")
