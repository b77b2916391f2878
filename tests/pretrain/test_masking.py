import numpy as np
import pytest

from causalbert.core.encoder.sequences import Sequences, offsets
from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.training import train_tokenizer
from support import plan_tiny, write_corpus


def many(plan, length=128):
    batches = plan.batches.at_length(length)
    return Sequences.concatenate([next(batches) for _ in range(4)])


def rows(batch, name):
    return np.split(batch.per_token[name], offsets(batch.lengths)[1:-1])


@pytest.mark.parametrize("rate", [0.15, 0.4, 0.001])
def test_the_number_of_masks_is_a_count_and_never_falls_on_a_special_token(rate, root):
    plan = plan_tiny(root, batch_size=100, mask_rate=rate)
    batch = many(plan)
    for labels, weights in zip(rows(batch, "labels"), rows(batch, "label_weights"), strict=True):
        assert np.count_nonzero(weights) == max(1, round(len(labels) * rate))
        assert not {plan.tokenizer.cls_id, plan.tokenizer.sep_id} & set(labels[weights > 0])


def test_masks_are_80_10_10_and_fall_evenly(root):
    plan = plan_tiny(root, batch_size=1000)
    batch = many(plan)
    ids, labels, chosen = batch.per_token["ids"], batch.per_token["labels"], batch.per_token["label_weights"] > 0
    assert np.array_equal(ids[~chosen], labels[~chosen])
    is_mask, is_same = ids[chosen] == plan.tokenizer.mask_id, ids[chosen] == labels[chosen]
    assert (is_mask.mean(), is_same.mean()) == pytest.approx((0.8, 0.1), abs=0.006)
    assert set(ids[chosen][~is_mask & ~is_same]) == set(range(plan.tokenizer.size)) - plan.tokenizer.special_ids
    places = np.concatenate([np.flatnonzero(row) / (len(row) - 1) for row in rows(batch, "label_weights")])
    assert places.mean() == pytest.approx(0.5, abs=0.006)


def test_sequences_are_laid_out_as_the_stock_tokenizer_lays_out_a_pair(root):
    from transformers import AutoTokenizer

    write_corpus(root, "same", [["Rain fell.", "The road was closed."]] * 9, kind="pairs")
    batch = many(plan_tiny(root, corpus="same"))
    expected = AutoTokenizer.from_pretrained(root / "tokenizers" / "default-en")("Rain fell.", "The road was closed.")
    assert rows(batch, "labels")[0].tolist() == expected["input_ids"]
    assert rows(batch, "segments")[0].tolist() == expected["token_type_ids"]


@pytest.mark.parametrize(
    ("language", "kind", "words"),
    [
        ("en", "wordpiece", ["flooding ", "closed ", "the ", "northern ", "motorway ", "yesterday "]),
        ("en", "unigram", ["flooding ", "closed ", "the ", "northern ", "motorway ", "yesterday "]),
        ("ja", "wordpiece", ["台風", "の", "影響", "で", "道路", "が", "閉鎖"]),
    ],
)
def test_whole_words_are_masked_together(language, kind, words, tmp_path):
    write_corpus(tmp_path, "pairs", [["".join(words).strip()] * 2] * 9, kind="pairs", language=language)
    letters = [[" ".join("".join(words))] * 2, ["".join(words)[::-1], "".join(sorted("".join(words)))]]
    write_corpus(tmp_path, "letters", letters * 2, language=language)
    train_tokenizer(TokenizerSettings(name="t", corpus="letters", kind=kind, vocab_size=100, workspace=tmp_path))
    plan = plan_tiny(tmp_path, corpus="pairs", tokenizer="t", whole_word_masking=True, mask_rate=0.3, max_length=128)

    text, ends = "".join(words).strip(), np.cumsum([len(word) for word in words])
    word_of = ends.searchsorted(plan.tokenizer.encode_with_offsets([text])[0].offsets[:, 1] - 1, "right")
    if kind == "unigram":  # a lone word mark covers the space before its word
        word_of = np.cumsum(plan.tokenizer.word_starts([text], plan.tokenizer.encode([text]), language)) - 1
        assert word_of[-1] == len(words) - 1
    assert len(word_of) > len(words), "the test needs words of several pieces"
    masked_words = set()
    for weights in rows(many(plan), "label_weights"):
        chosen = weights[1 : 1 + len(word_of)] > 0
        assert not set(word_of[chosen]) & set(word_of[~chosen])
        assert 0 < np.count_nonzero(weights) <= round(0.3 * len(weights))
        masked_words |= set(word_of[chosen])
    assert masked_words == set(range(len(words)))
