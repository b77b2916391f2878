"""A segment is a source with its translation, and perhaps a label, scores and features of the user's own."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from causalbert.core.artifacts import fingerprint_of
from causalbert.core.rows import Row, decoded, shown
from causalbert.finetune.candidates import text_in
from causalbert.finetune.critical_errors.features import ENTITY_TYPES, SIDES, Entity, Kind
from causalbert.finetune.critical_errors.rows import SEGMENT_LAYOUTS, by_id, label_of, rows_of

_SCORES = re.compile(r"\[?\s*[0-3](\s*,\s*[0-3])*\s*\]?")
_LOWEST = {"toxicity": 0, "sentiment": -1}


@dataclass(frozen=True)
class Part:
    """One file's segments, all of one language pair."""

    pair: str
    rows: dict[str, Row]
    """By id."""

    @classmethod
    def read(cls, path: Path, pair: str) -> Self:
        return cls.of(rows_of(path, SIDES, SEGMENT_LAYOUTS), pair)

    @classmethod
    def of(cls, rows: Iterable[Row], pair: str) -> Self:
        part = cls(pair, by_id(rows))
        for row in part.rows.values():
            for side in SIDES:
                text_in(row, side)
        return part

    def __len__(self) -> int:
        return len(self.rows)

    def language(self, side: str) -> str:
        return self.pair.split("-")[SIDES.index(side)]

    def texts(self, side: str) -> list[str]:
        return [row.values[side] for row in self.rows.values()]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of([self.pair, [[key, row.values] for key, row in self.rows.items()]])

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        return np.array([gold_label(row) for row in self.rows.values()], bool)

    @cached_property
    def soft_targets(self) -> NDArray[np.float32]:
        shares = [_share_of_ones(row) for row in self.rows.values()]
        if None in shares:
            raise list(self.rows.values())[shares.index(None)].error("--soft-targets needs `scores`, as in [0, 1, 1].")
        return np.array(shares, np.float32)

    def brings(self, kind: Kind, side: str) -> bool:
        return any(row.values.get(f"{side}_{kind}") is not None for row in self.rows.values())

    def brought(self, kind: Kind, side: str) -> list[Any]:
        column, values = f"{side}_{kind}", list[Any]()
        for row in self.rows.values():
            if row.values.get(column) is None:
                raise row.error(f"`{column}` is missing. Where that column is used, every row needs a value.")
            values.append(_entities(row, side) if kind == "entities" else _score(row, column, _LOWEST[kind]))
        return values


def gold_label(row: Row) -> int:
    """By default, whether most of the scores are 1."""
    if (label := label_of(row)) is not None:
        return label
    if (share := _share_of_ones(row)) is None:
        raise row.error("there is no `label` and there are no `scores`. A blind file can only be predicted.")
    return int(share > 0.5)


def _share_of_ones(row: Row) -> float | None:
    """2 and 3 mean unintelligible, which the task's labels do not count as a critical error."""
    if row.values.get("scores") is None:
        return None
    if not _SCORES.fullmatch(written := str(row.values["scores"]).strip()):
        raise row.error(f"`scores` is {shown(written)}. It must list numbers from 0 to 3, as in [0, 1, 1].")
    return written.count("1") / (written.count(",") + 1)


def _score(row: Row, column: str, lowest: int) -> float:
    try:
        if lowest <= (score := float(row.values[column])) <= 1:
            return score
    except TypeError, ValueError:
        pass
    raise row.error(f"`{column}` is {shown(row.values[column])}. It must be from {lowest} to 1, with a decimal point.")


def _entities(row: Row, side: str) -> list[Entity]:
    given, length = row.values[f"{side}_entities"], len(row.values[side])
    try:
        entities = [(start, end, name) for start, end, name in decoded(given)]
    except TypeError, ValueError:
        entities = None
    if entities is None or not all(
        type(start) is type(end) is int and 0 <= start < end <= length and name in ENTITY_TYPES
        for start, end, name in entities
    ):
        raise row.error(
            f'`{side}_entities` is {shown(given)}. It must be [] or like [[0, 4, "PER"]], within the text\'s {length} '
            f"characters, and of the types {', '.join(ENTITY_TYPES)}."
        )
    return entities
