import random
import unicodedata
from itertools import accumulate, pairwise

import numpy as np
import pytest

from causalbert.tokenizer.alignment import align
from causalbert.tokenizer.spans import token_range


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [(0, 5, [0, 1]), (4, 7, [1, 2, 3]), (5, 6, []), (6, 7, [2, 3]), (1, 1, []), (7, 8, []), (8, 99, [5]), (20, 30, [])],
)
def test_token_range_by_hand(start, end, expected):
    # "rains 🌧 ok" as rain, ##s, two tokens for the emoji, a space without width, and ok.
    offsets = np.array([[0, 4], [4, 5], [6, 7], [6, 7], [8, 8], [8, 10]])
    assert list(token_range(offsets, start, end)) == expected


def test_a_text_without_tokens_has_no_range(load):
    assert not token_range(load("en-wordpiece").encode_with_offsets([" "])[0].offsets, 0, 1)


def test_spans_find_their_tokens_after_text_that_changes_length(any_name, load):
    phrases = [" 🌧🌧", " ㍿", " ｶﾞｽ", " ﬁre", " ＡＢＣ", " か\u3099", " İce", " 大雨", " rain"]
    text = "a" + "".join(phrases)
    tokenizer = load(any_name)
    [tokenized] = tokenizer.encode_with_offsets([text])
    # The tokens of each phrase are those that it adds to the text before it, which needs no offsets to work out.
    prefixes = list(accumulate(phrases, initial="a"))
    counts = tokenizer.encode(prefixes).lengths
    for (before, after), (first, last) in zip(pairwise(prefixes), pairwise(counts), strict=True):
        found = token_range(tokenized.offsets, len(before) + 1, len(after))
        # A space that is a token by itself lies outside the span.
        space_first = text[slice(*tokenized.offsets[first])].strip() == ""
        assert found == range(first + space_first, last), after


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("大雨が降った。", ["大", "雨", "が", "降っ", "た", "。"]),
        ("㍿のｶﾞｽか\u3099　ＡＢＣ", ["㍿", "㍿", "の", "ｶﾞｽ", "か\u3099", "ＡＢＣ"]),
        ("地震 津波🌧の火災", ["地震", "津波", "🌧", "の", "火", "災"]),
        ("きのうの大雨", ["きのう", "の", "大", "雨"]),
    ],
)
def test_a_tokenizer_without_offsets_is_aligned(text, expected, load):
    [tokenized] = load("mecab").encode_with_offsets([text])
    assert [text[start:end] for start, end in tokenized.offsets] == expected


def test_aligned_offsets_stay_in_order_and_within_the_text(load, awkward_texts):
    for text, tokenized in zip(awkward_texts, load("mecab").encode_with_offsets(awkward_texts), strict=True):
        starts, ends = tokenized.offsets.T
        assert len(starts) == len(tokenized.ids)
        assert np.all(starts <= ends) and np.all(ends <= len(text)) and np.all(np.diff(starts) >= 0), text


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_random_normalized_pieces_are_found_where_they_were_put(form):
    draw = random.Random(0)
    bits = [*"aAé㍿ﬁİΣß🌧雨がＡ①.", "ｶﾞ", "か\u3099", "e\u0301", "한"]
    for _ in range(300):
        text, pieces, expected = "", [], []
        for _ in range(draw.randrange(8)):
            text += draw.choice(["", " ", "\u3000", "\r\n", "\u200b"])
            word = "".join(draw.choices(bits, k=draw.randint(1, 3)))
            pieces.append(unicodedata.normalize(form, draw.choice([word, word.lower()])))
            expected.append((len(text), len(text := text + word)))
        assert align(text, pieces) == expected, text


def test_pieces_whose_spelling_is_lost_share_the_gap():
    assert align("Café の雷のx", ["cafe", None, None, "の", None]) == [(0, 4), (5, 6), (6, 7), (7, 8), (8, 9)]
