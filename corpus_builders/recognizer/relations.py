"""What the recognizer finds."""

from dataclasses import dataclass
from typing import NamedTuple


class Span(NamedTuple):
    """Characters `start` to `end` (exclusive) of one of a document's sentences."""

    sentence: int
    start: int
    end: int


@dataclass(frozen=True)
class Relation:
    cause: Span
    effect: Span
    clue: str
    """The clue term that signalled it, as the clue list spells it."""
    score: float
    """The recognizer's confidence, from 0 to 1."""
