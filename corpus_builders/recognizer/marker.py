"""Marks the cause and the effect around a clue: the CRF's features, and its labellings as spans."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, count, repeat
from struct import pack
from typing import Self

import numpy as np

from causalbert.core.clues import Span
from causalbert.corpus_builders.recognizer import crf
from causalbert.corpus_builders.recognizer.windows import REACH, Window

Vocabulary = dict[str, dict[str | int, int]]
"""For each template, the row of the weights for each of its values. The value "" stands for all rare ones."""

_FEWEST_WINDOWS = 4
_COMMAS = frozenset(",;:()-—.、，､")
_START, _END = ["<s>"] * crf.RADIUS, ["</s>"] * crf.RADIUS
_AFTER = [distance.bit_length() for distance in range(1, 3 * REACH)]
_BEFORE = [-place for place in reversed(_AFTER)]
_UNKNOWN_TEMPLATE: dict[str | int, int] = {"": 0}


@dataclass(frozen=True)
class Marker:
    vocabulary: Vocabulary
    weights: crf.Floats

    def mark(self, window: Window) -> tuple[tuple[Span, Span], float] | None:
        """The cause and the effect, and the probability of just these spans, unless that is too low."""
        edges, probability = crf.decode(self.weights, _chain(window, self.vocabulary))
        is_sure_enough = probability >= window.clue.group.least_certainty
        return (window.cause_and_effect(edges), probability) if is_sure_enough else None

    @classmethod
    def fit(cls, examples: Sequence[tuple[Window, crf.Edges]], seed: int) -> Self:
        counts: defaultdict[str, Counter[str | int]] = defaultdict(Counter)
        for window in dict.fromkeys(window for window, _ in examples):
            for template, values in _features(window):
                counts[template].update(dict.fromkeys(values, 1))
        common = {
            template: ["", *(value for value, windows in counter.items() if windows >= _FEWEST_WINDOWS)]
            for template, counter in counts.items()
        }
        vocabulary = number_rows(common)
        chains = [(_chain(window, vocabulary), edges) for window, edges in examples]
        return cls(vocabulary, crf.fit(chains, 1 + sum(map(len, common.values())), seed))


def number_rows(values: Mapping[str, Sequence[str | int]]) -> Vocabulary:
    """Row 0 is kept for features that count for nothing."""
    rows = count(1)
    return {template: {value: next(rows) for value in listed} for template, listed in values.items()}


def _chain(window: Window, vocabulary: Vocabulary) -> crf.Chain:
    rows: list[int] = []
    for template, values in _features(window):
        known = vocabulary.get(template, _UNKNOWN_TEMPLATE)
        rows += map(known.get, values, repeat(known[""]))
    # Packing is faster than NumPy's own conversion of a list.
    features = np.frombuffer(pack(f"{len(rows)}n", *rows), np.intp).reshape(-1, len(window.tokens) + 2 * crf.RADIUS)
    return crf.Chain(features, window.sentence_start - 1 if window.sentence_start else None)


def _features(window: Window) -> list[tuple[str, Iterable[str | int]]]:
    """Each template's name, and its value at each padded token."""
    tokens = [*_START, *window.tokens, *_END]
    start, end = window.clue_start + crf.RADIUS, window.clue_end + crf.RADIUS
    layout = f"{window.clue.group_name} {'opens' if window.clue_start == window.sentence_start else 'within'}"
    commas = list(map(_COMMAS.__contains__, tokens))
    return [
        ("word", tokens),
        ("ending", map(_ending, tokens)),
        (f"place {layout}", _places(start, end, len(tokens))),
        (f"commas {layout}", accumulate(commas[1:], initial=-sum(commas[:start]))),
    ]


@lru_cache(maxsize=1 << 14)
def _ending(token: str) -> str:
    return "A" if token.istitle() else token[-2:]


def _places(start: int, end: int, tokens: int) -> list[int]:
    """The logarithm of each token's distance from the clue, negative before it."""
    return _BEFORE[-start:] + [0] * (end - start) + _AFTER[: tokens - end]
