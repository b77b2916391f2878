import json
import re
from math import exp, log

import numpy as np
import pytest
import torch
from transformers import BertModel

from causalbert.core.encoder.packing import Packed, pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.errors import InputError
from causalbert.core.rows import Row
from causalbert.finetune.background.index import Fragment
from causalbert.finetune.candidates import Candidate
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.causality.model import Targets
from causalbert.finetune.classifier import Classifier
from causalbert.finetune.encoding import PARTS, CandidateEncoder
from causalbert.finetune.metrics import best_threshold, score
from causalbert.finetune.shared_texts import by_text, by_text_for_training
from causalbert.tokenizer.loading import Tokenizer
from support import padded
from tuning import DATA, changed_data, rows_of, start_of, task_of, tune


def answering(reader, logits):
    reader.forward = lambda batch: torch.tensor([logits], dtype=torch.float32).log()


def one_candidate(label, judgments):
    """`judgments` has None for a gap."""
    judges = [number for number, one in enumerate(judgments) if one is not None]
    given, filler = [judgments[number] for number in judges], len(judgments) - len(judges)
    columns = {
        "labels": label,
        "votes": [given.count(0), given.count(1)],
        "judges": judges + [-1] * filler,
        "judgments": given + [0] * filler,
        "weights": 1.0,
    }
    return Packed({name: torch.tensor([value]) for name, value in columns.items()}, 1, 1)


def terms_of(model, batch):
    return {name: value.item() for name, value in model(batch).items()}


@pytest.fixture(scope="module")
def gappy(tmp_path_factory):
    """A judged every candidate, B half of them and C a quarter."""
    numbers = iter(range(10**6))

    def thin(row):
        number = next(numbers)
        kept = {
            name: row["judgments"][name] for name, every in zip("ABC", (1, 2, 4), strict=True) if not number % every
        }
        return row | {"judgments": kept}

    return changed_data(tmp_path_factory.mktemp("gappy") / "data", thin, ["train"])


@pytest.mark.parametrize(
    ("judgments", "label", "annotator_loss", "unreliability_loss"),
    [
        ([1, 1, 1], 1, -log(0.9 * 0.6 * 0.2), 0),
        ([0, 0, 0], 0, -log(0.1 * 0.4 * 0.8), 0),
        ([1, 1, 0], 1, -log(0.9 * 0.6 * 0.8), -log(0.7)),
        ([1, 0, 0], 0, -log(0.9 * 0.4 * 0.8), -log(0.1)),
        ([0, 1, 0], 1, -log(0.1 * 0.6 * 0.8), -log(0.2)),  # B is the odd one out, whatever the final label
    ],
)
def test_equations_1_to_8_worked_by_hand(judgments, label, annotator_loss, unreliability_loss, checkpoint):
    """A, B and C say yes with 0.9, 0.6 and 0.2, and are unreliable with 0.1, 0.2 and 0.7."""
    model, _ = start_of(task_of(checkpoint, method="ru", loss_weights=[0.5, 0.3, 0.2]))
    answering(model.labels, [[1, 9], [4, 6], [8, 2]])
    answering(model.unreliability, [[1, 2, 7]])
    batch = one_candidate(label, judgments)
    opinion = model.opinion(batch)
    weights = [exp(1 - one) / (exp(0.9) + exp(0.8) + exp(0.3)) for one in (0.1, 0.2, 0.7)]
    yes = weights[0] * 0.9 + weights[1] * 0.6 + weights[2] * 0.2
    assert opinion.judgments[0].tolist() == pytest.approx([0.9, 0.6, 0.2])  # (2)
    assert opinion.unreliability[0].tolist() == pytest.approx([0.1, 0.2, 0.7])  # (3)
    assert opinion.weights[0].tolist() == pytest.approx(weights)  # (4)
    assert opinion.probability.item() == pytest.approx(yes)  # (1)
    majority_loss = -log(yes if label else 1 - yes)
    assert terms_of(model, batch) == pytest.approx(
        {
            "loss": 0.5 * majority_loss + 0.3 * annotator_loss + 0.2 * unreliability_loss,  # (5)
            "majority_loss": majority_loss,  # (6)
            "annotator_loss": annotator_loss,  # (7)
            "unreliability_loss": unreliability_loss,  # (8)
        }
    )


def test_ru_n_worked_by_hand(checkpoint, gappy):
    """The same three, each unreliable on their own. B has not judged, and A and C tie, so nobody is outvoted."""
    model, _ = start_of(task_of(checkpoint, gappy, method="ru-n"))
    answering(model.labels, [[1, 9], [4, 6], [8, 2]])
    answering(model.unreliability, [[1 / 9], [2 / 8], [7 / 3]])
    terms = terms_of(model, one_candidate(0, [1, None, 0]))
    assert terms["majority_loss"] == pytest.approx(-log((exp(0.9) * 0.1 + exp(0.3) * 0.8) / (exp(0.9) + exp(0.3))))
    assert terms["annotator_loss"] == pytest.approx(-3 * log(0.9 * 0.8) / 2)
    assert terms["unreliability_loss"] == pytest.approx(-log(0.9 * 0.3) / 2)
    assert terms_of(model, one_candidate(1, [1, 1, 0]))["unreliability_loss"] == pytest.approx(
        -log(0.9 * 0.8 * 0.7) / 3
    )
    weights = [4 * exp(0.9), 2 * exp(0.8), 1 * exp(0.3)]  # by load
    assert model.opinion(None).probability.item() == pytest.approx(np.average([0.9, 0.6, 0.2], weights=weights))


@pytest.mark.parametrize(
    ("method", "encoders", "likelihood"),
    [
        ("multi", 3, 0.9 * 0.4 * 0.2),
        ("single", 1, 0.9 * 0.4 * 0.2),
        ("majority-multi", 3, 0.9 * 0.6 * 0.2),
        ("majority-single", 1, 0.9 * 0.6 * 0.2),
    ],
)
def test_committees_worked_by_hand(method, encoders, likelihood, checkpoint):
    model, _ = start_of(task_of(checkpoint, method=method))
    assert len({reader.encoder.pooler.weight.data_ptr() for reader in model.readers}) == encoders
    for reader, heads in zip(model.readers, np.split(np.array([[1, 9], [4, 6], [8, 2]]), encoders), strict=True):
        answering(reader, heads.tolist())
    assert terms_of(model, one_candidate(1, [1, 0, 1])) == pytest.approx({"loss": -log(likelihood) / 3})
    assert model.opinion(None).probability.item() == pytest.approx((0.9 + 0.6 + 0.2) / 3)


def test_where_judgments_have_gaps_heads_start_as_one_and_a_gap_teaches_nothing(checkpoint, gappy):
    model, batch = start_of(task_of(checkpoint, gappy, method="single"))
    only_by_a = batch.take(np.flatnonzero(batch.per_sequence["judges"][:, 1] < 0))
    yes = model.opinion(pack(only_by_a)).judgments
    assert yes[:, 0].equal(yes[:, 1])
    model(pack(only_by_a))["loss"].backward()
    assert model.readers[0].offsets.weight.grad.view(3, -1).any(1).tolist() == [True, False, False]


def test_ru_has_two_stock_berts_with_role_embeddings_of_their_own(checkpoint):
    (model, batch), stock = start_of(task_of(checkpoint, method="ru")), BertModel.from_pretrained(checkpoint)
    inputs = padded(batch)
    ids = inputs.pop("input_ids")
    roles = torch.zeros_like(ids).masked_scatter(
        inputs["attention_mask"].bool(), torch.tensor(batch.per_token["roles"])
    )
    for reader in (model.labels, model.unreliability):
        embedded = stock.embeddings.word_embeddings(ids) + reader.roles(roles)
        torch.testing.assert_close(
            reader(pack(batch)).flatten(1), stock(inputs_embeds=embedded, **inputs).pooler_output @ reader.head.weight.T
        )
    assert not model.labels.roles.weight.equal(model.unreliability.roles.weight)
    assert model.labels.encoder.pooler.weight.data_ptr() != model.unreliability.encoder.pooler.weight.data_ptr()


def test_mcnn_is_plain_convolutions_over_each_part(checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", lambda row: row | {"background": ["rain causes floods"]})
    model, batch = start_of(task_of(checkpoint, data, method="mcnn"))
    expected = []
    for one in batch.chunks(1):
        pooled = []
        for part, column in enumerate(model.columns, 1):
            words = model.words(torch.tensor(one.per_token["ids"][one.per_token["parts"] == part]))
            words = torch.nn.functional.layer_norm(words, words.shape[1:])
            for width, filters in enumerate(column, 1):
                kernel = filters.weight.unflatten(1, (width, -1)).transpose(1, 2)
                found = torch.conv1d(torch.nn.functional.pad(words.T, (0, width)), kernel, filters.bias)
                pooled.append(torch.nn.functional.pad(found[:, : len(words)], (1, 0)).amax(1))
        expected.append(model.head(torch.cat(pooled)).softmax(0)[1])
    assert {PARTS[part - 1] for part in set(batch.per_token["parts"]) - {0}} == {*PARTS[:5], "clue"}
    torch.testing.assert_close(model.opinion(pack(batch)).probability, torch.stack(expected))


def test_crowd_reads_stock_berts_states_at_the_spans(checkpoint):
    task = task_of(checkpoint, method="crowd")
    (model, _), stock = start_of(task), BertModel.from_pretrained(checkpoint)
    first, seen = task.train.take(np.arange(5)), []
    model.reader.features.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.opinion(pack(by_text(first)))
    for features, one in zip(seen[0][:5], first.chunks(1), strict=True):
        layers = stock(**padded(one), output_hidden_states=True).hidden_states[1:]
        states, parts = torch.cat(layers).mean(0), one.per_token["parts"]
        states = torch.nn.functional.layer_norm(states, states.shape[1:])
        cause, between, effect = (states[parts == PARTS.index(name) + 1].mean(0) for name in PARTS[1:4])
        torch.testing.assert_close(features, torch.cat((cause, effect, cause * effect, between, states[1:-1].mean(0))))


def test_crowd_learns_vote_shares_and_a_label_only_where_it_adds_something(checkpoint, tmp_path):
    data = changed_data(
        tmp_path / "data", lambda row: row | {"judgments": None, "votes": [1, 2 * row["judgments"]["A"]]}
    )
    model, batch = start_of(task_of(checkpoint, data, method="crowd"))
    batch = pack(batch.take(np.arange(3)))
    yes, targets = model.opinion(batch).probability[:3].tolist(), Targets.of(batch)
    targets.labels[:3], targets.votes[:3] = torch.tensor([0, 1, 1]), torch.tensor([[3, 1], [3, 1], [0, 0]])
    expected = [-(share * log(p) + (1 - share) * log(1 - p)) for share, p in zip([1 / 4, 5 / 8, 1], yes, strict=True)]
    assert model.losses(batch, targets)["judgment_loss"][:3].tolist() == pytest.approx(expected, rel=1e-5)


def test_a_texts_candidates_share_one_sequence():
    ids = np.array([1, 7, 8, 9, 2, 1, 5, 6, 2, 1, 7, 8, 9, 2])
    bounds = np.zeros((3, 4, 2), np.int64)
    bounds[:, 1::2] = [[[1, 2], [2, 4]], [[2, 3], [1, 2]], [[1, 2], [3, 4]]]
    windows = np.array([[0, 0, 3], [1, 0, 2], [0, 0, 3]])
    candidates = Sequences(
        np.array([5, 4, 5]), {"ids": ids, "segments": 0 * ids}, {"bounds": bounds, "windows": windows}
    )
    batch = pack(by_text_for_training(candidates).take(np.array([1, 0])))
    assert batch["ids"][:10].tolist() == [1, 5, 6, 2, 1, 7, 8, 9, 2, 0]
    assert batch["mentions"].nonzero()[:, 0].tolist() == [1, 2, 5, 6, 7]
    assert (batch["members"][:3].tolist(), batch["owners"][:3].tolist()) == ([1, 0, 2], [0, 1, 1])
    assert batch["weights"].tolist() == pytest.approx([1, 0.5**0.5, 0.5**0.5] + [0] * 29)


def test_a_text_in_several_sequences_has_all_its_mentions_in_each_and_weighs_as_one(checkpoint):
    tokenizer, text = Tokenizer.load(checkpoint), "the rain and the wind and the snow"
    rows = [{"text": text, "cause": "rain", "effect": "wind"}, {"text": text, "cause": "wind", "effect": "snow"}]
    candidates = [Candidate.of(Row(row, ""), 1) for row in rows]
    sequences, _ = CandidateEncoder(tokenizer, 64).encode(candidates, [[Fragment("clue", "snow " * 9)], []])
    texts = by_text_for_training(sequences)
    firsts = [tokenizer.encode([word]).ids[0] for word in ("rain", "wind", "snow")]
    assert texts.per_token["ids"][texts.per_token["mentions"]].tolist() == firsts * 2
    assert texts.items.per_token["weights"].tolist() == pytest.approx([0.5**0.5] * 2)


def every_pair(text):
    words = [match.span() for match in re.finditer(r"\w+", text)]
    return [{"text": text, "cause": cause, "effect": effect} for cause in words for effect in words if cause != effect]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "ru"])
def test_each_method_learns_and_a_row_does_not_depend_on_its_neighbours(method, checkpoint, tmp_path):
    epochs = 2 if method in ("mcnn", "crowd") else 8
    trained = tune(tmp_path, checkpoint, method=method, epochs=epochs, batch_size=16, learning_rate=5e-4, dropout=0)
    scores = trained.counts["metrics"]["test"]
    assert scores["average_precision"] > scores["positive"] / scores["candidates"] + 0.2
    classifier = Classifier.from_pretrained(trained.path, precision="fp32")
    assert classifier.predict(rows_of(DATA / "test.jsonl")) == rows_of(trained.path / "test_predictions.jsonl")
    rows = every_pair("Heavy rain closed the road, and trade fell.") + every_pair("Frost killed it.")
    together = [row["probability"] for row in classifier.predict(rows)]
    assert [classifier.predict([row])[0]["probability"] for row in rows[::7]] == pytest.approx(together[::7], abs=1e-5)


def crowded(row):
    return row | {"judgments": {f"{name}{len(row['text']) % 9}": one for name, one in row["judgments"].items()}}


def counted(row):
    return row | {"judgments": None, "votes": [3 - sum(row["judgments"].values()), sum(row["judgments"].values())]}


@pytest.mark.parametrize(
    ("method", "change"), [("multi", crowded), ("ru", crowded), ("ru", counted), ("ru-n", counted), ("single", counted)]
)
def test_a_refusal_names_methods_that_serve_the_data(method, change, checkpoint, tmp_path):
    data = changed_data(tmp_path / "data", change)
    with pytest.raises(InputError, match=f"The method {method} ") as refusal:
        task_of(checkpoint, data, method=method)
    named = set(re.findall(r"[\w-]+", str(refusal.value).partition(" Use ")[2])) & METHODS.keys()
    assert named
    for other in named:
        model, batch = start_of(task_of(checkpoint, data, method=other))
        assert model(pack(batch))["loss"].isfinite()


def test_rows_list_only_a_few_annotators_and_the_report_lists_all(checkpoint, tmp_path):
    trained = tune(tmp_path, checkpoint, method="ru-n", data=changed_data(tmp_path / "data", crowded))
    assert rows_of(trained.path / "test_predictions.jsonl")[0].keys() == {"id", "probability", "label"}
    annotators = json.loads((trained.path / "annotators.json").read_text())["annotators"]
    assert len(annotators) == 27
    assert all(0 < one["learned_unreliability"] < 0.5 for one in annotators.values())


def test_scores_worked_by_hand():
    scores = score([1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.5, 0.1], threshold=0.5)
    assert (scores.recall, scores.precision, scores.f1) == pytest.approx((2 / 3, 2 / 3, 2 / 3))
    assert scores.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert best_threshold([1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.5, 0.1]) == pytest.approx(0.3)
