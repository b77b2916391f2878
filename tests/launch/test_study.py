import json
import re
import shutil

import pyarrow.parquet as pq
import pytest

from causalbert.core.errors import ArtifactError, InputError
from causalbert.core.workspace import Workspace
from studies import study, write_project, written
from support import pretrain_tiny


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    recipe = write_project(tmp_path_factory.mktemp("project"))
    study(recipe, recipe.parent / "workspace")
    return recipe


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished.parent / "workspace", tmp_path / "workspace")


def results(workspace):
    return json.loads((workspace / "reports" / "small" / "results.json").read_text())


def rows_of(workspace, corpus):
    return pq.read_table(list((workspace / "corpora" / f"small.{corpus}").glob("*.parquet"))).to_pylist()


def test_a_finished_study_is_only_reported_again(finished, workspace):
    before, figures = written(workspace), results(workspace)
    (workspace / "reports" / "small" / "notes.txt").write_text("mine")
    assert len(re.findall(r"  done  ", str(study(finished, workspace, dry_run=True)))) == len(before) == 10
    study(finished, workspace)
    assert (written(workspace), results(workspace)) == (before, figures)
    assert (workspace / "reports" / "small" / "notes.txt").read_text() == "mine"
    assert len({path.read_bytes() for path in workspace.glob("runs/*/model/tokenizer.json")}) == 1
    assert not figures["sample"]


PAIR_ARM = {"runs/small.web+pair", "classifiers/small.mine.web+pair.vanilla.0"}
CLASSIFIERS = {f"classifiers/small.mine.{arm}.vanilla.0" for arm in ("web", "causal", "web+pair")}


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ("corpora.pairs.max-sentences=50", {"corpora/small.pairs", *PAIR_ARM}),
        ("arms.web.steps=5", {"runs/small.web", "classifiers/small.mine.web.vanilla.0", *PAIR_ARM}),
        ("finetuning.learning_rate=1e-4", CLASSIFIERS),
    ],
)
def test_a_changed_setting_redoes_what_it_affects_and_only_when_asked(finished, workspace, change, redone):
    before = written(workspace)
    with pytest.raises(ArtifactError, match="add --overwrite"):
        study(finished, workspace, change)
    assert written(workspace) == before
    study(finished, workspace, change, overwrite=True)
    assert {name for name, _ in written(workspace).items() - before.items()} == redone


def test_settings_that_change_no_result_and_deleted_inputs_cost_no_training(finished, workspace):
    before = written(workspace)
    shutil.rmtree(workspace / "corpora" / "small.causal")
    shutil.rmtree(workspace / "cache")
    study(finished, workspace, "pretraining.log-every=2", "pretraining.mask-rate=0.15", "building.workers=2")
    assert {name for name, _ in written(workspace).items() - before.items()} == {"corpora/small.causal"}


def test_repeats_seeds_and_rows_are_added_to_what_there_is(finished, workspace):
    before = written(workspace)
    background = "tasks.mine.also=[{checkpoints: web, background: causal}]"
    study(finished, workspace, "repeats=2", "arms.causal=null", "tokenizer.corpus=[web, causal]", background)
    assert before.items() < written(workspace).items()
    rows = results(workspace)["rows"]
    assert [(row["checkpoint"], row["background"]) for row in rows] == [
        ("web", None),
        ("web+pair", None),
        ("web", "small.causal"),
    ]
    assert [run["checkpoint"] for run in rows[1]["runs"]] == ["small.web+pair", "small.web+pair.repeat2"]
    assert [run["seed"] for run in rows[1]["runs"]] == [0, 1000]
    second = Workspace(workspace).open("run", "small.web+pair.repeat2")
    assert (second.inputs["from"]["name"], second.settings["seed"]) == ("small.web.repeat2", 1)


def test_what_the_user_made_under_a_studys_name_is_never_replaced(finished, workspace):
    pretrain_tiny(workspace, name="small.causal", corpus="small.web", tokenizer="small.tokenizer", overwrite=True)
    before = written(workspace)
    with pytest.raises(ArtifactError, match=r"did not make these.*\n.*small\.causal"):
        study(finished, workspace, "corpora.pairs.max-sentences=50", overwrite=True)
    assert written(workspace) == before


def test_another_study_compares_existing_runs_and_corpora(finished, workspace):
    recipe = workspace.parent / "other.yaml"
    recipe.write_text(
        "arms: {old: small.web, new: {from: old, corpus: small.pairs, steps: 2, batch-size: 4, max-length: 48}}\n"
        "finetuning: {methods: vanilla, seeds: 1, epochs: 1}"
    )
    report = study(recipe, workspace, data=finished.parent / "task").report.results
    assert [(row["data"], row["checkpoint"]) for row in report["rows"]] == [("task", "old"), ("task", "new")]
    assert report["checkpoints"]["new"]["parents"] == ["small.web"]


def test_kept_corpora_need_no_source(finished, workspace):
    before = written(workspace)
    study(finished, workspace, source="web=gone.jsonl", keep_corpora=True)
    assert written(workspace) == before


def test_the_report_says_when_a_corpus_may_hold_test_sentences(finished, workspace):
    def leaks(*changes):
        return study(finished, workspace, *changes, keep_corpora=True, dry_run=True).study.leaks

    more = workspace.parent / "test.jsonl"
    more.write_text('{"text": "The ice melted because the sun came out."}\n')
    assert not leaks()
    (warning,) = leaks(f"corpora.pairs.decontaminate={more}")
    assert "small.pairs" in warning and "may hold their test sentences" in warning
    study(finished, workspace, f"corpora.pairs.decontaminate={more}", keep_corpora=True)
    assert warning in results(workspace)["warnings"]
    assert warning in (workspace / "reports" / "small" / "report.html").read_text()


def test_corpora_are_matched_apart_and_free_of_scored_sentences(tmp_path):
    """The task has no dev file and a column of its own, so only the study can tell which sentences are scored."""
    recipe, workspace = write_project(tmp_path), tmp_path / "workspace"
    study(recipe, workspace, until="corpora")
    scored = [row["sentences"][0] for corpus in ("web", "causal") for row in rows_of(workspace, corpus)[:3]]
    (tmp_path / "task" / "dev.jsonl").unlink()
    for part, texts in (("train", [f"Filler number {number}." for number in range(20)]), ("test", scored)):
        rows = [json.dumps({"sentence": text, "label": number % 2}) for number, text in enumerate(texts)]
        (tmp_path / "task" / f"{part}.jsonl").write_text("\n".join(rows))
    more = "corpora.more={kind: web, source: web, match: pairs, exclude: web}"
    study(recipe, workspace, more, "finetuning.columns=text=sentence", until="corpora")
    corpora = {name: rows_of(workspace, name) for name in ("causal", "web", "pairs", "more")}
    sentences = {name: [one for row in rows for one in row["sentences"]] for name, rows in corpora.items()}
    assert {name: len(found) for name, found in sentences.items()} == {
        "causal": 140,
        "web": 140,
        "pairs": 60,
        "more": 60,
    }
    assert not {one for found in sentences.values() for one in found} & set(scored)
    assert not {row["page"] for row in corpora["web"]} & {row["page"] for row in corpora["more"]}


def test_a_shortfall_and_spans_that_cannot_fit_stop_the_study_before_it_trains(tmp_path):
    recipe, workspace = write_project(tmp_path), tmp_path / "workspace"
    with pytest.raises(InputError, match=r"the arm .*cannot read .*its spans stretch"):
        study(recipe, workspace, "pretraining.max-length=8")
    (tmp_path / "few.jsonl").write_text("".join((tmp_path / "text" / "wiki.jsonl").read_text().splitlines(True)[:3]))
    with pytest.raises(InputError, match=r"corpus web: few\.jsonl is too small to match"):
        study(recipe, workspace, f"corpora.web.source={tmp_path / 'few.jsonl'}")
    assert not (workspace / "runs").exists()
