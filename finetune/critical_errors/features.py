"""The paper's features, and the tokens or counts that each becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["toxicity", "sentiment", "entities"]
FeatureName = Literal["tox", "sen", "org", "per", "dat", "crd", "ord", "nrp", "gpe", "counts"]
Entity = tuple[int, int, str]
"""Start and end in characters, and one of `ENTITY_TYPES`."""
Values = dict[str, list[Any]]
"""For each side that has the feature, every segment's score or list of entities."""

SIDES = ("source", "translation")
ENTITY_TYPES = ("ORG", "PER", "DAT", "CRD", "ORD", "NRP", "GPE")
COUNTED_TOGETHER = (("ORG", "PER"), ("DAT",), ("CRD", "ORD"), ("NRP", "GPE"))


@dataclass(frozen=True)
class Feature:
    title: str
    kind: Kind
    tokens: tuple[str, ...] = ()
    """What it adds to the vocabulary. A feature without tokens is appended to the [CLS] state."""


FEATURES = {
    "tox": Feature("TOX token", "toxicity", ("[TOX]",)),
    "sen": Feature("SEN token", "sentiment", ("[SEN_NEG]", "[SEN_NEU]", "[SEN_POS]")),
    **{name.lower(): Feature(f"{name} tokens", "entities", (f"[{name}]", f"[/{name}]")) for name in ENTITY_TYPES},
    "counts": Feature("Entity counts", "entities"),
}


@dataclass(frozen=True, kw_only=True)
class Cuts:
    """Where scores turn into tokens. The settings of the same names explain each."""

    toxic_above: float
    neutral_within: float
    neutral_log_odds: list[float]

    def leading_token(self, kind: Kind, score: float) -> str | None:
        if kind == "toxicity":
            return "[TOX]" if score > self.toxic_above else None
        if abs(score) <= self.neutral_within:
            return "[SEN_NEU]"
        return "[SEN_POS]" if score > 0 else "[SEN_NEG]"


def entity_counts(entities: Sequence[Entity]) -> list[int]:
    return [sum(name in group for _, _, name in entities) for group in COUNTED_TOGETHER]
