"""The vectorised sampler against the recipe written out plainly, one document and one token at a time."""

import random

import numpy as np
import pytest

from causalbert.core.encoder.sequences import offsets
from causalbert.pretrain.pairing import Pairing
from causalbert.pretrain.token_cache import TokenCache

ROOM = 125


def cache_of(documents, holds_pairs=False):
    """`documents` holds each sentence's length."""
    starts = offsets(np.concatenate(documents))
    return TokenCache(
        "test", holds_pairs, np.arange(starts[-1]), starts, offsets([len(one) for one in documents]), None, 0
    )


def draw(documents, holds_pairs=False, room=ROOM, next_sentence=True):
    everything = np.arange(len(documents))
    pairing = Pairing(cache_of(documents, holds_pairs), everything, room, next_sentence)
    return pairing.draw(everything, np.random.default_rng(0))


def documents_of(count, sentences):
    return list(np.random.default_rng(1).integers(4, 50, (count, sentences)))


def plain_recipe(documents):
    """Yields the lengths of A and B, and whether B is random."""
    rng = random.Random(0)
    for document in documents:
        target, left = rng.randint(2, ROOM) if rng.random() < 0.1 else ROOM, list(document)
        while left:
            chunk = [left.pop(0)]
            while left and sum(chunk) < target:
                chunk.append(left.pop(0))
            cut = rng.randint(1, len(chunk) - 1) if len(chunk) > 1 else 1
            a, b = sum(chunk[:cut]), sum(chunk[cut:])
            if is_random := len(chunk) == 1 or rng.random() < 0.5:
                other = rng.choice(documents)
                b, left = 0, chunk[cut:] + left
                for sentence in other[rng.randrange(len(other)) :]:
                    b += sentence
                    if b >= target - a:
                        break
            while a + b > ROOM:
                a, b = (a - 1, b) if a > b else (a, b - 1)
            yield a, b, is_random


def lengths(pairs):
    return pairs[:, 1] - pairs[:, 0], pairs[:, 3] - pairs[:, 2]


def owners(documents, positions):
    return offsets([sum(one) for one in documents]).searchsorted(positions, "right") - 1


@pytest.mark.parametrize(("count", "sentences", "published_random_share"), [(20_000, 7, 0.62), (3000, 100, 0.53)])
def test_statistics_are_the_reference_recipes(count, sentences, published_random_share):
    documents = documents_of(count, sentences)
    pairs, expected = draw(documents), np.array(list(plain_recipe(documents)))
    a, b = lengths(pairs)
    assert len(pairs) == pytest.approx(len(expected), rel=0.03)
    assert pairs[:, 4].mean() == pytest.approx(expected[:, 2].mean(), abs=0.015)
    assert pairs[:, 4].mean() == pytest.approx(published_random_share, abs=0.02)
    for ours, theirs in ((a, expected[:, 0]), (b, expected[:, 1]), (a + b, expected[:, 0] + expected[:, 1])):
        distance = np.abs(
            np.bincount(ours, minlength=200).cumsum() / len(ours)
            - np.bincount(theirs, minlength=200).cumsum() / len(theirs)
        )
        assert distance.max() < 0.025


def test_labels_tell_the_truth_and_every_sentence_is_read_once():
    documents = documents_of(300, 9)
    pairs = draw(documents, room=10_000)
    is_random = pairs[:, 4] == 1
    assert np.array_equal(owners(documents, pairs[:, 0]) != owners(documents, pairs[:, 2]), is_random)
    assert np.array_equal(pairs[~is_random, 1], pairs[~is_random, 2])
    read = [np.arange(a_start, a_end if other else b_end) for a_start, a_end, _, b_end, other in pairs]
    assert np.array_equal(np.sort(np.concatenate(read)), np.arange(sum(map(sum, documents))))


def test_huge_sentences_are_cut_to_the_limit_from_both_ends():
    pairs = draw([[100_000, 90_000]] * 200, holds_pairs=True)
    a, b = lengths(pairs)
    assert set(a) == {63}
    assert set(b) == {62}
    assert (pairs[:, 0] % 190_000).mean() == pytest.approx(50_000, rel=0.01)
    assert max(sum(lengths(draw([[100_000, 3, 90_000]] * 50)))) == ROOM


def test_causes_come_first_and_half_keep_their_effect():
    documents = [[5, 7]] * 10_000
    pairs = draw(documents, holds_pairs=True)
    assert np.array_equal(np.sort(pairs[:, 0]), np.arange(0, 120_000, 12))
    assert set(pairs[:, 2] % 12) == {5}
    assert np.array_equal(pairs[:, 2] != pairs[:, 1], pairs[:, 4] == 1)
    assert pairs[:, 4].mean() == pytest.approx(0.5, abs=0.015)


def test_without_nsp_nothing_is_random():
    assert not draw([[5, 7]] * 100, holds_pairs=True, next_sentence=False)[:, 4].any()
    a, b = lengths(draw([[1] * 300] * 100, next_sentence=False))
    assert (a.sum(), b.sum()) == (30_000, 0)
