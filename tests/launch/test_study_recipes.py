import re
import shutil
from pathlib import Path

import pytest

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import CausalBertError, SettingsError
from causalbert.corpus_builders.readers import hub_datasets
from causalbert.launch.cli import main
from causalbert.launch.study.recipe_file import RecipeFile, shipped_recipes
from causalbert.launch.study.settings import StudySettings
from studies import study, write_project
from support import ROOT, SAMPLE

BENCHMARKS = sorted((ROOT / "benchmarks" / "studies").glob("*.yaml"))


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
    return write_project(tmp_path / "project")


def read(recipe, **options):
    return RecipeFile.open(StudySettings.parse({"recipe": recipe, **options})).recipe


@pytest.mark.parametrize("name", [*shipped_recipes(), *BENCHMARKS], ids=lambda name: Path(name).stem)
def test_every_recipe_plans_on_a_users_own_files_and_writes_nothing(recipe, checkpoint, name, capsys):
    shipped = read(name)
    sources = [f"{source}=project/text/{source}.jsonl" for source in shipped.sources]
    tasks = [f"{task}=project/task" for task in shipped.tasks] or ["project/task"]
    local = ["--set", f"arms.original={checkpoint}"] * ("original" in shipped.arms)
    main(["study", str(name), "--dry-run", "--source", *sources, "--data", *tasks, *local])
    plan = capsys.readouterr().out
    assert all(f"corpus {corpus} " in plan for corpus in shipped.corpora)
    assert all(f": {arm} " in plan for arm in shipped.arms)
    assert "Training left" in plan
    assert "Warning" not in plan, "its arms differ in their corpus alone"
    assert not Path("workspace").exists()
    assert Path(name).stem in StudySettings.model_fields["recipe"].description or name in BENCHMARKS


def test_the_papers_recipe_has_its_sizes_and_both_its_tables(recipe, monkeypatch):
    monkeypatch.setattr(hub_datasets, "shards", lambda *where: [hub_datasets.Shard(*where, "commit", 0)])
    plan = study("paper-en", "workspace", data="project/task", dry_run=True)
    assert "wikimedia/wikipedia/20231101.en/train" in str(plan)
    assert len(re.findall(r"base from scratch, 1,000,000 steps of 50", str(plan))) == 3
    assert len(re.findall(r"from web, 300,000 steps of 50", str(plan))) == 2
    assert len(plan.study.finetuning) == 7 + 6 - 1, "ru on causal is in both"
    assert "24 trials" in str(plan), "3 epochs by 6 rates, and 6 sets of weights"
    # BERT-base is known to take about 516 MFLOP a token, and a sequence has 100 to 150 of them.
    run = next(stage for stage in plan.study.stages if stage.title == "run causal")
    assert 100 < run.work.operations / 516e6 / 50e6 < 150


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("corpra.x=1", "no setting 'corpra'. Did you mean corpora?"),
        ("continuing.step=1", "continuing: There is no setting 'step'. Did you mean steps?"),
        ("arms.web.vocab-size=9", "It belongs in tokenizer"),
        ("arms.web.steps=many", "arms.web: `steps` cannot be 'many'"),
        ("arms.web.name=other", "sets `name` itself"),
        ("pretraining.minutes=5", "another number of steps"),
        ("arms.web.corpus=cuasal", "arms.web: There is no corpus 'cuasal' .* Did you mean causal?"),
        ("arms.web+pair.from=webb", "no model 'webb' .* Did you mean web?"),
        ("arms.web.checkpoint=causal", "`corpus` has no effect"),
        ("arms.web.from=web+pair", r"web -> web\+pair -> web"),
        ("arms.web.exclude=null", "no arms.web.exclude to remove"),
        ("corpora.causal.exclude=web", "causal -> web -> causal"),
        ("corpora.web.source=webb", "no source 'webb'.* Did you mean web?"),
        ("corpora.mine=web", "what kind of corpus 'mine' is"),
        ("sources.web=missing.jsonl", "missing.jsonl: there is no such file"),
        ("tasks.mine=missing", "tasks.mine: `data` missing is not a folder"),
        ("tasks.mine.checkpoints=casual", "no arm 'casual'. Did you mean causal?"),
        ("tasks.mine.also=[{epochs: 2}]", "tasks.mine.also: There is no setting 'epochs'"),
        ("tasks.mine.background=pair", "no corpus 'pair'"),
        ("tasks.mine.score-field=expert", "expert"),
        ("tasks.mine.max-length=64", "exceeds the 48 tokens"),
        ("tasks.mine=null", "no task .* --data"),
        ("contrasts=[[web, wiki]]", "no arm 'wiki'"),
        ("arms=[web]", "`arms` cannot be"),
        ("arms.old=[me/bert, me/bert]", "has a model twice"),
        ("sources.web=*.gz", "--set sources.web: .*single quotes"),
        ("name=../out", "cannot name"),
        ("arms={../out: {corpus: web}}", "cannot be a name"),
    ],
)
def test_a_mistake_is_named_before_any_work(recipe, change, message):
    with pytest.raises(CausalBertError, match=message):
        study(recipe, "workspace", change)
    assert not Path("workspace").exists()


def test_bad_data_and_a_method_that_cannot_serve_it_are_named_before_any_work(recipe, capsys):
    task = recipe.parent / "task"
    (task / "train.jsonl").write_text('{"text": "One.", "label": 1}\n{"text": "Two.", "label": 0}\n')
    with pytest.raises(CausalBertError, match=r"tasks\.mine: The method ru needs to know who"):
        study(recipe, "workspace", "finetuning.methods=ru")
    (task / "test.jsonl").write_text('{"text": 7}\n')
    with pytest.raises(SystemExit, match="2"):
        main(["study", str(recipe), "--in-process"])
    assert "test.jsonl, line 1" in capsys.readouterr().err
    assert not Path("workspace").exists()


def test_an_unknown_recipe_is_named():
    with pytest.raises(SettingsError, match="Did you mean laptop"):
        read("labtop")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("continuing:", "continuin:", "There is no setting 'continuin'"),
        ("  causal:\n    corpus", "  web:\n    corpus", "`web` is given for the second time"),
        ("from: web", "form: web", r"arms.web\+pair: There is no setting 'form'"),
        ("batch-size: 4", "batch-size: four", "`batch-size` cannot be 'four'"),
        ("seeds: 1", "also: [{method: ru}]", "finetuning.also: There is no setting 'method'"),
    ],
)
def test_a_mistake_at_any_depth_is_named_with_its_line(recipe, right, wrong, message):
    text = recipe.read_text()
    recipe.write_text(text.replace(right, wrong))
    line = text[: text.index(right)].count("\n") + 1
    with pytest.raises(SettingsError, match=f"small.yaml, line {line}: {message}"):
        study(recipe, "workspace")


def test_names_stay_as_typed_and_settings_may_be_in_any_case(recipe):
    recipe.write_text("Arms:\n  no: {Corpus: on}\n  Yes: {corpus: 007}\nContrasts: [[no, Yes]]\nRepeats: 1e1")
    found = read(recipe)
    assert found.arms == {"no": {"corpus": "on"}, "Yes": {"corpus": "007"}}
    assert (found.contrasts, found.repeats) == ([("no", "Yes")], 10)


def test_arms_trained_on_different_lengths_are_fine_tuned_at_the_shortest(recipe, checkpoint):
    longest = Artifact.read(checkpoint).counts["longest_trained"]
    plan = study(recipe, "workspace", f"arms.old={checkpoint}", dry_run=True)
    assert longest > 48 and re.findall(r"mine: (\S+) .*up to 48 tokens", str(plan)) == ["old"]
    (identity,) = plan.study.finetuning[-1].identities.values()
    assert identity.settings["max_length"] == 48
    alone = study(recipe, "workspace", f"arms={{old: {checkpoint}}}", dry_run=True)
    assert [one.settings["max_length"] for one in alone.study.finetuning[0].identities.values()] == [None]


def test_an_arm_that_is_removed_takes_its_contrasts_along():
    assert read("laptop", set="arms.wiki=null").contrasts == [("causal", "web"), ("web+pair", "web+web")]
    assert read("hub-model", set="arms.original+pair=null").contrasts is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_with_a_byte_order_mark_is_written_out_with_its_opening(recipe, encoding):
    recipe.write_text(f"# 雨\n{recipe.read_text()}", encoding=encoding)
    study(recipe, "workspace", write="copy/small.yaml")
    assert Path("copy/small.yaml").read_text(encoding="utf-8").startswith("# 雨\n")


def test_a_path_may_lead_out_of_a_linked_folder(recipe):
    Path("link").symlink_to(recipe.parent / "text")
    Path("link/up.yaml").write_text("arms: {a: me/bert}\ntasks: {mine: ../task}")
    assert Path(read("link/up.yaml").tasks["mine"]["data"]).samefile(recipe.parent / "task")


def test_the_sample_is_noticed_in_a_shared_section(recipe):
    plan = study(recipe, "workspace", f"finetuning.data={SAMPLE / 'candidates'}", dry_run=True)
    assert plan.study.workspace.root == Path("workspace/sample/small")


def test_arms_that_differ_in_more_than_their_corpus_get_a_warning(recipe):
    plan = study(recipe, "workspace", "arms.web.steps=7", "corpora.web.match=null", dry_run=True)
    assert "causal and web also differ in steps, the size of their corpora" in str(plan)
    plan = study(recipe, "workspace", "arms.web.optimizer=adamw", "arms.causal.optimizer=muon", dry_run=True)
    assert "causal and web also differ in optimizer" in str(plan)


def test_a_recipes_paths_lie_beside_it_and_the_command_lines_where_it_is_run(recipe):
    shutil.copytree(recipe.parent / "task", "task")
    Path("only-here.jsonl").touch()
    (recipe.parent / "web").mkdir()
    recipe.write_text(recipe.read_text().replace("text/web.jsonl", "[text/w*.jsonl, only-here.jsonl]"))
    found = read("project/small.yaml")
    assert found.sources["web"]["source"] == [str(recipe.parent / "text" / "w*.jsonl"), "only-here.jsonl"]
    assert found.tasks["mine"]["data"] == str(recipe.parent / "task")
    assert found.corpora["causal"]["source"] == found.arms["web"]["corpus"] == "web", "names come before folders"
    assert read(recipe, data="task").tasks == {"task": {"data": "task"}}


def test_a_change_for_all_arms_beats_their_own_values(recipe):
    plan = study(recipe, "workspace", "arms.web.steps=9", "pretraining.steps=3", "arms.causal.steps=5", dry_run=True)
    assert re.findall(r"(\d+) steps", str(plan)) == ["3", "5", "3"]


def test_held_out_text_for_all_corpora_adds_to_a_corpus_own(recipe):
    found = read(recipe, set=["corpora.web.decontaminate=mine", "building.decontaminate=everyones"])
    assert (found.corpora["web"]["decontaminate"], found.building["decontaminate"]) == ("mine", "everyones")


def test_a_recipe_that_is_written_out_means_the_same_elsewhere(recipe):
    main(["study", "laptop", "--write", "plain/laptop.yaml"])
    assert Path("plain/laptop.yaml").read_text() == shipped_recipes()["laptop"].read_text()
    main(["study", "demo", "--write", "copies/demo.yaml", "--set", "repeats=2", "--data", "project/task"])
    assert read("copies/demo.yaml") == read("demo", set="repeats=2", data=recipe.parent / "task")
    with pytest.raises(SettingsError, match="exists already"):
        study("demo", "workspace", write=recipe)
