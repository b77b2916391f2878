"""What the mined kinds make of a page and its relations. A `wiki` or `web` document is the page itself."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from causalbert.core.folding import fold
from causalbert.core.shards import PASSAGE_SENTENCES
from causalbert.corpus_builders.chunks import PAGE_SCHEMA, digest

_LEAST_PAIR_SCORE, _LEAST_PAIR_CERTAINTY = 0.7, 0.3
"""A passage needs only a causal clue. A pair is nothing but its two spans, so more is asked of it."""

Document = dict[str, Any]
"""A row of a corpus."""
StoredRelation = dict[str, Any]
"""A value of the type `RELATION`."""

_SPAN = pa.struct([("sentence", pa.int32()), ("start", pa.int32()), ("end", pa.int32())])
RELATION = pa.struct(
    [("cause", _SPAN), ("effect", _SPAN), ("clue", pa.string()), ("score", pa.float32()), ("certainty", pa.float32())]
)
ROLES = ("cause", "effect")


@dataclass(frozen=True)
class MinedKind:
    unit: str
    """What one document is called in counts and messages."""
    schema: pa.Schema
    mine: Callable[[Document, Sequence[StoredRelation], str, Counter[str]], Iterator[Document]]
    """Takes a page, its relations, the language's space between sentences, and the drops to add to."""


def passages(page: Document, relations: Sequence[StoredRelation], _: str, drops: Counter[str]) -> Iterator[Document]:
    """Each passage is centred on the first relation not yet covered, then moved to fit the page and not to overlap."""
    sentences, free, used = page["sentences"], 0, 0
    extents = sorted(((*extent(one), one) for one in relations), key=lambda item: item[:2])
    firsts = [first for first, *_rest in extents]
    for first, last, _relation in extents:
        centred = (first + last + 1 - PASSAGE_SENTENCES) // 2
        start = max(free, min(centred, len(sentences) - PASSAGE_SENTENCES))
        end = start + PASSAGE_SENTENCES
        if start <= first and last < end <= len(sentences):
            begun_inside = extents[bisect_left(firsts, start) : bisect_left(firsts, end)]
            inside = [(low, high, one) for low, high, one in begun_inside if high < end]
            causal_sentences = sorted({index for low, high, _one in inside for index in (low, high)})
            yield page | {
                "id": f"{page['id']}#{start}",
                "sentences": sentences[start:end],
                "relations": [_moved(one, -start) for *_extent, one in inside],
                # Boilerplate puts one causal sentence on many pages, between different neighbours.
                "key": digest(sentences[index] for index in causal_sentences),
            }
            free, used = end, used + len(inside)
    drops["no_room_relation"] += len(relations) - used


def pairs(page: Document, relations: Sequence[StoredRelation], space: str, drops: Counter[str]) -> Iterator[Document]:
    for number, relation in enumerate(relations):
        certainty = relation.get("certainty")  # Imported relations have none, and are the user's to judge.
        if certainty is not None and (certainty < _LEAST_PAIR_CERTAINTY or relation["score"] < _LEAST_PAIR_SCORE):
            drops["uncertain_pair"] += 1
            continue
        context, spans = in_context(page["sentences"], relation, space)
        phrases = [context[start:end].strip() for start, end in spans]
        cause, effect = folded = [fold(phrase).decode() for phrase in phrases]
        if not cause or not effect or cause == effect:
            drops["degenerate_pair"] += 1
            continue
        yield page | {
            "id": f"{page['id']}#{number}",
            "sentences": phrases,
            "clue": relation["clue"],
            "score": relation["score"],
            "context": context,
            "cause_span": spans[0],
            "effect_span": spans[1],
            "key": digest(folded),
        }


def extent(relation: StoredRelation) -> tuple[int, int]:
    """The first and the last sentence that a relation touches."""
    cause, effect = relation["cause"]["sentence"], relation["effect"]["sentence"]
    return min(cause, effect), max(cause, effect)


def in_context(sentences: Sequence[str], relation: StoredRelation, space: str) -> tuple[str, list[list[int]]]:
    """The sentences of a relation as one text, and the offsets of its cause and its effect in that text."""
    first, last = extent(relation)
    spans = []
    for span in (relation[role] for role in ROLES):
        shift = sum(len(sentence) + len(space) for sentence in sentences[first : span["sentence"]])
        spans.append([shift + span["start"], shift + span["end"]])
    return space.join(sentences[first : last + 1]), spans


def _moved(relation: StoredRelation, sentences: int) -> StoredRelation:
    return relation | {role: relation[role] | {"sentence": relation[role]["sentence"] + sentences} for role in ROLES}


_OFFSETS = pa.list_(pa.int32())
_PAIR_COLUMNS = [
    ("clue", pa.string()),
    ("score", pa.float32()),
    ("context", pa.string()),
    ("cause_span", _OFFSETS),
    ("effect_span", _OFFSETS),
]
MINED_KINDS = {
    "causal": MinedKind("passage", pa.schema([*PAGE_SCHEMA, ("relations", pa.list_(RELATION))]), passages),
    "pairs": MinedKind("pair", pa.schema([*PAGE_SCHEMA, *_PAIR_COLUMNS]), pairs),
}
