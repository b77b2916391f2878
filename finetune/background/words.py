"""The terms that a text is searched by, and the head word of a phrase. Neither needs a parser or a dictionary."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Protocol

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from causalbert.core.clues import lower

Offsets = tuple[int, int]


class Words(Protocol):
    space: str
    boundary: re.Pattern[str]
    """Matches where a text may be cut."""
    excerpt_characters: int
    """What makes about 30 tokens."""
    pattern_terms: int
    """The most terms that stand between a pattern's A and B."""

    def terms(self, text: str) -> list[str]:
        """All of them, in order."""

    def keywords(self, phrase: str) -> list[str]:
        """The words that carry its meaning, the likeliest head first."""

    def terms_of(self, keyword: str) -> list[str]: ...

    def find(self, keyword: str, text: str) -> Iterator[Offsets]: ...

    def is_pattern(self, wording: str) -> bool:
        """Whether the wording between two words is short, and stays within one statement."""


_WORD = re.compile(r"(?<![^\W_])[^\W_]+")
_STEMMER = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer("english")).build()
_STARTS_MODIFIER = re.compile(
    "about|across|after|against|among|around|as|at|before|between|by|during|for|from|in|into|near|of|on|onto|over|since"
    "|that|through|to|towards?|under|until|when|where|which|while|who|whose|with|within|without"
)
_ENGLISH_EMPTY = re.compile(
    rf"{_STARTS_MODIFIER.pattern}|.|\d+|an|the|this|these|those|some|any|all|each|every|no|not|many|much|more|most|such"
    "|other|and|or|but|so|if|than|then|because|also|very|too|just|only|still|even|again|there|here|now|what|how|why"
    "|up|down|out|off|away|back|he|she|it|we|you|they|me|him|her|us|them|my|his|its|our|your|their|one|am|is|are|was"
    "|were|be|been|being|has|have|had|having|do|does|did|can|could|may|might|must|shall|should|will|would|ll|re|ve"
    "|don|(?:is|are|was|were|has|have|had|does|did|could|should|would)n"
)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    # Empty words are set apart, or "canned" would find every "can".
    return f"{word}_" if _ENGLISH_EMPTY.fullmatch(word) else _STEMMER.analyze(word)[0]


class English:
    """Terms are stems. A phrase's head is its last content word before a preposition: "lung *cancer* in men"."""

    space, excerpt_characters, pattern_terms = " ", 140, 4
    boundary = re.compile("(?<= )|(?= )")
    _wording = re.compile(rf"(?:,|['’]s?)? (?:[\w'’-]+ ){{1,{pattern_terms}}}")

    def terms(self, text: str) -> list[str]:
        return list(map(_stem, _WORD.findall(lower(text))))

    def keywords(self, phrase: str) -> list[str]:
        words = _WORD.findall(lower(phrase))
        content = [at for at, word in enumerate(words) if not _ENGLISH_EMPTY.fullmatch(word)]
        if not content:
            return []
        end = content[0] + len(list(takewhile(lambda word: not _STARTS_MODIFIER.fullmatch(word), words[content[0] :])))
        content.sort(key=lambda at: at if at >= end else -at)
        return [_stem(words[at]) for at in content]

    def terms_of(self, keyword: str) -> list[str]:
        return [keyword]  # It is a stem already, and stemming it again could change it.

    def find(self, keyword: str, text: str) -> Iterator[Offsets]:
        # Stemming changes no more than a stem's last two letters, so most words need no look.
        lowered, start, at = lower(text), keyword[: max(1, len(keyword) - 2)], -1
        while (at := lowered.find(start, at + 1)) >= 0:
            if (word := _WORD.match(lowered, at)) and _stem(word[0]) == keyword:
                yield word.span()

    def is_pattern(self, wording: str) -> bool:
        return bool(self._wording.fullmatch(wording))


_KANJI, _HIRAGANA, _KATAKANA = "[\u3400-\u9fff々]", "[ぁ-ゖ]", "[ァ-ヺー]"
_JAPANESE_TERM = re.compile(
    rf"(?=({_KANJI}{{2}}|{_HIRAGANA}{{2}}|(?<!{_KANJI}){_KANJI}|(?<!{_KATAKANA}){_KATAKANA}+|(?<![a-z])[a-z]+))"
)
_JAPANESE_WORD = re.compile(rf"{_KANJI}+|{_KATAKANA}{{2,}}|[a-z]{{2,}}")
_KANJI_WORD = re.compile(rf"({_KANJI}{{2}})(?:[中的等後前時者性化様達上内用感力率数号員機画品料権費]?)$")
_HIRAGANA_WORD = re.compile(rf"({_HIRAGANA}{{2,}}?)[がをにでのはへと]?")
_JAPANESE_EMPTY = re.compile(
    "[事時方為等中人私今何的様所物年月日思下行言見致頂出来居有無御]|場合|出来|是非|必要|可能|今回|自分|以上|以下|本当"
)


class Japanese:
    """Terms are bigrams of kanji or hiragana, lone kanji, and whole katakana or Latin words. The head comes last."""

    space, excerpt_characters, pattern_terms = "", 52, 10
    boundary = re.compile("(?<=[ぁ-ゖ、。])(?![ぁ-ゖ、。」)])")
    _wording = re.compile(rf"(?=.*{_HIRAGANA})[\w、]{{1,{pattern_terms}}}")

    def terms(self, text: str) -> list[str]:
        return _JAPANESE_TERM.findall(lower(text))

    def keywords(self, phrase: str) -> list[str]:
        words = [
            compound[1] if (compound := _KANJI_WORD.search(word)) else word
            for word in reversed(_JAPANESE_WORD.findall(lower(phrase)))
        ]
        if not words and (plain := _HIRAGANA_WORD.fullmatch(phrase)):
            return [plain[1]]
        # A lone kanji is often the stem of a light verb.
        return sorted((word for word in words if not _JAPANESE_EMPTY.fullmatch(word)), key=lambda word: len(word) == 1)

    def terms_of(self, keyword: str) -> list[str]:
        return self.terms(keyword)

    def find(self, keyword: str, text: str) -> Iterator[Offsets]:
        lowered, first_term, at = lower(text), self.terms(keyword)[0], -1
        while (at := lowered.find(keyword, at + 1)) >= 0:
            if (term := _JAPANESE_TERM.match(lowered, at)) and term[1] == first_term:
                yield at, at + len(keyword)

    def is_pattern(self, wording: str) -> bool:
        return bool(self._wording.fullmatch(wording))


WORDS: dict[str, Words] = {"en": English(), "ja": Japanese()}
