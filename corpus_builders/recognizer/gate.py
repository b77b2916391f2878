"""Decides whether a clue is meant causally, as "since" often is not. It is a logistic regression."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Self

from causalbert.corpus_builders.recognizer.windows import Window

_REGULARIZATION = 2.0
_WORDS_SCALE = 2.0
_SMALLEST_WEIGHT = 0.03
_CONTEXT = ""


@dataclass(frozen=True)
class Gate:
    context: dict[str, float]
    """Weights of the clue and what stands next to it."""
    words: dict[str, dict[str, float]]
    """For each clue group, weights of the words anywhere in the window. They tell a riot's "after" from a recipe's."""

    def probability(self, window: Window) -> float:
        words = self.words.get(window.clue.group_name, {})
        logit = sum(map(self.context.get, _context(window), repeat(0.0)))
        logit += sum(map(words.get, window.tokens, repeat(0.0))) * _word_value(window)
        return 0.5 + 0.5 * math.tanh(logit / 2)

    @classmethod
    def fit(cls, windows: Sequence[Window], causal: Sequence[bool], importance: Sequence[float]) -> Self:
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        vectorizer = DictVectorizer()
        regression = LogisticRegression(alpha=_REGULARIZATION, fit_intercept=False, max_iter=1000)
        regression.fit(vectorizer.fit_transform(map(_features, windows)), causal, sample_weight=importance)
        tables: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for (table, name), weight in zip(vectorizer.feature_names_, regression.coef_[0].tolist(), strict=True):
            if abs(weight) >= _SMALLEST_WEIGHT:
                tables[table][name] = round(weight, 2)
        return cls(tables.pop(_CONTEXT, {}), dict(tables))


def _features(window: Window) -> dict[tuple[str, str], float]:
    value = _word_value(window)
    words = {(window.clue.group_name, word): count * value for word, count in Counter(window.tokens).items()}
    return words | {(_CONTEXT, name): 1.0 for name in _context(window)}


def _word_value(window: Window) -> float:
    return _WORDS_SCALE / math.sqrt(len(window.tokens))


def _context(window: Window) -> tuple[str, ...]:
    tokens, start, end = window.tokens, window.clue_start, window.clue_end
    group, term = window.clue.group_name, window.clue.term
    second_before, before = ["^", "^", *tokens[max(start - 2, 0) : start]][-2:]
    after, second_after = [*tokens[end : end + 2], "$", "$"][:2]
    return (
        f"group {group}",
        f"term {group} {term}",
        f"before {group} {before}",
        f"before {group} -{before[-2:]}",
        f"before {group} {second_before} {before}",
        f"before {term} + {before}",
        f"after {group} {after}",
        f"after {group} -{after[-2:]}",
        f"after {group} {after} {second_after}",
        f"after {term} + {after}",
        f"tokens before {group} {start.bit_length()}",
        f"tokens after {group} {(len(tokens) - end).bit_length()}",
        f"opens {start == window.sentence_start}, comma after {',' in tokens[end:]} {group}",
        f"ends with {tokens[-1]}",
    )
