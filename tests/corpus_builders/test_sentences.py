import json
import random

import pytest

from causalbert.corpus_builders.sentences import sentence_spans, split_sentences


def test_offsets_count_characters():
    assert sentence_spans("😀 Hi there.  Dr. Lee came\nNo stop", "en") == [(0, 11), (13, 25), (26, 33)]


def test_a_word_that_is_spelt_like_an_abbreviation_ends_a_sentence():
    sentences = ["The crew was ill.", "Flight no. 5 left Peoria, Ill. on time."]
    assert split_sentences(" ".join(sentences), "en") == sentences


def test_a_very_long_line_is_cut_between_sentences(monkeypatch):
    sentences, seen = [f"This is sentence number {number} of many." for number in range(12_000)], []
    monkeypatch.setattr("sentencex.segment", lambda _, text: seen.append(text) or text.replace(". ", ".\n").split("\n"))
    assert split_sentences(" ".join(sentences), "en") == sentences
    assert max(map(len, seen[0].split("\n"))) <= 200_001


def test_japanese_sentences_do_not_end_inside_brackets():
    sentences = ["彼は「雨だ。帰ろう。」と言った。", "本当？", "開いた「括弧。", "終わり"]
    assert split_sentences("".join(sentences), "ja") == sentences


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_character_is_lost_or_repeated(language):
    draw = random.Random(0)
    for _ in range(500):
        text = "".join(draw.choices("ab A.!?\n\"'()「」（）。！と猫😀\u3000", k=draw.randrange(40)))
        sentences = [text[start:end] for start, end in sentence_spans(text, language)]
        assert "".join("".join(sentences).split()) == "".join(text.split())
        assert all(one and one == one.strip() and "\n" not in one for one in sentences)


@pytest.mark.parametrize(("language", "treebank", "least_f1"), [("en", "en_ewt", 0.83), ("ja", "ja_gsd", 0.98)])
def test_agrees_with_universal_dependencies(shared_data, language, treebank, least_f1):
    right = total = 0
    for line in (shared_data / "sentences" / f"{treebank}-dev.jsonl").read_bytes().splitlines():
        gold = json.loads(line)
        found = split_sentences(gold["text"], language)
        right += len(set(found) & set(gold["sentences"]))
        total += len(found) + len(gold["sentences"])
    assert 2 * right / total >= least_f1
