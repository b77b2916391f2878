import sys

import pytest

from causalbert.core.errors import SettingsError
from causalbert.tokenizer import words
from causalbert.tokenizer.encoded import Tokenized


def whole_words(tokenizer, texts, language):
    """What whole-word masking would hide together."""
    starts = iter(tokenizer.word_starts(texts, tokenizer.encode(texts), language))
    found = []
    for text, tokenized in zip(texts, tokenizer.encode_with_offsets(texts), strict=True):
        for start, end in tokenized.offsets:
            if next(starts):
                found.append("")
                first = start
            found[-1] = text[first:end].strip()
    return found


@pytest.mark.parametrize(
    "name",
    [
        "en-wordpiece",
        "en-unigram",
        "google-bert/bert-base-cased",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_english_words_are_whole(name, load):
    texts = ["Unseasonable rainstorms,thunderclaps.", "", "Waterlogged zigzagging"]
    expected = ["Unseasonable", "rainstorms", ",", "thunderclaps", ".", "Waterlogged", "zigzagging"]
    assert load(name).encode(texts).ids.size > len(expected)
    assert whole_words(load(name), texts, "en") == expected


def test_the_bytes_of_one_letter_are_not_taken_for_punctuation(load):
    assert whole_words(load("FacebookAI/roberta-base"), ["a zǡǶz b"], "en") == ["a", "zǡǶz", "b"]


@pytest.mark.parametrize("name", ["mecab", "google-bert/bert-base-multilingual-cased"])
def test_japanese_words_are_real_ones(name, load):
    assert whole_words(load(name), ["大雨の火災。", "", "株式 会社"], "ja") == [
        "大雨",
        "の",
        "火災",
        "。",
        "株式",
        "会社",
    ]


def test_a_token_that_straddles_two_words_joins_them():
    # The words are 大雨, の, 火災 and 。, and the tokens 大, 雨, の火, 災 and 。
    tokens = Tokenized.of_lists(range(5), [(0, 1), (1, 2), (2, 4), (4, 5), (5, 6)])
    assert words.japanese_word_starts("大雨の火災。", tokens).tolist() == [True, False, True, False, True]


def test_every_token_gets_a_flag_in_awkward_japanese(load, awkward_texts):
    encoded = load("ja-unigram").encode(awkward_texts)
    starts = load("ja-unigram").word_starts(awkward_texts, encoded, "ja")
    assert starts.shape == encoded.ids.shape
    assert starts[encoded.starts[encoded.lengths > 0]].all()


def test_japanese_words_without_fugashi_name_the_extra(load, monkeypatch):
    tokenizer = load("ja-unigram")
    monkeypatch.setitem(sys.modules, "fugashi", None)
    words._tagger.cache_clear()
    with pytest.raises(SettingsError, match="pip install fugashi unidic-lite"):
        tokenizer.word_starts(["大雨"], tokenizer.encode(["大雨"]), "ja")
