"""Which arms are tested against which. Every test widens the others' intervals, so there are few."""

from collections.abc import Iterator, Sequence
from typing import Literal

from causalbert.finetune.outcome import Arm

Factor = Literal["checkpoint", "method", "background"]
FACTORS: tuple[Factor, ...] = ("checkpoint", "method", "background")


def choose(arms: Sequence[Arm], wanted: Sequence[tuple[str, str]] | None) -> Iterator[tuple[Factor, int, int]]:
    """The places of arms that differ in one factor, where there are such. `wanted` names the pairs of checkpoints."""
    for factor in FACTORS:
        alike: dict[tuple[str | None, ...], list[int]] = {}
        for place, arm in enumerate(arms):
            alike.setdefault(tuple(getattr(arm, other) for other in FACTORS if other != factor), []).append(place)
        for places in alike.values():
            if factor == "checkpoint":
                by_label = {arms[place].checkpoint: place for place in places}
                pairs = _default_pairs([arms[place] for place in places]) if wanted is None else dict.fromkeys(wanted)
                yield from ((factor, by_label[a], by_label[b]) for a, b in pairs if {a, b} <= by_label.keys())
            else:
                baseline = min(places, key=lambda place: arms[place].background is not None)
                yield from ((factor, place, baseline) for place in places if place != baseline)
                if factor == "method" and (plain := _stand_in(arms, places)) is not None:
                    yield factor, baseline, plain


def _stand_in(arms: Sequence[Arm], places: Sequence[int]) -> int | None:
    """Methods that run only with background, as mcnn does, stand against the checkpoint's first method without it."""
    checkpoint, methods = arms[places[0]].checkpoint, {arms[place].method for place in places}
    plain = [place for place, arm in enumerate(arms) if arm.checkpoint == checkpoint and arm.background is None]
    return plain[0] if plain and not any(arms[place].method in methods for place in plain) else None


def _default_pairs(arms: Sequence[Arm]) -> Iterator[tuple[str, str]]:
    """Each against the first that has its parent. The first of those stands against that parent, or the very first."""
    labels = {arm.runs[0].checkpoint.lineage[-1]["fingerprint"]: arm.checkpoint for arm in arms}
    eldest: dict[str | None, str] = {}
    for arm in arms:
        *ancestors, _ = arm.runs[0].checkpoint.lineage
        parent = ancestors[-1]["fingerprint"] if ancestors else None
        if parent in eldest:
            yield arm.checkpoint, eldest[parent]
        elif parent in labels:
            yield arm.checkpoint, labels[parent]
        elif arm is not arms[0] and not _is_parent_of(arm, arms[0]):
            yield arm.checkpoint, arms[0].checkpoint
        eldest.setdefault(parent, arm.checkpoint)


def _is_parent_of(arm: Arm, child: Arm) -> bool:
    return child.runs[0].checkpoint.lineage[-2:-1] == arm.runs[0].checkpoint.lineage[-1:]
