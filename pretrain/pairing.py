"""Draws the two segments of each training sequence, as Google's BERT recipe does, for many documents at once.

Pairs are rows of five numbers: the token ranges of segment A and of segment B, and whether B is random.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from causalbert.core.encoder.sequences import Integers
from causalbert.pretrain.token_cache import TokenCache

A_START, A_END, B_START, B_END, IS_RANDOM = range(5)

_SHORT_TARGET_PROBABILITY = 0.1


@dataclass(frozen=True)
class Pairing:
    cache: TokenCache
    pool: Integers
    """The documents, in order, that random segments come from."""
    room: int
    """Tokens in A and B together."""
    next_sentence: bool
    """Without NSP, running text is one segment and every cause keeps its effect."""

    def draw(self, members: Integers, random: Generator) -> Integers:
        """One pass over the documents `pool[members]`, shuffled."""
        pairs = self._causes_and_effects(members, random) if self.cache.holds_pairs else self._passages(members, random)
        return random.permutation(self._truncated(pairs, random))

    def _causes_and_effects(self, members: Integers, random: Generator) -> Integers:
        """Google's sampler would call two thirds of these random, and often start on the effect."""
        starts = self.cache.sentence_starts
        is_random = self.next_sentence & (random.random(len(members)) < 0.5)
        cause = self.cache.document_starts[self.pool[members]]
        effect = 1 + np.where(is_random, self.cache.document_starts[self._others(members, random)], cause)
        return np.column_stack((starts[cause], starts[cause + 1], starts[effect], starts[effect + 1], is_random))

    def _passages(self, members: Integers, random: Generator) -> Integers:
        """Each round takes the next pair from every document that has sentences left."""
        starts, rounds = self.cache.sentence_starts, []
        first, end = self._sentences_of(self.pool[members])
        is_short = random.random(len(members)) < _SHORT_TARGET_PROBABILITY
        target = np.where(is_short, random.integers(2, self.room + 1, len(members)), self.room)
        while len(members):
            stop = self._fill(first, end, target)
            if self.next_sentence:
                cut = first + random.integers(1, np.maximum(stop - first, 2))
                is_random = (stop - first == 1) | (random.random(len(members)) < 0.5)
                other_start, other_end = self._sentences_of(self._others(members, random))
                other_first = random.integers(other_start, other_end)
                other_stop = self._fill(other_first, other_end, target - (starts[cut] - starts[first]))
                b_first, b_stop = np.where(is_random, other_first, cut), np.where(is_random, other_stop, stop)
            else:
                cut = b_first = b_stop = stop
                is_random = np.zeros(len(members), bool)
            rounds.append(np.column_stack((starts[first], starts[cut], starts[b_first], starts[b_stop], is_random)))
            # The sentences that a random segment displaced are read again.
            first = np.where(is_random, cut, stop)
            unfinished = first < end
            members, first, end, target = (array[unfinished] for array in (members, first, end, target))
        return np.concatenate(rounds)

    def _sentences_of(self, documents: Integers) -> tuple[Integers, Integers]:
        return self.cache.document_starts[documents], self.cache.document_starts[documents + 1]

    def _others(self, members: Integers, random: Generator) -> Integers:
        """For each member, any document of the pool but itself."""
        return self.pool[(members + random.integers(1, len(self.pool), len(members))) % len(self.pool)]

    def _fill(self, first: Integers, end: Integers, target: Integers) -> Integers:
        """Where a run of at least one sentence stops: once it has `target` tokens, or at the document's `end`."""
        starts = self.cache.sentence_starts
        stop: Integers = starts.searchsorted(starts[first] + target).clip(first + 1, end)
        return stop

    def _truncated(self, pairs: Integers, random: Generator) -> Integers:
        """The outcome of taking one token at a time from the longer segment, at either end by a coin."""
        a, b = pairs[:, A_END] - pairs[:, A_START], pairs[:, B_END] - pairs[:, B_START]
        a_kept = np.minimum(a, np.maximum(self.room - b, (self.room + 1) // 2))
        b_kept = np.minimum(b, self.room - a_kept)
        for start, end, length, kept in ((A_START, A_END, a, a_kept), (B_START, B_END, b, b_kept)):
            pairs[:, start] += random.binomial(length - kept, 0.5)
            pairs[:, end] = pairs[:, start] + kept
        return pairs
