"""The tokens around a clue, which are all that the gate and the CRF see of a document."""

import re
from collections.abc import Sequence
from itertools import accumulate

from causalbert.core.clues import Clue, Span
from causalbert.corpus_builders.recognizer.crf import Edges

REACH = 300
"""Characters on each side of a clue. The bound keeps the time linear in a sentence of any length."""
SENTENCE_BREAK = "\n"

_LETTER = r"[0-9A-Za-zÀ-ɏ]"
# Japanese phrases begin and end where the script changes or between hiragana, so no dictionary is needed.
_KANA_WORD = "として|という|まで|から|など|こと|もの|ため|おそれ|がん|ない|なかった|[っん][てたでだ]|れ[たるば]"
_TOKEN = re.compile(rf"({_LETTER}++(?:[-'’.]{_LETTER}++)*+|(?! )(?:[一-鿿々]+|[ァ-ヺー]+|{_KANA_WORD}|[^\W々-鿿]+|\S))")


class Window:
    __slots__ = ("_pieces", "clue", "clue_end", "clue_start", "sentence_start", "tokens")

    def __init__(self, sentences: Sequence[str], clue: Clue) -> None:
        self.clue = clue
        self.tokens: list[str] = []
        self._pieces: list[tuple[int, int, int, list[str]]] = []
        """First token, sentence, first character, and the text cut into gaps and tokens by turns."""
        index, start, end = clue.span
        if clue.group.previous_sentence and index:
            previous = sentences[index - 1]
            self._add(index - 1, previous, _word_start(previous, len(previous) - REACH), len(previous))
            self.tokens.append(SENTENCE_BREAK)
        sentence = sentences[index]
        self.sentence_start = len(self.tokens)
        self._add(index, sentence, _word_start(sentence, start - REACH), start)
        self.clue_start = len(self.tokens)
        self._add(index, sentence, start, end)
        self.clue_end = len(self.tokens)
        self._add(index, sentence, end, _word_start(sentence, end + REACH))

    @property
    def has_room(self) -> bool:
        """Whether there is anything for both a cause and an effect to be."""
        if self.clue.group.previous_sentence and self.clue_start == 0:
            return False
        return len(self.tokens) - (self.clue_end - self.clue_start) - bool(self.sentence_start) >= 2

    def cause_and_effect(self, edges: Edges) -> tuple[Span, Span]:
        """Where a labelling's spans stand in the document."""
        a, b, c, d = edges
        first, second = self._span(a, b), self._span(c, d)
        return (first, second) if self.cause_is_first(a, d) else (second, first)

    def tokens_in(self, span: Span) -> list[int]:
        """The tokens that share a character with `span`."""
        found = []
        for first, sentence, start, parts in self._pieces:
            edges = list(accumulate(map(len, parts), initial=start))
            for number, (left, right) in enumerate(zip(edges[1::2], edges[2::2], strict=False), first):
                if sentence == span.sentence and left < span.end and span.start < right:
                    found.append(number)
        return found

    def cause_is_first(self, first_token: int, last_token: int) -> bool:
        """For a relation that runs from `first_token` to `last_token`."""
        clue_is_between = first_token < self.clue_start and last_token >= self.clue_end
        return clue_is_between == (self.clue.group.order == "cause-effect")

    def _add(self, index: int, sentence: str, start: int, end: int) -> None:
        parts = _TOKEN.split(sentence[start:end])
        self._pieces.append((len(self.tokens), index, start, parts))
        self.tokens += parts[1::2]

    def _span(self, first: int, last: int) -> Span:
        sentence, end = self._end_of(last)
        return Span(sentence, self._end_of(first)[1] - len(self.tokens[first]), end)

    def _end_of(self, token: int) -> tuple[int, int]:
        for first, sentence, start, parts in reversed(self._pieces):
            if first <= token:
                return sentence, start + len("".join(parts[: 2 * (token - first + 1)]))
        raise IndexError(token)


def _word_start(sentence: str, position: int) -> int:
    """Moves a cut to a space close behind it, so that it leaves no half of a word."""
    if not 0 < position < len(sentence):
        return max(position, 0)
    return sentence.find(" ", position, position + 30) + 1 or position
