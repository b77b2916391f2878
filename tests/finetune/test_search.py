import json

import pytest
from sklearn.metrics import average_precision_score

from causalbert.core.errors import InputError, SettingsError
from causalbert.finetune import search
from causalbert.finetune.comparison import compare
from causalbert.finetune.settings import CompareSettings, FinetuneSettings
from causalbert.finetune.splits import Splits
from tuning import DATA, QUICK, changed_data, probabilities, rows_of, task_of, tune

NARROW = {"search": True, "epochs": None, "learning_rate": None, "search_epochs": 1, "search_rates": [1e-6, 1e-3]}


def test_the_grid_is_the_papers_and_the_weights_come_second(checkpoint, monkeypatch):
    tried = []

    def pretend(task, tuning, processes):
        tried.append(tuning)
        return -abs(tuning.epochs - 2) - abs(tuning.learning_rate - 3e-5) + tuning.loss_weights[2]

    monkeypatch.setattr(search, "_try", pretend)
    best, *_ = search.search(task_of(checkpoint, search=True, epochs=None, learning_rate=None), None)
    rates = [5e-6, 1e-5, 2e-5, 3e-5, 4e-5, 5e-5]
    assert [(one.epochs, one.learning_rate) for one in tried[:18]] == [(e, r) for e in (1, 2, 3) for r in rates]
    assert {(one.epochs, one.learning_rate, round(sum(one.loss_weights), 9)) for one in tried[18:]} == {(2, 3e-5, 1)}
    assert len({tuple(one.loss_weights) for one in tried}) == 6 == len(tried) - 17
    assert vars(best.tuning) == {"epochs": 2, "learning_rate": 3e-5, "loss_weights": [0.2, 0.2, 0.6]}


def test_half_of_dev_chooses_and_test_never_does(checkpoint, tmp_path):
    found = tune(tmp_path, checkpoint, method="mcnn", **NARROW)
    plain = tune(tmp_path, checkpoint, "plain", method="mcnn")
    assert found.counts["tuning"] == plain.counts["tuning"]
    assert probabilities(found.path) == probabilities(plain.path)

    splits = Splits.read(DATA, [])
    half, dev = splits.half_of_dev, {row["id"]: row for row in rows_of(plain.path / "dev_predictions.jsonl")}
    assert 45 <= len(half) <= 55
    assert not {one.group for one in half} & {one.group for one in splits.scored["dev"] if one not in half}
    expected = average_precision_score(
        [one.label for one in half], [dev[one.candidate.id]["probability"] for one in half]
    )
    assert found.counts["search"][0]["average_precision"] == pytest.approx(expected)

    flipped = changed_data(tmp_path / "data", lambda row: row | {"label": 1 - row["judgments"]["A"]}, ["test"])
    other = tune(tmp_path, checkpoint, "other", method="mcnn", data=flipped, **NARROW)
    assert other.counts["search"] == found.counts["search"]


def test_a_search_that_is_stopped_widened_or_reseeded_trains_only_what_is_new(checkpoint, tmp_path, monkeypatch):
    learn, rates, stop_at = search.learn, [], [1e-3]

    def counting(task, tuning, *arguments):
        if tuning.learning_rate in stop_at:
            stop_at.clear()
            raise KeyboardInterrupt
        rates.append(tuning.learning_rate)
        return learn(task, tuning, *arguments)

    monkeypatch.setattr(search, "learn", counting)
    with pytest.raises(KeyboardInterrupt):
        tune(tmp_path, checkpoint, method="mcnn", **NARROW)
    tune(tmp_path, checkpoint, method="mcnn", **NARROW)
    tune(tmp_path, checkpoint, "wider", method="mcnn", seed=5, **NARROW | {"search_rates": [1e-3, 1e-4]})
    assert rates == [1e-6, 1e-3, 1e-4]


def test_folds_keep_groups_whole_and_leave_test_out():
    splits = Splits.read(DATA, [])
    folds = splits.cross_validation(4)
    everyone = sorted(one.candidate.id for one in (*splits.train, *splits.scored["dev"]))
    assert sorted(one.candidate.id for fold in folds for one in fold.scored["test"]) == everyone
    for fold in folds:
        parts = [fold.train, *fold.scored.values()]
        assert sorted(one.candidate.id for part in parts for one in part) == everyone
        groups = [{one.group for one in part} for part in parts]
        assert sum(map(len, groups)) == len(set.union(*groups))
        assert 115 <= len(fold.scored["test"]) <= 135
    with pytest.raises(InputError, match="too few for 900 folds"):
        splits.folds(900)


def test_a_cross_validated_comparison_scores_each_candidate_by_the_model_that_never_saw_it(checkpoint, tmp_path):
    compare(
        CompareSettings(name="c", workspace=tmp_path, checkpoints=checkpoint, methods="mcnn", seeds=1, folds=2, **QUICK)
    )
    rows = [row for path in tmp_path.glob("classifiers/*.fold?/test_predictions.jsonl") for row in rows_of(path)]
    labels = {
        row["id"]: sum(row["judgments"].values()) >= 2
        for name in ("train", "dev")
        for row in rows_of(DATA / f"{name}.jsonl")
    }
    results = json.loads((tmp_path / "reports" / "c" / "results.json").read_text())
    assert (results["tasks"][0]["part"], len(rows)) == ("cross-validation", len(labels))
    expected = average_precision_score([labels[row["id"]] for row in rows], [row["probability"] for row in rows])
    assert results["rows"][0]["average_precision"] == pytest.approx(expected)


def test_a_search_by_folds_does_not_need_both_labels_in_dev(checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", lambda row: row | {"label": 0}, ["dev"])
    with pytest.raises(InputError, match=r"one label only.*--search-folds"):
        tune(tmp_path, checkpoint, method="mcnn", data=data, **NARROW)
    found = tune(tmp_path, checkpoint, method="mcnn", data=data, search_folds=2, **NARROW)
    assert found.counts["tuning"]["learning_rate"] == 1e-3


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"search_rates": 1e-4}, "without --search"), ({"search": True, "epochs": 2, "search_epochs": 1}, "Give one")],
)
def test_a_grid_that_would_be_ignored_is_refused(settings, message):
    with pytest.raises(SettingsError, match=message):
        FinetuneSettings(name="it", checkpoint="any", data=DATA, **settings)
