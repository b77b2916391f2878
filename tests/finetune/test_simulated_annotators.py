import csv
import json
import random

import numpy as np
import pytest

from causalbert.core.errors import SettingsError
from causalbert.finetune.annotators import report_annotators
from causalbert.finetune.settings import AnnotatorsSettings
from support import hub_model, sample_documents
from tuning import changed_data, rows_of, tune

HEARSAY = "One report said: "
TRAINED = 590
"""Sentences to train on. With fewer, the weights vary too much from one precision to another."""
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def sentences(request):
    if request.param == "news":
        path = request.getfixturevalue("shared_data") / "candidates" / "cnc" / "train_subtask1.csv"
        with path.open(encoding="utf-8-sig") as file:
            found = [row["text"] for row in csv.DictReader(file)]
    else:
        found = [sentence for document in sample_documents() for sentence in document]
    drawn = random.Random(0).sample(sorted({text for text in found if len(text) < 110}), TRAINED + 100)
    return [HEARSAY + text if number % 3 == 0 else text for number, text in enumerate(drawn)]


@pytest.mark.parametrize(
    ("method", "sentences"), [("ru", "news"), ("ru", "sample"), ("ru-n", "sample")], indirect=["sentences"]
)
def test_the_annotator_who_fails_on_a_kind_of_input_counts_less_there(method, sentences, tmp_path):
    """A and B slip now and then. C is the best of the three, except on hearsay."""
    draw = random.Random(1).random

    def judged(text):
        errors = {"A": 0.1, "B": 0.1, "C": 0.8 if text.startswith(HEARSAY) else 0.02}
        return {"text": text, "judgments": {name: int((" of " in text) != (draw() < p)) for name, p in errors.items()}}

    (tmp_path / "data").mkdir()
    for part, texts in {"train": sentences[:TRAINED], "dev": sentences[TRAINED:]}.items():
        (tmp_path / "data" / f"{part}.jsonl").write_text("".join(json.dumps(judged(text)) + "\n" for text in texts))
    settings = {"epochs": {"ru": 4, "ru-n": 5}[method], "batch_size": 16, "learning_rate": 1e-4, "precision": None}
    trained = tune(tmp_path, hub_model(MINI_LM), method=method, data=tmp_path / "data", **settings)
    rows = rows_of(trained.path / "dev_predictions.jsonl")
    weights = np.array([[row["annotators"][name]["weight"] for name in "ABC"] for row in rows])
    is_planted = np.array([text.startswith(HEARSAY) for text in sentences[TRAINED:]])
    there, elsewhere = weights[is_planted].mean(0), weights[~is_planted].mean(0)
    assert there[2] < 0.75 * min(there[:2])
    assert there[2] < 0.8 * elsewhere[2]
    assert elsewhere[2] > 0.3


def test_crowd_finds_who_answers_at_random(checkpoint, tmp_path):
    draw = random.Random(0).random
    data = changed_data(tmp_path / "data", lambda row: row | {"judgments": row["judgments"] | {"D": int(draw() < 0.5)}})
    trained = tune(tmp_path, checkpoint, method="crowd", data=data, epochs=3)
    weights = {
        name: one["weight"] for name, one in rows_of(trained.path / "dev_predictions.jsonl")[0]["annotators"].items()
    }
    assert weights.pop("D") < min(weights.values()) / 3
    settings = {"files": data / "test.jsonl", "output": tmp_path / "annotators.json"}
    report = report_annotators(AnnotatorsSettings(classifier=trained.path, **settings))
    assert max(report.annotators, key=lambda name: report.annotators[name].learned_unreliability) == "D"
    assert json.loads(settings["output"].read_text())["annotators"]["D"]["load"] == 150
    with pytest.raises(SettingsError, match="nobody's unreliability"):
        report_annotators(
            AnnotatorsSettings(classifier=tune(tmp_path, checkpoint, "v", method="vanilla").path, **settings)
        )
