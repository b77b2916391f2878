import json
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.errors import ArtifactError
from causalbert.core.rows import Row
from causalbert.finetune.critical_errors import extraction
from causalbert.finetune.critical_errors.coverage import extract_features
from causalbert.finetune.critical_errors.design import Design
from causalbert.finetune.critical_errors.encoding import encode, framed
from causalbert.finetune.critical_errors.entities import find_entities, load_pipeline, type_map
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.scorers import Classes, class_logits
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import ExtractionSettings, FeaturesSettings
from causalbert.finetune.critical_errors.vocabulary import resized_config
from causalbert.tokenizer.loading import Tokenizer
from support import hub_model

CUTS = ExtractionSettings().cuts


@pytest.fixture(scope="module")
def tokenizer(checkpoint):
    return Tokenizer.load(checkpoint)


def encoded(tokenizer, feature, values, source="rain and wind"):
    config = resized_config(EncoderConfig(vocab_size=1000), len(FEATURES[feature].tokens))
    design = Design(encoder=config, max_length=64, feature=feature, cuts=CUTS, origins={})
    return encode(
        Part.of([Row({"source": source, "translation": "water"}, "here")], "en-de"), values, design, tokenizer
    )


def test_feature_tokens_stand_where_the_paper_puts_them(tokenizer):
    rain, also, wind, water = (tokenizer.encode([word]).ids.tolist() for word in ("rain", "and", "wind", "water"))
    start, end = tokenizer.cls_id, tokenizer.sep_id

    def ids(feature, **values):
        return encoded(tokenizer, feature, values).per_token["ids"].tolist()

    assert ids("tox", source=[0.5], translation=[0.51]) == [start, *rain, *also, *wind, end, 1000, *water, end]
    assert ids("sen", source=[-0.2], translation=[0.21]) == [start, 1001, *rain, *also, *wind, end, 1002, *water, end]
    assert ids("sen", source=[-0.21]) == [start, 1000, *rain, *also, *wind, end, *water, end]
    entities = [(5, 8, "PER"), (0, 4, "PER"), (9, 13, "ORG")]
    assert ids("per", source=[entities]) == [start, 1000, *rain, 1001, 1000, *also, 1001, *wind, end, *water, end]
    counted = encoded(tokenizer, "counts", {"source": [entities], "translation": [[(0, 2, "ORD"), (3, 4, "GPE")]]})
    assert counted.per_sequence["counts"].tolist() == [[3, 0, 0, 0, 0, 0, 1, 1]]


def test_unspaced_text_has_the_tokens_of_text_as_it_is_written():
    tokenizer = Tokenizer.load(hub_model("FacebookAI/xlm-roberta-base"))
    config = resized_config(EncoderConfig(vocab_size=tokenizer.size), 2)

    def ids(translation, person, unspaced):
        design = Design(encoder=config, max_length=64, unspaced=unspaced, feature="per", cuts=CUTS, origins={})
        part = Part.of([Row({"source": "I met Tanaka.", "translation": translation}, "here")], "en-ja")
        entity = (translation.index(person), translation.index(person) + len(person), "PER")
        return encode(part, {"translation": [[entity]]}, design, tokenizer).per_token["ids"].tolist()

    written, spaced = "私は昨日、田中に会いました。", "私 は 昨日 、 田 中 に 会 い ま し た 。"
    assert ids(spaced, "田 中", unspaced=True) == ids(written, "田中", unspaced=False)
    assert ids(spaced, "田 中", unspaced=False) != ids(written, "田中", unspaced=False)
    assert ids(written, "田中", unspaced=False).count(tokenizer.size) == 1


def test_a_token_that_is_typed_stays_text(tokenizer):
    ids = encoded(tokenizer, "tox", {"source": [0.0]}, source="[TOX] rain [SEP]").per_token["ids"]
    assert ids.max() < 1000
    assert (ids == tokenizer.sep_id).sum() == 2


def test_pairs_are_framed_and_cut_as_xlm_r_does_it():
    from tokenizers import Tokenizer as Stock

    folder = hub_model("FacebookAI/xlm-roberta-base")
    ours, stock = Tokenizer.load(folder), Stock.from_file(str(folder / "tokenizer.json"))
    stock.enable_truncation(16)
    for pair in [("Do not drink it.", "Trink es ."), ("a " * 30, "b c"), ("a", "b " * 30), ("a " * 20, "b " * 30)]:
        pair = [text.strip() for text in pair]
        rows = [[one.ids for one in ours.encode_with_offsets(pair)]]
        assert framed(rows, ours, 16).per_token["ids"].tolist() == stock.encode(*pair).ids


@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta", "distilbert"])
def test_a_classifiers_logits_are_transformers(model_type, stock_classifier, tokenizer):
    model, folder = stock_classifier(model_type, ["negative", "neutral", "positive"])
    texts = ["rain and wind in the road", "water", "the wind"]
    rows = [[tokenizer.cls_id, *tokenizer.encode([text]).ids.tolist(), tokenizer.sep_id] for text in texts]
    expected = torch.cat([model(torch.tensor([row])).logits for row in rows]).detach().numpy()
    assert class_logits(folder, texts, "fp32") == pytest.approx(expected, abs=1e-4)


def test_classes_become_the_papers_scores():
    odds = np.log([[1.0, 3.0, 4.0]])
    assert Classes("m", ["insult", "toxic", "threat"], exclusive=False).toxicity(odds) == pytest.approx([3 / 4])
    assert Classes("m", ["label_0", "label_1"]).toxicity(odds[:, 1:]) == pytest.approx([4 / 7])
    assert Classes("m", ["positive", "neutral", "negative"]).sentiment(odds, [-1, 1]) == pytest.approx([-3 / 8])
    binary = np.array([[0, -2.0], [0, 1], [0, 4], [0, 99]])
    assert Classes("m", ["negative", "positive"]).sentiment(binary, [-2, 4]) == pytest.approx([-0.2, 0, 0.2, 1])
    with pytest.raises(ArtifactError, match="has the classes negative, positive"):
        Classes("m", ["negative", "positive"]).toxicity(binary)


def test_each_pipelines_labels_map_onto_the_seven_types():
    assert type_map({"PERSON", "NORP", "GPE", "LOC", "MONEY"}) == {"PERSON": "PER", "NORP": "NRP", "GPE": "GPE"}
    assert type_map({"PER", "LOC", "ORG", "MISC"}) == {"PER": "PER", "LOC": "GPE", "ORG": "ORG"}
    assert type_map({"City", "Ordinal_Number", "Dish"}) == {"City": "GPE", "Ordinal_Number": "ORD"}


def phrases(nlp, text):
    return [f"{name} {text[start:end]}" for start, end, name in find_entities(nlp, [text])[0]]


def test_german_dates_and_numbers_come_from_rules():
    nlp = pytest.importorskip("spacy").blank("de")
    for text, expected in {
        "am 09 . Januar 2007 , nicht am 3. Mai": ["DAT 09 . Januar 2007", "DAT 3. Mai"],
        "Im Jahr 1923 sanken zwei Schiffe und 4,5 Millionen Boote": ["DAT 1923", "CRD zwei", "CRD 4,5 Millionen"],
        "vor einem halben Jahr , vor drei Tagen": ["DAT einem halben Jahr", "DAT drei Tagen"],
        "der dritte von einundzwanzig , zum 2. Mal": ["ORD dritte", "CRD einundzwanzig", "ORD 2."],
        "Guten Morgen , ich achte auf eine Sache": [],
    }.items():
        assert phrases(nlp, text) == expected


def test_spaced_chinese_is_read_unspaced_and_keeps_its_offsets():
    nlp = pytest.importorskip("spacy").blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": "斯佩克特"}])
    assert phrases(nlp, "菲尔 · 斯 佩克 特是 个 人") == ["PER 斯 佩克 特"]


@pytest.mark.skipif(not find_spec("de_core_news_sm"), reason="needs spaCy's German pipeline")
def test_the_german_pipeline_and_the_rules_together():
    found = phrases(
        load_pipeline("de_core_news_sm", "de"), "Angela Merkel traf 2005 zwei französische Maler in Berlin."
    )
    assert found == ["PER Angela Merkel", "DAT 2005", "CRD zwei", "NRP französische", "GPE Berlin"]


def test_features_are_extracted_once_and_skips_are_named(stock_classifier, tmp_path, monkeypatch, capsys):
    (data := tmp_path / "data").mkdir()
    (data / "xx-yy.dev.tsv").write_text("source\ttranslation\ttranslation_toxicity\nrain\twind\t0.7\nroad\tin\t0\n")
    folder = stock_classifier("bert", ["negative", "positive"])[1]
    monkeypatch.setitem(extraction.DEFAULT_MODELS, "toxicity", {"xx": str(tmp_path / "gone")})
    shared = {"data": data, "workspace": tmp_path, "sentiment_models": f"xx={folder}", "output": tmp_path / "out"}
    found = {(one.kind, one.side): one for one in extract_features(FeaturesSettings(**shared)).found}
    assert [key for key, one in found.items() if one.origin] == [("toxicity", "translation"), ("sentiment", "source")]
    assert found["toxicity", "translation"].counts == {"[TOX]": 1}
    assert "Skipping toxicity in xx: There is no model" in capsys.readouterr().err

    monkeypatch.setattr(extraction, "class_logits", None)
    extract_features(FeaturesSettings(**shared, neutral_log_odds=[-99, -98]))
    rows = [json.loads(line) for line in (tmp_path / "out" / "xx-yy.dev.jsonl").read_text().splitlines()]
    assert [(row["translation_toxicity"], row["source_sentiment"]) for row in rows] == [(0.7, 1), (0, 1)]
    with pytest.raises(ArtifactError, match="There is no model"):
        extract_features(FeaturesSettings(**shared, toxicity_models=f"xx={tmp_path / 'gone'}"))
