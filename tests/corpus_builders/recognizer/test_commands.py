import json
import subprocess
import sys
import tarfile
from itertools import product

import pytest

from causalbert.core.clues import Span
from causalbert.corpus_builders.recognizer.annotations import Annotation, Document
from causalbert.corpus_builders.recognizer.evaluation import Scores, Tally, evaluate_recognizer
from causalbert.corpus_builders.recognizer.model import DATA, Recognizer
from causalbert.corpus_builders.recognizer.settings import EvaluateSettings, TrainSettings
from causalbert.corpus_builders.recognizer.training import train_recognizer
from causalbert.corpus_builders.recognizer.weights import Weights
from causalbert.launch.cli import main

ROWS = [{"id": 1, "text": "Hi 😀.\n\nIt rained all day.  As a result, the pitch was flooded."}, {"id": 2, "text": ""}]


def run(*arguments):
    main(["recognizer", *map(str, arguments)])


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        run(*arguments)
    return capsys.readouterr().err


@pytest.fixture
def pages(tmp_path):
    (tmp_path / "pages.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return tmp_path / "pages.jsonl"


def test_tag_keeps_rows_and_gives_offsets_in_the_whole_text(pages, tmp_path):
    arguments = ["recognizer", "tag", str(pages), "--language", "en", "--output", str(tmp_path / "out.jsonl")]
    code = f"import sys; from causalbert.launch.cli import main; main({arguments}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    [relation], nothing = (row.pop("relations") for row in rows)
    assert 0.5 <= relation.pop("score") <= 1
    assert (rows, relation, nothing) == (ROWS, {"cause": [7, 24], "effect": [40, 61], "clue": "as a result"}, [])


def test_tag_finds_a_column_as_its_heading_spells_it(tmp_path):
    (tmp_path / "A.CSV").write_bytes(f'\ufeffNews\r\n\r\nId;Body\r\n1;"{ROWS[0]["text"]}"\r\n'.encode())
    run("tag", tmp_path / "A.CSV", "--language", "en", "--text-field", "Body", "--output", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_bytes())["relations"][0]["cause"] == [7, 24]


def test_tag_leaves_its_input_and_an_earlier_output_whole(pages, tmp_path, capsys):
    assert "own input" in refusal(capsys, "tag", pages, "--language", "en", "--output", pages)
    pages.write_text(pages.read_text() + '{"text": ["a list"]}\n')
    (tmp_path / "out.jsonl").write_text("earlier")
    error = refusal(capsys, "tag", pages, "--language", "en", "--output", tmp_path / "out.jsonl")
    assert "pages.jsonl, line 3: `text` must be text" in error
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "pages.jsonl"]


def test_scores_worked_by_hand():
    text = "Big rain so wet ground.\nHeat so thirst.\nGo so far."
    annotations = [Annotation((0, 8), (12, 22), None), Annotation((24, 28), (32, 38), None)]
    half_right, wrong = {"cause": (4, 8), "effect": (9, 22)}, {"cause": (40, 42), "effect": (46, 49)}
    scores = Scores("en")
    scores.add(Document(text, annotations), [half_right, wrong])
    assert scores.sentences == Tally(right=1, found=2, annotated=2)
    assert scores.spans_where_detected == Tally(right=3, found=4, annotated=4)
    assert scores.spans == Tally(right=3, found=6, annotated=6)
    assert (Tally(1, 2, 4).precision, Tally(1, 2, 4).recall, Tally(1, 2, 4).f1) == (1 / 2, 1 / 4, 1 / 3)


def test_japanese_is_scored_by_character():
    scores = Scores("ja")
    scores.add(Document("大雨で中止。", [Annotation((0, 2), (3, 5), None)]), [{"cause": (1, 2), "effect": (3, 5)}])
    assert scores.spans == Tally(right=3, found=3, annotated=4)


def test_training_learns_a_made_up_construction(write_table, tmp_path, capsys):
    rows = []
    for one, other in product(["red fox", "owl", "big old elk", "hen"], ["cold tea", "jam", "hot rye bun", "ham"]):
        causal = f"well <ARG0>{one}</ARG0> zorp <ARG1>{other}</ARG1> indeed"
        rows += [(f"well {one} zorp {other} indeed", causal), (f"well {one} never zorp {other} indeed",)]
    table, clues = write_table(*rows), tmp_path / "clues.yaml"
    clues.write_text("groups:\n  z: {order: cause-effect, terms: [zorp]}\n  y: {order: cause-effect, terms: [yip]}")
    options = [table, "--language", "en", "--clues", clues]
    run("train", *options, "--output", tmp_path / "a.npz", "--folds", 2)
    said = capsys.readouterr()
    assert "16 relations in 32 documents. Of 32 clues, 16 signal one." in said.err
    assert "will find nothing: y" in said.err
    assert "spans.csv at 0.5" in said.out

    recognizer = Recognizer.load("en", tmp_path / "a.npz", clues)
    [found] = recognizer.find(["well a b zorp c indeed", "well a never zorp c indeed", "well a yip c indeed"])
    assert (found.cause, found.effect) == (Span(0, 5, 8), Span(0, 14, 15))
    run("evaluate", *options, "--weights", tmp_path / "a.npz")
    assert capsys.readouterr().out.count("1.000 / 1.000 / 1.000") == 3
    run("train", *options, "--output", tmp_path / "b.npz")
    assert Recognizer.load("en", tmp_path / "b.npz", clues).fingerprint == recognizer.fingerprint


def test_training_refuses_what_it_cannot_learn_from(write_table, tmp_path, capsys):
    table = write_table(("We left because it rained.",))
    assert "own input" in refusal(capsys, "train", table, "--language", "en", "--output", table)
    assert "it has 0 and 1" in refusal(capsys, "train", table, "--language", "en", "--output", tmp_path / "a.npz")
    assert not (tmp_path / "a.npz").exists()


def test_the_shipped_english_weights_can_be_rebuilt(shared_data, recognizers, tmp_path):
    spans = shared_data / "spans"
    data = [spans / "cnc" / "train_subtask2_grouped.csv", spans / "because", DATA / "model-written-en.csv"]
    rebuilt = Weights.read(train_recognizer(TrainSettings(data=data, language="en", output=tmp_path / "en.npz")).path)
    shipped = recognizers["en"].weights
    assert (rebuilt.groups, rebuilt.marker.vocabulary) == (shipped.groups, shipped.marker.vocabulary)
    assert abs(rebuilt.marker.weights - shipped.marker.weights).max() < 0.1


def test_english_accuracy_on_held_out_news(shared_data):
    data = [shared_data / "spans" / "cnc" / "dev_subtask2_grouped.csv"]
    scores = evaluate_recognizer(EvaluateSettings(data=data, language="en"))
    assert scores.sentences.precision >= 0.85
    assert scores.sentences.recall >= 0.45
    assert scores.spans_where_detected.f1 >= 0.65


def test_japanese_accuracy_on_held_out_recalls(shared_data, tmp_path):
    with tarfile.open(shared_data / "spans" / "car-recall-ja" / "brat.tar.gz") as archive:
        held_out = [member for member in archive if member.name.lstrip("./")[:2] > "60"]
        archive.extractall(tmp_path, held_out, filter="data")
    assert evaluate_recognizer(EvaluateSettings(data=[tmp_path], language="ja")).spans.f1 >= 0.80
