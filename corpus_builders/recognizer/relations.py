"""What the recognizer finds."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from causalbert.core.clues import Span
from causalbert.corpus_builders.sentences import sentence_spans

Offsets = tuple[int, int]
"""Start and end (exclusive) in a whole text."""


@dataclass(frozen=True)
class Relation:
    cause: Span
    effect: Span
    clue: str
    """The clue term that signalled it, as the clue list spells it."""
    score: float
    """The recognizer's confidence, from 0 to 1."""
    certainty: float
    """How likely these exact spans are, if the clue is causal."""


class Passage:
    """A text cut into sentences, for moving between offsets in the text and spans in its sentences."""

    def __init__(self, text: str, language: str, unbroken: Sequence[Offsets] = ()) -> None:
        """Sentences that a span in `unbroken` runs across become one."""
        bounds: list[Offsets] = []
        for start, end in sorted([*sentence_spans(text, language), *unbroken]):
            if bounds and start < bounds[-1][1]:
                bounds[-1] = bounds[-1][0], max(end, bounds[-1][1])
            else:
                bounds.append((start, end))
        self.sentences = [text[start:end] for start, end in bounds]
        self._starts = [start for start, _ in bounds]

    def offsets(self, span: Span) -> Offsets:
        return self._starts[span.sentence] + span.start, self._starts[span.sentence] + span.end

    def span(self, offsets: Offsets) -> Span:
        """The part of `offsets` that is in the sentence where they start."""
        sentence = max(bisect_right(self._starts, offsets[0]) - 1, 0)
        start, end = (offset - self._starts[sentence] for offset in offsets)
        return Span(sentence, max(start, 0), min(end, len(self.sentences[sentence])))
