import random
import time

import numpy as np
import pytest

from causalbert.core.clues import Span, shipped_clues
from causalbert.core.errors import InputError, SettingsError
from causalbert.corpus_builders.recognizer import weights
from causalbert.corpus_builders.recognizer.brackets import within_brackets
from causalbert.corpus_builders.recognizer.model import DATA, Recognizer


def phrases(recognizer, *sentences):
    return [
        tuple(sentences[index][start:end] for index, start, end in (relation.cause, relation.effect))
        for relation in recognizer.find(sentences)
    ]


@pytest.mark.parametrize(
    ("language", "text", "cause", "effect"),
    [
        ("en", "The match was cancelled because it rained.", "it rained", "The match was cancelled"),
        ("en", "Because the bridge was shut, we turned back.", "the bridge was shut", "we turned back"),
        ("en", "Café prices rose due to the cost of crème.", "the cost of crème", "Café prices rose"),
        ("en", "Deforestation leads to soil erosion.", "Deforestation", "soil erosion"),
        ("en", "The flood was caused by a burst dam.", "a burst dam", "The flood"),
        ("en", "It rained all day.|As a result, the pitch was flooded.", "It rained all day", "the pitch was flooded"),
        ("en", "The lake froze.|This is because the night was cold.", "the night was cold", "The lake froze"),
        ("ja", "大雨のため、試合は中止された。", "大雨", "試合は中止された"),
        ("ja", "地震により建物が倒壊した。", "地震", "建物が倒壊した"),
        ("ja", "大雨が降った。|そのため、川が氾濫した。", "大雨が降った", "川が氾濫した"),
        ("ja", "店は休みだった。|店主が入院したからだ。", "店主が入院した", "店は休みだった"),
        ("ja", "運動不足は肥満の原因となる。", "運動不足", "肥満"),
    ],
)
def test_ordinary_sentences(recognizers, language, text, cause, effect):
    assert phrases(recognizers[language], *text.split("|")) == [(cause, effect)]


@pytest.mark.parametrize(
    ("language", "sentence"),
    [
        ("en", "They have owned the farm since 1962."),
        ("en", "After lunch, I read the manual."),
        ("en", "Salt does not cause rust."),
        ("en", "There is no evidence that coffee causes cancer."),
        ("en", "The rash is not causing symptoms."),
        ("ja", "新聞によると、この影響で列車が止まった。"),
        ("en", "It causes that."),
        ("en", "As a result, nothing stands before this sentence."),
        ("ja", "この塔は職人によって建てられた。"),
        ("ja", "家族のために料理を作った。"),
    ],
)
def test_a_clue_alone_is_not_a_relation(recognizers, language, sentence):
    assert phrases(recognizers[language], sentence) == []


def test_a_denial_ends_with_its_sentence(recognizers):
    sentences = ("There is no proof that salt causes rust.", "Deforestation leads to soil erosion.")
    assert phrases(recognizers["en"], *sentences) == [("Deforestation", "soil erosion")]


@pytest.mark.parametrize(
    ("marked", "kept"),
    [
        ("<社長は、「大雨>のため", "大雨"),
        ("<安全でない」>のため", "安全でない"),
        ("<台風（十号）>のため", "台風（十号）"),
        ("のため<deep wounds ( see>", "deep wounds"),
        ("のため<中止した」と述べた>", "中止した"),
    ],
)
def test_a_span_stays_on_the_clues_side_of_a_bracket(marked, kept):
    text = marked.replace("<", "").replace(">", "")
    span, clue = (
        Span(0, marked.index("<"), marked.index(">") - 1),
        Span(0, text.index("のため"), text.index("のため") + 3),
    )
    assert text[slice(*within_brackets(text, span, clue)[1:])] == kept


@pytest.mark.parametrize(("language", "space"), [("en", " "), ("ja", "")])
def test_spans_are_well_formed_in_any_text(language, space):
    recognizer, draw = Recognizer.load(language, threshold=0), random.Random(0)
    words = [
        "because",
        "Therefore",
        "causes",
        "rain",
        "ため",
        "そのため",
        "たからだ。",
        "雨",
        ",",
        "(",
        "」",
        "İ",
        "😀",
        "\0",
        "\n",
    ]
    found = 0
    for _ in range(500):
        sentences = [space.join(draw.choices(words, k=draw.choice([0, 1, 3, 8, 200]))) for _ in range(3)]
        for relation in recognizer.find(sentences):
            first, second = sorted([relation.cause, relation.effect])
            assert (first.sentence, first.end) <= (second.sentence, second.start)
            assert second.sentence - first.sentence in (0, 1)
            for index, start, end in (first, second):
                assert 0 <= start < end <= len(sentences[index])
                assert sentences[index][start:end] == sentences[index][start:end].strip()
            found += 1
    assert found > 100


@pytest.mark.parametrize(("language", "piece"), [("en", "we left because it rained, "), ("ja", "雨が降ったため、")])
def test_time_is_linear_in_one_sentence_full_of_clues(recognizers, language, piece):
    def seconds(repeats):
        start = time.process_time()
        recognizers[language].find([piece * repeats])
        return time.process_time() - start

    assert seconds(3200) < 8 * 3 * seconds(400)


def test_a_new_term_in_a_known_group_needs_no_training(recognizers, tmp_path):
    (tmp_path / "clues.yaml").write_text("groups:\n  because: {order: effect-cause, terms: [seeing that]}")
    sentence = "We stayed inside seeing that it was raining."
    assert recognizers["en"].find([sentence]) == []
    [relation] = Recognizer.load("en", clues=tmp_path / "clues.yaml").find([sentence])
    assert (relation.cause, relation.effect, relation.clue) == (Span(0, 29, 43), Span(0, 0, 16), "seeing that")


def test_a_new_group_needs_training(tmp_path):
    (tmp_path / "clues.yaml").write_text("groups:\n  mine: {order: effect-cause, terms: [seeing that]}")
    with pytest.raises(InputError, match="not trained for the clue group 'mine'"):
        Recognizer.load("en", clues=tmp_path / "clues.yaml")


def test_the_fingerprint_follows_content(recognizers, tmp_path, monkeypatch):
    shipped, clues = recognizers["en"].fingerprint, shipped_clues("en").read_text(encoding="utf-8")
    (tmp_path / "same.yaml").write_text("# A comment.\n" + clues, encoding="utf-8")
    (tmp_path / "other.yaml").write_text(clues.replace("- against\n", "- versus\n"), encoding="utf-8")
    changed = weights.Weights.read(DATA / "weights-en.npz")
    changed.marker.weights[5, 0] += 1
    changed.write(tmp_path / "other.npz")
    assert Recognizer.load("en", clues=tmp_path / "same.yaml").fingerprint == shipped
    for options in {"clues": tmp_path / "other.yaml"}, {"weights": tmp_path / "other.npz"}, {"threshold": 0.9}:
        assert Recognizer.load("en", **options).fingerprint != shipped
    monkeypatch.setattr(weights, "FEATURE_VERSION", 0)
    assert recognizers["en"].fingerprint != shipped


def test_unusable_weights_are_refused(tmp_path, monkeypatch):
    whole = (DATA / "weights-en.npz").read_bytes()
    np.save(tmp_path / "array.npy", np.zeros(3))
    for content in b"", b"text", whole[:-100], whole[:500] + whole[600:], (tmp_path / "array.npy").read_bytes():
        (tmp_path / "bad.npz").write_bytes(content)
        with pytest.raises(InputError, match=r"bad\.npz is damaged"):
            Recognizer.load("en", tmp_path / "bad.npz")
    with pytest.raises(SettingsError, match="is for the language en"):
        Recognizer.load("ja", DATA / "weights-en.npz")
    monkeypatch.setattr(weights, "FEATURE_VERSION", 0)
    with pytest.raises(InputError, match="Train it again"):
        Recognizer.load("en")
