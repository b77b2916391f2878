from itertools import combinations_with_replacement

import numpy as np
import pytest

from causalbert.corpus_builders.recognizer import crf

TOKENS, ROWS = 6, 9


def random_case(seed, barrier):
    random = np.random.default_rng(seed)
    features = random.integers(ROWS, size=(2, TOKENS + 2 * crf.RADIUS))
    return random.normal(size=(ROWS, crf.COLUMNS)) / 2, crf.Chain(features, barrier)


def log_probabilities(weights, chain):
    """Of every labelling, from the definition."""
    table, scores = weights[chain.features].sum(0), {}
    for edges in combinations_with_replacement(range(TOKENS), 4):
        a, b, c, d = edges
        spans = range(a, b + 1), range(c, d + 1)
        if b < c and not any(chain.barrier in span for span in spans):
            scores[edges] = sum(table[token + crf.RADIUS, column] for column in (0, 1) for token in spans[column])
            for edge, token in enumerate(edges):
                scores[edges] += sum(table[token + step, 2 + 4 * step + edge] for step in range(2 * crf.RADIUS + 1))
    total = np.logaddexp.reduce(list(scores.values()))
    return {edges: score - total for edges, score in scores.items()}


@pytest.mark.parametrize("barrier", [None, 2])
@pytest.mark.parametrize("seed", range(10))
def test_decoding_matches_trying_every_labelling(seed, barrier):
    weights, chain = random_case(seed, barrier)
    expected = log_probabilities(weights, chain)
    edges, probability = crf.decode(weights, chain)
    assert edges == max(expected, key=expected.get)
    assert probability == pytest.approx(np.exp(expected[edges]))


@pytest.mark.parametrize("barrier", [None, 2])
def test_gradient_matches_finite_differences(barrier):
    (weights, chain), gold = random_case(0, barrier), (0, 1, 3, 5)
    by_weight = np.zeros_like(weights)
    for rows in chain.features:
        np.add.at(by_weight, rows, crf.gradient(weights, chain, gold))
    for direction in np.random.default_rng(1).normal(size=(5, *weights.shape)):
        up, down = (log_probabilities(weights + step * direction, chain)[gold] for step in (1e-5, -1e-5))
        assert (by_weight * direction).sum() == pytest.approx((up - down) / 2e-5, rel=1e-5)
