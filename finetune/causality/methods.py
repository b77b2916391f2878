"""The causality methods, and what data each can serve. A method is one row of `METHODS`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from causalbert.core.errors import InputError
from causalbert.finetune.labels import Labelled

_MOST_ENCODERS = 8

Objection = Callable[[Sequence[Labelled], Mapping[str, int]], str | None]
"""From the training candidates and each annotator's load, why a method cannot serve them."""


def _nameless(train: Sequence[Labelled], loads: Mapping[str, int]) -> str | None:
    if not loads:
        return "needs to know who made each judgment, and the data names no annotators. Use crowd or vanilla."
    if len(loads) == 1:
        return f"needs several annotators, and the data names only {min(loads)}. Use crowd or vanilla."
    if example := next((one for one in train if not one.judgments), None):
        where = example.candidate.row.where
        return f"needs a named annotator's judgment of each candidate, and {where} has none. Use crowd or vanilla."
    return None


def _too_many_for_an_encoder_each(train: Sequence[Labelled], loads: Mapping[str, int]) -> str | None:
    if len(loads) > _MOST_ENCODERS:
        return (
            f"trains an encoder for each annotator, up to {_MOST_ENCODERS}, and the data names {len(loads):,}. "
            "Use single, ru-n or crowd."
        )
    return _nameless(train, loads)


def _not_the_same_three(train: Sequence[Labelled], loads: Mapping[str, int]) -> str | None:
    needs = "needs the same three annotators' judgments on every training candidate"
    if problem := _nameless(train, loads):
        return problem
    if len(loads) != 3:
        return f"{needs}, and the data names {len(loads):,} annotators. Use ru-n, which takes any number."
    for example in train:
        if missing := loads.keys() - example.judgments.keys():
            return f"{needs}, and {min(missing)} has not judged {example.candidate.row.where}. Use ru-n."
    return None


@dataclass(frozen=True, kw_only=True)
class Method:
    model: str
    """Its class in this package. It is named, not imported, so that settings and refusals need no torch."""
    options: Mapping[str, Any] = field(default_factory=dict)
    encoders: Callable[[int], int] = lambda annotators: 1
    """How many copies of the checkpoint it trains, for a study's estimate of its cost."""
    learns_annotators: bool = False
    learns_unreliability: bool = False
    objection: Objection = lambda train, loads: None
    has_loss_weights: bool = False
    reads_text_once: bool = False
    """Whether the encoder never sees the spans, so that one pass serves all of a text's candidates."""
    tunes_threshold: bool = False
    epochs: int = 3
    learning_rate: float = 2e-5
    search_epochs: Sequence[int] = (1, 2, 3)
    search_rates: Sequence[float] = (5e-6, 1e-5, 2e-5, 3e-5, 4e-5, 5e-5)
    version: int = 1
    """Raise it with any change to what training computes, so that no older trial or classifier is reused."""


METHODS = {
    "mcnn": Method(model="mcnn:MultiColumnCnn", encoders=lambda annotators: 0),
    "vanilla": Method(model="committee:Committee", options={"members": 1}),
    "majority-multi": Method(
        model="committee:Committee", options={"members": 3, "encoder_each": True}, encoders=lambda annotators: 3
    ),
    "majority-single": Method(model="committee:Committee", options={"members": 3}),
    "multi": Method(
        model="committee:Committee",
        options={"encoder_each": True},
        encoders=lambda annotators: annotators,
        learns_annotators=True,
        objection=_too_many_for_an_encoder_each,
    ),
    "single": Method(model="committee:Committee", learns_annotators=True, objection=_nameless),
    "ru": Method(
        model="unreliability:RelativeUnreliability",
        encoders=lambda annotators: 2,
        learns_annotators=True,
        learns_unreliability=True,
        objection=_not_the_same_three,
        has_loss_weights=True,
    ),
    "ru-n": Method(
        model="unreliability:OwnUnreliability",
        encoders=lambda annotators: 2,
        learns_annotators=True,
        learns_unreliability=True,
        objection=_nameless,
        has_loss_weights=True,
    ),
    "crowd": Method(
        model="crowd:Crowd",
        learns_annotators=True,
        learns_unreliability=True,
        reads_text_once=True,
        tunes_threshold=True,
        epochs=4,
        learning_rate=7e-5,
        search_epochs=(2, 4, 6),
        search_rates=(2e-5, 3e-5, 5e-5, 7e-5, 1e-4, 1.5e-4),
    ),
}

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[*METHODS]


def annotators_for(name: str, train: Sequence[Labelled]) -> dict[str, float]:
    """Whose judgments a method learns, and the share of the candidates that each judged."""
    method, loads = METHODS[name], Counter(annotator for example in train for annotator in example.judgments)
    if problem := method.objection(train, loads):
        raise InputError(f"The method {name} {problem}")
    return {annotator: loads[annotator] / len(train) for annotator in sorted(loads)} if method.learns_annotators else {}
