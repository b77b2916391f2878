"""`causalbert ced features`: fills the cache, and shows what was found and what was skipped."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

from rich.console import Group

from causalbert.core.errors import SettingsError
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.data import PARTS, Data
from causalbert.finetune.critical_errors.extraction import Extractor, warn_of_unused_models
from causalbert.finetune.critical_errors.features import SIDES, Cuts, Kind
from causalbert.finetune.critical_errors.predictions import write_json_lines
from causalbert.finetune.critical_errors.settings import FeaturesSettings
from causalbert.finetune.report.blocks import Column, Table
from causalbert.finetune.report.to_terminal import to_terminal


@dataclass(frozen=True)
class Found:
    pair: str
    kind: str
    side: str
    origin: str | None
    """A model or a column. None where the side was skipped."""
    counts: dict[str, int]
    """Of each token or entity type, over all the pair's files."""


@dataclass(frozen=True)
class Coverage:
    found: list[Found]

    def __rich__(self) -> Group:
        columns = [Column(heading, "name") for heading in ("Pair", "Feature", "Side", "From", "Found")]
        rows = [
            [
                one.pair,
                one.kind,
                one.side,
                one.origin or "skipped",
                ", ".join(f"{n:,} {k}" for k, n in one.counts.items()),
            ]
            for one in self.found
        ]
        return to_terminal([Table(columns, rows)])


def extract_features(settings: FeaturesSettings) -> Coverage:
    """Extracts the features of every file. Training and predicting do the same for whatever the cache lacks."""
    data = Data.read(settings, [], PARTS)
    if settings.output and settings.output.resolve() == settings.data.resolve():
        raise SettingsError(f"--output {settings.output} is --data, which would then have each part twice.")
    warn_of_unused_models(settings, data.pairs)
    extractor, found = Extractor(Workspace(settings.workspace), settings.cuts), []
    for pair, parts in data.parts.items():
        first = next(iter(parts.values()))
        origins = {kind: extractor.origins(kind, first, settings.models(kind)) for kind in settings.kinds}
        counts = {key: Counter[str]() for key in product(origins, SIDES)}
        for name, part in parts.items():
            rows = [row.values | {"id": key} for key, row in part.rows.items()]
            for kind in origins:
                for side, values in extractor.values(kind, part, origins[kind]).items():
                    for row, value in zip(rows, values, strict=True):
                        row[f"{side}_{kind}"] = value
                        counts[kind, side].update(_names(kind, value, settings.cuts))
            if settings.output:
                write_json_lines(rows, settings.output / f"{pair}.{name}.jsonl")
        for (kind, side), counted in counts.items():
            origin = (origins[kind][side].model or f"{side}_{kind}") if side in origins[kind] else None
            found.append(Found(pair, kind, side, origin, dict(sorted(counted.items()))))
    return Coverage(found)


def _names(kind: Kind, value: Any, cuts: Cuts) -> list[str]:
    if kind == "entities":
        return [name for _, _, name in value]
    return [token] if (token := cuts.leading_token(kind, value)) else []
