"""What to look up for a candidate."""

from collections.abc import Iterator
from typing import NamedTuple

from causalbert.finetune.background.language import Language, normalized
from causalbert.finetune.candidates import Candidate

_MOST_EFFECT_WORDS = 6


class Heads(NamedTuple):
    cause: str
    effect: str


class Topic(NamedTuple):
    heads: Heads
    details: tuple[str, ...]
    """The effect's other words, which help to rank why-answers."""


def topic_of(candidate: Candidate, language: Language) -> Topic | None:
    """None where the candidate has no two different content words to look up."""
    for sides in _readings(candidate, language):
        causes, effects = ([word for phrase in side for word in language.words.keywords(phrase)] for side in sides)
        for effect in effects:
            if cause := next((word for word in causes if word != effect), None):
                details = [word for word in dict.fromkeys(effects) if word != effect]
                return Topic(Heads(cause, effect), tuple(details[: _MOST_EFFECT_WORDS - 1]))
    return None


def _readings(candidate: Candidate, language: Language) -> Iterator[tuple[list[str], list[str]]]:
    """The phrases of the cause and of the effect. Without spans there are several guesses, the best first."""
    if candidate.spans:
        yield _phrases(candidate, "cause"), _phrases(candidate, "effect")
        return
    text = normalized(candidate.text)
    for clue in language.clues([text]):
        before, after = [text[: clue.span.start]], [text[clue.span.end :]]
        yield (before, after) if clue.group.order == "cause-effect" else (after, before)
    boundaries = (one.start() for one in language.words.boundary.finditer(text))
    middle = min(boundaries, key=lambda at: abs(2 * at - len(text)), default=len(text) // 2)
    yield [text[:middle]], [text[middle:]]


def _phrases(candidate: Candidate, side: str) -> list[str]:
    """The argument comes first, as patterns join nouns: "*cigarettes* cause *cancer*"."""
    spans = (candidate.spans.get(f"{side}_{role}") for role in ("argument", "predicate"))
    return [normalized(candidate.text[slice(*span)]) for span in spans if span]
