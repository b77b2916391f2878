import json
import shutil

import numpy as np
import pytest

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import ArtifactError, SettingsError
from causalbert.finetune.critical_errors import training
from causalbert.finetune.critical_errors.detector import Detector
from causalbert.finetune.critical_errors.ensembling import build_ensemble
from causalbert.finetune.critical_errors.settings import EnsembleSettings, StudySettings
from causalbert.finetune.critical_errors.study import run_study
from causalbert.finetune.critical_errors.verdicts import Verdicts
from causalbert.launch.shared_files import files_to_share


def test_votes_ties_and_mean_logits_by_hand():
    members = [Verdicts.of(np.array(logits), 0.0) for logits in ([1, 3, 1], [1, 3, 1], [1, -1, -3], [-9, -1, -3])]
    assert Verdicts.combined(members, "vote").labels.tolist() == [True, True, False]
    assert Verdicts.combined(members, "logit").labels.tolist() == [False, True, False]
    tuned = Verdicts.of(np.array([-1.0, -3.0]), -2.0)
    assert Verdicts.combined([tuned], "logit").labels.tolist() == [True, False]


@pytest.fixture(scope="module")
def studied(quick, features_only, tmp_path_factory):
    changes = {"data": features_only, "variants": ["baseline", "sampler", "per"], "seeds": 2, "epochs": 2}
    settings = StudySettings(name="t3", workspace=tmp_path_factory.mktemp("studied"), **quick | changes)
    return settings, run_study(settings)


def test_a_study_reports_its_runs_and_ensembles_and_is_not_run_twice(studied, monkeypatch):
    settings, report = studied
    rows = {result.variant: result for result in report.results}
    assert list(rows) == ["baseline", "sampler", "per", "all-vote", "all-logit", "better-vote", "better-logit"]
    for result in rows.values():
        stored = [Artifact.read(settings.workspace / "classifiers" / name) for name in result.runs]
        assert result.mean == pytest.approx(np.mean([one.counts["metrics"]["xx-yy"]["mcc"] for one in stored]))
    assert rows["per"].gain == pytest.approx(rows["per"].mean - rows["sampler"].mean)
    assert "| PER tokens | 1.000 |" in (settings.workspace / "reports" / "t3" / "report.md").read_text()

    runs = rows["baseline"].runs | rows["sampler"].runs | rows["per"].runs
    members = Artifact.read(settings.workspace / "classifiers" / "t3.better-vote").counts["members"]["xx-yy"]
    assert list(members) == [name for name, mcc in runs.items() if mcc > rows["sampler"].mean + 1e-9]
    assert 2 <= len(members) < 6
    monkeypatch.setattr(training, "BestEpoch", None)
    assert run_study(settings) == report
    with pytest.raises(ArtifactError, match=r"learning_rate: was 0\.002, now 0\.001"):
        run_study(settings.model_copy(update={"learning_rate": 1e-3}))


@pytest.mark.parametrize("name", ["t3.all-vote", "t3.better-logit"])
def test_a_moved_ensemble_predicts_what_it_was_scored_on(name, studied, tmp_path):
    moved = shutil.copytree(studied[0].workspace / "classifiers", tmp_path / "moved")
    ensemble = Detector.from_pretrained(moved / name, precision="fp32")
    segments = map(json.loads, (studied[0].data / "xx-yy.dev.jsonl").read_text().splitlines())
    stored = (moved / name / "xx-yy.dev_predictions.jsonl").read_text().splitlines()
    assert ensemble.predict(segments) == list(map(json.loads, stored))
    with pytest.raises(ArtifactError, match="Push its members"):
        files_to_share(ensemble.artifact, "me/it", tmp_path)
    shutil.copy(moved / "t3.xx-yy.per.0" / "manifest.json", moved / "t3.xx-yy.per.1")
    with pytest.raises(ArtifactError, match="has changed since"):
        ensemble.size("xx-yy")


def test_each_pair_has_its_own_members_and_a_baseline_that_none_beat_stands_in(train, task, tmp_path):
    for name, pair in (("y", "xx-yy"), ("z", "xx-zz")):
        train(name, pairs=pair)
    shared = {"workspace": tmp_path, "data": task, "classifiers": ["y", "z"]}
    ensemble = build_ensemble(EnsembleSettings(name="both", better_than=["y", "z"], tune_threshold=True, **shared))
    assert {pair: list(one) for pair, one in ensemble.counts["members"].items()} == {"xx-yy": ["y"], "xx-zz": ["z"]}
    with pytest.raises(SettingsError, match="None of --better-than has learned xx-zz"):
        build_ensemble(EnsembleSettings(name="other", better_than="y", **shared))


def test_an_ensemble_is_not_reused_once_a_member_has_another_name(train, task, tmp_path):
    train("old", pairs="xx-yy")
    shared = {"name": "team", "workspace": tmp_path, "data": task, "overwrite": True}
    build_ensemble(EnsembleSettings(classifiers="old", **shared))
    (tmp_path / "classifiers" / "old").rename(tmp_path / "classifiers" / "new")
    assert list(build_ensemble(EnsembleSettings(classifiers="new", **shared)).counts["members"]["xx-yy"]) == ["new"]


def test_a_study_says_when_its_gains_include_the_samplers(studied, tmp_path):
    changes = {"workspace": tmp_path, "variants": ["baseline", "per"], "seeds": 1, "epochs": 1}
    assert "--variants sampler" in " ".join(run_study(studied[0].model_copy(update=changes)).notes)
    assert "--variants sampler" not in " ".join(studied[1].notes)


def test_a_variant_without_its_feature_is_left_out_and_named(quick, tmp_path):
    (data := tmp_path / "data").mkdir()
    for part in ("train", "dev"):
        (data / f"xx-yy.{part}.tsv").write_text("1\train\twind\t[1, 1, 0]\tERR\n2\troad\troad\t[0, 0, 0]\tNOT\n")
    changes = {"data": data, "variants": ["baseline", "tox"], "seeds": 1, "joint": True}
    report = run_study(StudySettings(name="t3", workspace=tmp_path, **quick | changes))
    assert "tox" not in [result.variant for result in report.results]
    assert "The variant tox was not run for xx-yy: no side has its feature." in report.notes
