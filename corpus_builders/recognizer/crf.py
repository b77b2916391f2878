"""A linear-chain CRF whose states run one way: outside, first span, outside, second span, outside.

A labelling is therefore four token numbers, `a <= b < c <= d`, where the spans start and end. Viterbi and
forward-backward become four running maxima or sums, with no Python loop over tokens, and no labelling is ill-formed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Edges = tuple[int, int, int, int]

RADIUS = 3
"""A token's features score the edges this many tokens to each side of it."""
COLUMNS = 2 + 4 * (2 * RADIUS + 1)
"""Weights of a feature: for being inside each span, and then for each edge at each distance."""

_IMPOSSIBLE = -1e4
_EPOCHS = 4
_LEARNING_RATE = 0.1
_DROPOUT = 0.2


class Chain(NamedTuple):
    features: NDArray[np.intp]
    """(template, token): rows of the weights. There are RADIUS tokens of padding at each end."""
    barrier: int | None
    """A token that no span may hold."""


def decode(weights: Floats, chain: Chain) -> tuple[Edges, float]:
    """The likeliest labelling of at least two tokens, and its probability."""
    scores = _edge_scores(weights, chain)
    best = _sweep(scores, np.maximum)
    d = int(best[3].argmax())
    c = int(best[2, : d + 1].argmax())
    b = int(best[1, :c].argmax())
    a = int(best[0, : b + 1].argmax())
    return (a, b, c, d), math.exp(best[3, d] - np.logaddexp.reduce(_sweep(scores, np.logaddexp)[3]))


def gradient(weights: Floats, chain: Chain, gold: Edges) -> Floats:
    """(token, column): the slope of the gold labelling's log-probability in the weights of each token's features."""
    scores = _edge_scores(weights, chain)
    # The states read the same from right to left, so the backward pass is the forward pass on the mirror image.
    forward, backward = _sweep(scores, np.logaddexp), _sweep(scores[::-1, ::-1], np.logaddexp)[::-1, ::-1]
    surprise = -np.exp(forward + backward - scores - np.logaddexp.reduce(forward[3]))  # (edge, token)
    surprise[range(4), gold] += 1
    slopes = np.zeros((chain.features.shape[1], COLUMNS), weights.dtype)
    _edge_cells(slopes)[:] = surprise
    starts, ends = surprise[0::2], surprise[1::2]
    slopes[RADIUS:-RADIUS, :2] = ((starts - ends).cumsum(1) + ends).T
    return slopes


def fit(examples: Sequence[tuple[Chain, Edges]], rows: int, seed: int) -> Floats:
    """Maximum likelihood by AdaGrad. Features are dropped at random, so that no rare word decides an edge alone."""
    random = np.random.default_rng(seed)
    weights, squares = np.zeros((rows, COLUMNS), np.float32), np.full((rows, COLUMNS), 0.1, np.float32)
    for _ in range(_EPOCHS):
        for number in random.permutation(len(examples)).tolist():
            (features, barrier), gold = examples[number]
            kept = features * (random.random(features.shape) >= _DROPOUT)
            slopes = gradient(weights, Chain(kept, barrier), gold)
            used, places = np.unique(kept, return_inverse=True)
            occurs = np.zeros((len(used), len(slopes)), np.float32)
            occurs[places, np.arange(len(slopes))] = 1
            step = occurs @ slopes
            squares[used] += step**2
            weights[used] += _LEARNING_RATE * step / np.sqrt(squares[used])
            weights[0] = 0  # The row of dropped features.
    return weights


def _edge_scores(weights: Floats, chain: Chain) -> Floats:
    """(edge, token). A labelling's score is the sum of its four edges' scores."""
    by_token = np.add.reduce(weights.take(chain.features, 0))
    scores: Floats = np.add.reduce(_edge_cells(by_token).copy())
    inside = by_token[RADIUS:-RADIUS, :2].T
    if chain.barrier is not None:
        inside[:, chain.barrier] = _IMPOSSIBLE
    # What a span holds is the running total at its end, less the total before its start.
    total = np.add.accumulate(inside, 1)
    scores[0::2] += inside - total
    scores[1::2] += total
    return scores


def _edge_cells(table: Floats) -> Floats:
    """(distance, edge, token): a view of the cells of a (padded token, column) table that score an edge."""
    row, cell = table.strides
    shape = 2 * RADIUS + 1, 4, len(table) - 2 * RADIUS
    return np.ndarray(shape, table.dtype, table, offset=2 * cell, strides=(row + 4 * cell, cell, row))


def _sweep(scores: Floats, combine: np.ufunc) -> Floats:
    """For each edge and token, combines the scores of all ways to place the edges up to that one."""
    totals = scores.copy()
    totals[1] += combine.accumulate(totals[0])
    totals[2, 0] = -np.inf
    totals[2, 1:] += combine.accumulate(totals[1, :-1])
    totals[3] += combine.accumulate(totals[2])
    return totals
