"""What a corpus has on two head words, whoever asks. Candidates share head words, so it is cached."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from causalbert.core.shards import PASSAGE_SENTENCES
from causalbert.finetune.background.building import HAS_CLUE, PASSAGES, SENTENCES
from causalbert.finetune.background.excerpts import excerpt
from causalbert.finetune.background.language import Language
from causalbert.finetune.background.search import Search
from causalbert.finetune.background.store import Store
from causalbert.finetune.background.topics import Heads, Topic
from causalbert.finetune.background.words import Offsets, Words

_PATTERN_SENTENCES, _CLUE_SENTENCES, _ANSWER_PASSAGES = 32, 8, 16
"""How many matches are read. It bounds the work for two common words, whatever the corpus's size."""
_CACHED = 8192


class Pattern(NamedTuple):
    text: str
    pages: set[int]
    """Pages are counted and not sentences, as a page often repeats itself."""


@dataclass(frozen=True)
class Quote:
    page: int
    sentences: list[str]
    kept: list[Offsets]
    """What shortening must spare, as offsets into the joined sentences."""
    words: Words

    @cached_property
    def text(self) -> str:
        return excerpt(self.words.space.join(self.sentences), self.kept, self.words)


class Retrieval:
    def __init__(self, folder: Path, language: Language, store: Store) -> None:
        self._language, self._words, self._store = language, language.words, store
        self._sentences, self._passages = Search(folder / SENTENCES), Search(folder / PASSAGES)
        cache = lru_cache(_CACHED)
        self.patterns, self.clue_sentences = cache(self._patterns), cache(self._clue_sentences)
        self._ranked_passages, self._answer_in = cache(self._rank_passages), cache(self._find_answer)

    def answers(self, topic: Topic) -> Iterator[Quote]:
        """The best first. A passage is read only when its turn comes."""
        return filter(None, (self._answer_in(number, topic.heads) for number in self._ranked_passages(topic)))

    def _patterns(self, heads: Heads) -> list[Pattern]:
        """The most frequent first, and of equally frequent ones the shortest."""
        first, second = (self._words.terms_of(head)[0] for head in heads)
        pages: dict[str, set[int]] = {}
        for number in self._sentences.sample_near(first, second, self._words.pattern_terms, _PATTERN_SENTENCES):
            page, sentence = self._sentence(number)
            if found := self._closest(heads, sentence):
                left, right = sorted(found)
                if self._words.is_pattern(wording := sentence[left[1] : right[0]].lower()):
                    pages.setdefault(f"A{wording}B" if left == found[0] else f"B{wording}A", set()).add(page)
        return sorted(map(Pattern._make, pages.items()), key=pattern_rank)

    def _clue_sentences(self, heads: Heads) -> list[Quote]:
        """First those whose clue stands between the head words, and then those with the three closest together."""
        ranked = []
        for number in self._sentences.sample([*self._terms(*heads), HAS_CLUE], _CLUE_SENTENCES):
            page, sentence = self._sentence(number)
            if found := self._closest(heads, sentence):
                (start, inner_start), (inner_end, end) = sorted(found)
                for _, clue_start, clue_end in (clue.span for clue in self._language.clues([sentence])):
                    is_outside = not inner_start <= clue_start < inner_end
                    quote = Quote(page, [sentence], [*found, (clue_start, clue_end)], self._words)
                    ranked.append(((is_outside, max(end, clue_end) - min(start, clue_start)), quote))
        return [quote for _, quote in sorted(ranked, key=lambda item: item[0])]

    def _rank_passages(self, topic: Topic) -> list[int]:
        scored = self._terms(topic.heads.effect, *topic.details)
        return self._passages.best(self._terms(*topic.heads), scored, _ANSWER_PASSAGES)

    def _find_answer(self, number: int, heads: Heads) -> Quote | None:
        """The sentence of a passage that has both head words, or else the closest two that have one each."""
        page, sentences = self._store.passage(number)
        text = "\n".join(sentences)
        places = ({text.count("\n", 0, start) for start, _ in self._words.find(head, text)} for head in heads)
        if nearest := min(product(*places), key=lambda two: (abs(two[0] - two[1]), two), default=None):
            chosen = [sentences[at] for at in sorted(set(nearest))]
            if found := self._closest(heads, self._words.space.join(chosen)):
                return Quote(page, chosen, list(found), self._words)
        return None

    def _closest(self, heads: Heads, text: str) -> tuple[Offsets, Offsets] | None:
        """The cause's and the effect's head, where they stand closest."""
        both = product(self._words.find(heads.cause, text), self._words.find(heads.effect, text))
        return min(both, key=lambda two: max(two)[0] - min(two)[1], default=None)

    def _sentence(self, number: int) -> tuple[int, str]:
        page, sentences = self._store.passage(number // PASSAGE_SENTENCES)
        return page, sentences[number % PASSAGE_SENTENCES]

    def _terms(self, *keywords: str) -> list[str]:
        return [term for keyword in keywords for term in self._words.terms_of(keyword)]


def pattern_rank(pattern: Pattern) -> tuple[int, int, str]:
    return -len(pattern.pages), len(pattern.text), pattern.text
