import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from sklearn.metrics import average_precision_score, f1_score

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import SAMPLE_NOTICE
from causalbert.core.errors import SettingsError
from causalbert.finetune.report.command import reproducing_command
from causalbert.finetune.report.report import Report
from causalbert.finetune.settings import CompareSettings
from causalbert.launch.study.settings import StudySettings
from support import run

AWKWARD = '[/bold]<script>"x"</script>|*a*_b_`c`&amp;\\input{d}$%#~^[e](f)'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows, self.marks, self.open = [], set(), "", [], [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.open = dict(attributes)["class"] if tag == "mark" else None
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append(len(self.text))

    def handle_endtag(self, tag):
        self.open = None
        if tag in ("td", "th"):
            self.rows[-1][-1] = self.text[self.rows[-1][-1] :]

    def handle_data(self, data):
        self.text += data
        self.marks += [(self.open, data)] * bool(self.open)


class Written:
    def __init__(self, folder, *outcomes, name="study", **options):
        report, console = Report.of(name, outcomes, **options), Console(width=400, record=True)
        report.write(folder)
        console.print(report)
        self.files = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
        self.results, self.terminal = json.loads(self.files["results.json"]), console.export_text()
        self.html = Page(self.files["report.html"])
        self.markdown = Page(MarkdownIt().enable("table").render(self.files["report.md"]))
        self.pairs = [
            (one["first"][one["factor"]], one["second"][one["factor"]]) for one in self.results["differences"]
        ]

    def says(self, text):
        return all(text in one for one in (self.terminal, self.html.text, self.markdown.text))


@pytest.fixture
def write(tmp_path):
    return lambda *outcomes, **options: Written(tmp_path / "report", *outcomes, **options)


def test_it_opens_with_the_winner_and_scores_as_scikit_learn_does(make, write):
    outcome = make.outcome(make.arm("causal", 2.5), make.arm("wiki"))
    written = write(outcome)
    f1, ranking = (
        [[metric(outcome.labels, getattr(one, field)) for one in arm.runs] for arm in outcome.arms]
        for metric, field in ((f1_score, "predicted"), (average_precision_score, "probabilities"))
    )
    gain, row = np.mean(ranking[0]) - np.mean(ranking[1]), written.results["rows"][0]
    assert (row["f1"], row["average_precision"]) == pytest.approx((np.mean(f1[0]), np.mean(ranking[0])))
    assert written.results["differences"][0]["average_precision"] == pytest.approx(-gain)
    assert written.files["report.md"].split("\n\n")[1].startswith(f"**causal beats wiki by {100 * gain:.1f} points")
    assert written.says(f"{100 * np.mean(ranking[1]):.1f} ± {100 * np.std(ranking[1], ddof=1):.1f}")
    assert written.says("these checkpoints, not of their corpora")
    assert len(written.results["warnings"]) == 1
    # Two lines in the legend and in each chart: precision, and the three losses.
    assert written.html.tags.count("polyline") == 2 * (2 + 4)


def test_equal_arms_have_no_detectable_difference(make, write):
    written = write(make.outcome(make.arm("a", seeds=1), make.arm("b", seeds=1), sample=True))
    assert written.results["answer"].startswith("There is no detectable difference")
    assert written.says("one fine-tuning seed") and written.says(SAMPLE_NOTICE)
    assert SAMPLE_NOTICE in written.files["report.tex"] and written.results["sample"]


def test_repeated_pretraining_speaks_of_corpora(make, write):
    written = write(make.outcome(*(make.arm(name, seeds=1, checkpoints=[name + at for at in "123"]) for name in "ab")))
    assert written.results["warnings"] == []
    assert [one["checkpoint"] for one in written.results["rows"][1]["runs"]] == ["b1", "b2", "b3"]


def test_default_contrasts_follow_the_lineage_and_change_one_thing(make, write):
    make.checkpoint("web+web", parent="web"), make.checkpoint("web+pair", parent="web")
    arms = [make.arm(name, seeds=1) for name in ("wiki", "web", "causal", "web+web", "web+pair")]
    arms = [make.arm("causal", background="news", seeds=1), *arms, make.arm("causal", method="crowd", seeds=1)]
    assert write(make.outcome(*arms)).pairs == [
        ("web", "wiki"),
        ("causal", "wiki"),
        ("web+web", "web"),
        ("web+pair", "web+web"),
        ("crowd", "ru"),
        ("news", None),
    ]
    assert write(make.outcome(arms[4], arms[2])).pairs == [("web+web", "web")]


def test_a_method_that_runs_only_with_background_is_tested_against_the_first(make, write):
    arms = [make.arm("a", method=name, seeds=1) for name in ("vanilla", "ru")]
    mcnn, ru = (make.arm("a", method=name, background="news", seeds=1) for name in ("mcnn", "ru"))
    assert write(make.outcome(*arms, mcnn)).pairs == [("ru", "vanilla"), ("mcnn", "vanilla")]
    assert write(make.outcome(*arms, ru, mcnn)).pairs == [("ru", "vanilla"), ("mcnn", "ru"), ("news", None)]


def test_arms_that_read_different_lengths_get_a_warning(make, write):
    arms = [make.arm(name, seeds=1) for name in "ab"]
    for arm, length in zip(arms, (128, 60), strict=True):
        arm.runs[0].classifiers[0].counts["max_length"] = length
    assert write(make.outcome(*arms)).says("b and a read up to 60 and 128 tokens")


def test_the_command_names_no_folder_of_this_machine():
    checkpoints = ["/home/me/a/model", "/home/me/my b/model/", "me/bert", "runs/web"]
    settings = CompareSettings(name="x", data="/home/me/task", checkpoints=checkpoints, workspace="/home/me/w")
    assert reproducing_command("compare", settings) == (
        "causalbert compare x --data FOLDER-1/task --checkpoints FOLDER-2/model FOLDER-3/model/ me/bert runs/web"
    )
    changes = ["arms.a=[/home/me/a, '~me/b']", "arms.b={from: ~/runs/c}"]
    settings = StudySettings.parse({"recipe": "r", "source": ["web=/home/me/*.gz", "w=hf://a/b/c"], "set": changes})
    assert shlex.split(reproducing_command("study", settings))[3:] == [
        *("--source", "web=FOLDER-1/*.gz", "w=hf://a/b/c"),
        *("--set", "arms.a=[FOLDER-1/a, 'FOLDER-2/b']", "arms.b={from: FOLDER-3/c}"),
    ]


def test_given_contrasts_are_corrected_over_all_tasks(make, write):
    outcome = make.outcome(make.arm("a"), make.arm("b"), make.arm("c"))
    (alone,) = write(outcome, contrasts=[("c", "b")]).results["differences"]
    both = write(outcome, replace(outcome, data="other"), contrasts=[("c", "b")])
    assert both.pairs == [("c", "b")] * 2
    corrected = both.results["differences"][0]
    assert corrected["uncorrected_interval"] == alone["interval"]
    assert corrected["interval"][0] < alone["interval"][0] < alone["interval"][1] < corrected["interval"][1]
    with pytest.raises(SettingsError, match="Name two of: a, b, c"):
        write(outcome, contrasts=[("a", "d")])


def test_it_says_what_else_differs(make, write):
    make.checkpoint("longer", steps=60, settings={"steps": 60, "batch_size": 16, "seed": 7})
    (make.checkpoint("theirs").folder / "manifest.json").unlink()
    written = write(make.outcome(make.arm("a"), make.arm("longer"), make.arm("theirs")))
    assert written.says("longer and a differ in more than their corpus: steps (60 against 30) and --batch-size (16 ag")
    assert written.says("theirs and a may differ in more than their corpus")


@pytest.mark.parametrize("names", [("plain", "muon"), ("muon", "plain")])
def test_a_setting_that_only_one_run_records_is_a_difference(make, write, names):
    make.checkpoint("muon", settings={"optimizer": "muon"})
    written = write(make.outcome(*(make.arm(name, seeds=1) for name in names)))
    assert written.says("differ in more than their corpus: --optimizer (")
    assert "-{}-optimizer" in written.files["report.tex"], "two hyphens would become a dash"


def test_the_papers_figures_stand_beside_the_right_rows(make, write):
    arms = make.arm("web"), make.arm("causal"), make.arm("causal", background="x"), make.arm("causal", method="multi")
    written = write(make.outcome(*arms))
    for page in (written.html, written.markdown):
        beside = {(row[0], row[-5], row[-1]) for row in page.rows if row[-5:][0].startswith("Proposed")}
        assert beside == {
            ("web / ru", "ProposedRU web", "54.5"),
            ("causal / ru", "ProposedRU", "57.4"),
            ("causal / ru + BK", "ProposedRU+BK", "59.9"),
            ("causal / multi", "ProposedMulti", "56.7"),
        }
        assert "Japanese data that is not ours" in page.text


def test_examples_mark_their_spans_and_can_be_left_out(make, write):
    outcome, candidates = make.outcome(make.arm("a", 2), make.arm("b")), [one.candidate for one in make.examples]
    spans = {(role.split("_")[0], one.text[slice(*at)]) for one in candidates for role, at in one.spans.items()}
    marks = write(outcome).html.marks
    assert len(marks) >= 6 and set(marks) <= spans
    shared = write(outcome, examples=False)
    assert not shared.html.marks
    assert not any(one.text in page.text for one in candidates for page in (shared.html, shared.markdown))


def test_corpora_annotators_and_commands_are_shown(make, write, prepared):
    arm = make.arm("a")
    for one, learned in zip(arm.runs, (0.1, 0.2, 0.6), strict=True):
        annotators = {"annotators": {"B": {"learned_unreliability": learned}}}
        (one.classifiers[0].path / "annotators.json").write_text(json.dumps(annotators))
    corpus = Artifact.read(prepared / "corpora" / "pairs")
    written = write(make.outcome(arm), corpora=[corpus], commands=["causalbert study my.yaml"])
    for page in (written.html, written.markdown):
        rows = {row[0]: row for row in page.rows}
        assert rows["B"][-1] == "30.0%" and rows["pairs"][-1] == f"{corpus.counts['sentences']:,}"
        assert "causalbert study my.yaml" in page.text and "Fleiss' kappa" in page.text
    assert written.says("no arms were compared")


def awkward_report(make, write):
    make.examples = [
        replace(one, candidate=replace(one.candidate, text=f"{one.candidate.text} {AWKWARD}雨\x1b"))
        for one in make.examples
    ]
    train = [replace(one, judgments={AWKWARD: one.judgments["A"]}) for one in make.examples]
    outcome = make.outcome(make.arm(AWKWARD, 3), make.arm("1.\x1b[2J"), data=AWKWARD, train=train)
    return write(outcome, name=AWKWARD, commands=["echo '\n```\n<script>\\end{document}'"])


def test_users_text_stays_text_and_the_page_needs_nothing(make, write):
    written = awkward_report(make, write)
    assert written.says(f"{AWKWARD} beats 1.\\x1b[2J")
    for page in (written.html, written.markdown):
        assert f"{AWKWARD}雨" in page.text
        assert not {"script", "a", "em", "img", "link", "ol"} & set(page.tags)
        assert not {"src", "href"} & page.attributes
        assert [row[0] for row in page.rows].count(AWKWARD) == 3
    assert not any("\x1b" in text or "url(" in text for text in (*written.files.values(), written.terminal))
    assert "\\input" not in written.files["report.tex"] and written.files["report.tex"].count("\\end{document}") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(make, write, tmp_path):
    awkward_report(make, write)
    subprocess.run(["pdflatex", "-halt-on-error", "report.tex"], cwd=tmp_path / "report", check=True)


def test_results_are_the_same_each_time_and_hold_no_paths(make, write, tmp_path):
    outcome = make.outcome(make.arm("a"), make.arm("b"))
    first = write(outcome, commands=[f"cd {tmp_path}"]).files["results.json"]
    assert write(outcome).files["results.json"] == first
    assert str(tmp_path) not in first and "per_s" not in first


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_is_reported_and_not_a_crash(make, write, label):
    make.examples = [replace(one, label=label) for one in make.examples if one.group == make.examples[0].group]
    written = write(make.outcome(make.arm("a"), make.arm("b")))
    assert written.says("all have the same label") and written.says("no difference can be detected")
    assert "NaN" not in written.files["results.json"] and "Infinity" not in written.files["results.json"]


def test_it_does_not_import_torch():
    run([sys.executable, "-c", "import sys, causalbert.finetune.report.report; assert 'torch' not in sys.modules"])
