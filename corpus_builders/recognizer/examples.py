"""Turns annotated documents into training examples: one for each clue, with the relation that it signals."""

from collections.abc import Iterator
from typing import NamedTuple

from causalbert.core.clues import ClueFinder
from causalbert.corpus_builders.recognizer.annotations import Annotation, Document
from causalbert.corpus_builders.recognizer.crf import Edges
from causalbert.corpus_builders.recognizer.relations import Offsets, Passage
from causalbert.corpus_builders.recognizer.windows import Window

_SLACK = 3
"""Tokens that may stand between an unannotated clue and the span that it introduces."""


class Example(NamedTuple):
    window: Window
    edges: Edges | None
    """None where the clue signals nothing."""


def examples_of(document: Document, clues: ClueFinder, language: str) -> Iterator[Example]:
    passage = Passage(document.text, language)
    for clue in clues.find(passage.sentences):
        window = Window(passage.sentences, clue)
        if not window.has_room:
            continue
        place = passage.offsets(clue.span)
        labellings = [
            edges
            for annotation in document.annotations
            if _may_signal(place, annotation) and (edges := _edges(window, passage, annotation))
        ]
        # A clue with several causes or effects is trained on the nearest two.
        yield Example(window, min(labellings, key=lambda edges: edges[2] - edges[1], default=None))


def _may_signal(clue: Offsets, annotation: Annotation) -> bool:
    return not annotation.clue or (annotation.clue[0] <= clue[1] and clue[0] <= annotation.clue[1])


def _edges(window: Window, passage: Passage, annotation: Annotation) -> Edges | None:
    """The annotation as a labelling of the window, if it is one that this clue can have."""
    cause, effect = (window.tokens_in(passage.span(offsets)) for offsets in (annotation.cause, annotation.effect))
    if not cause or not effect:
        return None
    first, second = sorted([cause, effect])
    a, b, c, d = first[0], first[-1], second[0], second[-1]
    if b >= c or window.cause_is_first(a, d) != (first is cause):
        return None
    if a >= window.clue_start:
        beside_clue = a <= window.clue_end + _SLACK
    elif d < window.clue_end:
        beside_clue = d >= window.clue_start - 1 - _SLACK
    else:
        beside_clue = b < window.clue_end and window.clue_start <= c + 1
    return (a, b, c, d) if annotation.clue or beside_clue else None
