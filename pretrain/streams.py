"""One corpus as an endless stream of sequences, in an order that follows from the seed alone.

An epoch shuffles the documents and cuts them into blocks. A block's pairs are drawn together, so a cursor of
(epoch, block, pairs used) is all that a resume needs, and it redraws one block at most.
"""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from causalbert.core.encoder.sequences import Integers, Sequences, ranges
from causalbert.core.errors import InputError
from causalbert.pretrain.pairing import A_END, A_START, B_END, B_START, IS_RANDOM, Pairing
from causalbert.pretrain.token_cache import TokenCache
from causalbert.tokenizer.loading import Tokenizer

FEWEST_DOCUMENTS = 4
"""Two to train on and two to hold out, since a random segment comes from another document."""

_BLOCK_TOKENS = 4_000_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.02, 2000


class Draw(IntEnum):
    """Keeps apart the generators that share a seed."""

    ORDER = auto()
    PAIRS = auto()
    BATCH = auto()
    HELD_OUT = auto()


class Cursor(NamedTuple):
    epoch: int = 0
    block: int = 0
    used: int = 0


def require_documents(name: str, documents: int) -> None:
    if documents < FEWEST_DOCUMENTS:
        raise InputError(
            f"The corpus {name} has {documents} document{'s' * (documents != 1)}. Next-sentence prediction draws its "
            f"random sentences from other documents, and some are held out, so at least {FEWEST_DOCUMENTS} are needed. "
            "Split the text into documents, or add more."
        )


@dataclass
class Corpus:
    """A token cache, split into documents to train on and documents to hold out."""

    cache: TokenCache
    tokenizer: Tokenizer
    next_sentence: bool

    def __post_init__(self) -> None:
        documents = self.cache.documents
        require_documents(self.cache.name, documents)
        # No run's seed enters here, so that every run on a corpus holds out the same documents.
        count = int(np.clip(documents * _HELD_OUT_SHARE, 2, _MOST_HELD_OUT))
        self.held_out = np.sort(np.random.default_rng(Draw.HELD_OUT).choice(documents, count, replace=False))
        self.training = np.delete(np.arange(documents), self.held_out)
        self.blocks = min(len(self.training), -(-len(self.cache.ids) // _BLOCK_TOKENS))
        self.has_two_segments = self.next_sentence or self.cache.holds_pairs
        self._surveys: dict[int, tuple[float, float]] = {}

    def pairing(self, pool: Integers, length: int) -> Pairing:
        special_tokens = 2 + self.tokenizer.separators_between * self.has_two_segments
        return Pairing(self.cache, pool, length - special_tokens, self.next_sentence)

    def sequences(self, pairs: Integers) -> Sequences:
        """[CLS] A [SEP] B [SEP], or without a B, [CLS] A [SEP]."""
        a, b = pairs[:, A_END] - pairs[:, A_START], pairs[:, B_END] - pairs[:, B_START]
        before_b = 1 + a + self.tokenizer.separators_between * self.has_two_segments
        lengths = before_b + b + 1
        firsts = np.cumsum(lengths) - lengths
        places = np.concatenate((ranges(firsts + 1, a), ranges(firsts + before_b, b)))
        sources = np.concatenate((ranges(pairs[:, A_START], a), ranges(pairs[:, B_START], b)))

        ids = np.full(lengths.sum(), self.tokenizer.sep_id)
        ids[firsts], ids[places] = self.tokenizer.cls_id, self.cache.ids[sources]
        segments = self.has_two_segments & (ranges(0, lengths) >= np.repeat(before_b, lengths))
        is_text, starts_word = np.zeros(len(ids), bool), np.ones(len(ids), bool)
        is_text[places] = True
        if self.cache.word_starts is not None:
            starts_word[places] = self.cache.word_starts[sources]
        per_token = {"ids": ids, "segments": segments.astype(np.int64), "is_text": is_text, "starts_word": starts_word}
        return Sequences(lengths, per_token, {"is_random": pairs[:, IS_RANDOM]})

    def held_out_sequences(self, length: int, most: int) -> Sequences:
        members, random = np.arange(len(self.held_out)), np.random.default_rng(Draw.HELD_OUT)
        return self.sequences(self.pairing(self.held_out, length).draw(members, random)[:most])

    def token_counts(self) -> Integers:
        """How often each token stands in one block's worth of the training documents."""
        cache, sample = self.cache, self.training[:: self.blocks]
        starts, ends = (cache.sentence_starts[cache.document_starts[one]] for one in (sample, sample + 1))
        return np.bincount(cache.ids[ranges(starts, ends - starts)], minlength=self.tokenizer.size)

    def survey(self, length: int) -> tuple[float, float]:
        """The sequences in an epoch, and the share of them that are random, estimated from one block's worth."""
        if length not in self._surveys:
            members = np.arange(0, len(self.training), self.blocks)
            pairs = self.pairing(self.training, length).draw(members, np.random.default_rng(0))
            self._surveys[length] = len(pairs) * len(self.training) / len(members), float(pairs[:, IS_RANDOM].mean())
        return self._surveys[length]


class Stream:
    def __init__(self, corpus: Corpus, seed: tuple[int, ...], length: int, cursor: Cursor) -> None:
        self.corpus, self.seed, self.length = corpus, seed, length
        self.cursor = cursor
        self._shuffle(cursor.epoch)
        self._enter(cursor)

    def take(self, count: int) -> Sequences:
        taken = [self._pairs[:0]]
        while count:
            epoch, block, used = self.cursor
            if used < len(self._pairs):
                taken.append(self._pairs[used : used + count])
                count -= len(taken[-1])
                self.cursor = Cursor(epoch, block, used + len(taken[-1]))
            elif block + 1 < self.corpus.blocks:
                self._enter(Cursor(epoch, block + 1))
            else:
                self._shuffle(epoch + 1)
                self._enter(Cursor(epoch + 1))
        return self.corpus.sequences(np.concatenate(taken))

    def _shuffle(self, epoch: int) -> None:
        self._order = np.random.default_rng([*self.seed, Draw.ORDER, epoch]).permutation(len(self.corpus.training))

    def _enter(self, cursor: Cursor) -> None:
        random = np.random.default_rng([*self.seed, Draw.PAIRS, cursor.epoch, cursor.block, self.length])
        members = np.sort(self._order[cursor.block :: self.corpus.blocks])
        self._pairs = self.corpus.pairing(self.corpus.training, self.length).draw(members, random)
        self.cursor = cursor
