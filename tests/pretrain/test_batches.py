import json
from collections import Counter
from itertools import product

import numpy as np
import pytest

from causalbert.pretrain import streams
from causalbert.pretrain.pairing import Pairing
from support import plan_tiny, sample_documents, write_corpus


def content(batch):
    return batch.lengths.tolist(), batch.per_token["ids"].tolist(), batch.per_token["labels"].tolist()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(streams, "_BLOCK_TOKENS", 1500)


def test_the_token_cache_holds_the_corpus(root):
    documents = [["Rain fell.", "\u200b", "It froze."], ["\u200b"], *sample_documents()[:5]]
    write_corpus(root, "gaps", documents)
    plan = plan_tiny(root, corpus="gaps")
    cache = plan.batches.corpora[0].cache
    sentences = np.split(cache.ids, cache.sentence_starts[1:-1])
    kept = [sentence for document in documents for sentence in document if sentence != "\u200b"]
    assert [one.tolist() for one in sentences] == [plan.tokenizer.encode([one]).ids.tolist() for one in kept]
    assert np.diff(cache.document_starts).tolist() == [2, *map(len, documents[2:])]
    shares = np.array(list(Counter(cache.ids.tolist()).values())) / len(cache.ids)
    assert cache.unigram_entropy == pytest.approx(-(shares * np.log(shares)).sum())


def test_going_on_from_any_cursor_gives_the_same_batches(root, small_blocks):
    """Across blocks, epochs and the change of length, with two corpora."""
    batches = plan_tiny(root, corpus=["web", "pairs"], batch_size=90, short_length=24, short_fraction=0.6).batches
    whole = list(batches.after(0, None, steps=30))
    assert whole[-1][1][0].epoch >= 1
    assert [int(batch.lengths.max()) for batch, _ in whole] == [24] * 18 + [32] * 12
    for done in range(1, 30):
        rest = batches.after(done, json.loads(json.dumps(whole[done - 1][1])), steps=30)
        assert [content(batch) for batch, _ in rest] == [content(batch) for batch, _ in whole[done:]]


def test_a_resume_draws_one_block_however_late_it_is(root, small_blocks, monkeypatch):
    batches, draws, draw = plan_tiny(root).batches, [], Pairing.draw
    monkeypatch.setattr(Pairing, "draw", lambda *arguments: draws.append(1) or draw(*arguments))
    next(batches.after(800_000, [[5000, 3, 2]], steps=1_000_000))
    assert len(draws) == 1


def test_each_document_comes_once_an_epoch_and_held_out_ones_never(root, small_blocks):
    names = [" ".join(letters) for letters in product("abcdefghil", repeat=3)][:500]
    write_corpus(root, "numbers", [[f"cause {name}", f"effect {name}"] for name in names], kind="pairs")
    plan = plan_tiny(root, corpus="numbers", batch_size=490)
    assert plan.batches.corpora[0].blocks > 1

    def sides(batch):
        labels, segments = batch.per_token["labels"], batch.per_token["segments"]
        pieces = np.split(labels, np.flatnonzero(np.diff(segments)) + 1)
        return [tuple(one) for one in pieces[0::2]], [tuple(one) for one in pieces[1::2]]

    (first, effects), (second, _) = (sides(batch) for batch, _ in plan.batches.after(0, None, steps=2))
    held_causes, held_effects = sides(plan.batches.held_out(1000)[0])
    assert len(set(first)) == 490
    assert sorted(first) == sorted(second)
    assert first != second
    assert len(set(first) | set(held_causes)) == 500
    assert not set(effects) & set(held_effects)


def test_the_seed_decides_training_but_not_what_is_held_out(root):
    one, other = plan_tiny(root).batches, plan_tiny(root, seed=1, mask_rate=0.3).batches
    assert content(next(one.at_length(32))) != content(next(other.at_length(32)))
    assert list(map(content, one.held_out(50))) == list(map(content, other.held_out(50)))


def test_corpora_are_mixed_by_weight(root):
    write_corpus(root, "short", [["a", "a"]] * 50, kind="pairs")
    batch = next(plan_tiny(root, corpus=["short", "web"], weights=[3, 1], batch_size=4000).batches.at_length(32))
    assert len(batch) == 4000
    assert (batch.lengths == 5).mean() == pytest.approx(0.75, abs=0.02)
