"""The weights file: a NumPy archive of numbers and JSON, so that opening one runs no code."""

import zlib
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import orjson

from causalbert.core.errors import InputError
from causalbert.core.staging import staged_file
from causalbert.corpus_builders.recognizer.crf import COLUMNS
from causalbert.corpus_builders.recognizer.gate import Gate
from causalbert.corpus_builders.recognizer.marker import Marker, number_rows

FEATURE_VERSION = 1
"""Goes up whenever tokens, features or decoding change. Older weights are then refused and cached results redone."""

_STEPS_PER_UNIT = 64


@dataclass(frozen=True)
class Weights:
    language: str
    groups: dict[str, int]
    """Each clue group's causal examples in training. A group that had none finds nothing."""
    threshold: float
    gate: Gate
    marker: Marker

    def description(self) -> dict[str, Any]:
        """Everything but the CRF's numbers."""
        return {
            "feature_version": FEATURE_VERSION,
            "language": self.language,
            "groups": self.groups,
            "threshold": self.threshold,
            "gate": vars(self.gate),
            "vocabulary": {template: list(rows) for template, rows in self.marker.vocabulary.items()},
        }

    def write(self, path: Path) -> None:
        description = np.frombuffer(orjson.dumps(self.description()), np.uint8)
        # Rounded weights compress well.
        steps = np.round(self.marker.weights * _STEPS_PER_UNIT).astype(np.int16)
        with staged_file(path) as staging, staging.open("wb") as file:
            np.savez_compressed(file, description=description, crf=steps)

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"There is no weights file {path}. `causalbert recognizer train` makes one.")
        try:
            with np.load(BytesIO(path.read_bytes())) as archive:
                description = orjson.loads(archive["description"].tobytes())
                weights = archive["crf"].astype(np.float32) / _STEPS_PER_UNIT
            if (version := description["feature_version"]) != FEATURE_VERSION:
                raise InputError(
                    f"{path} has features of version {version}, and this causalbert uses {FEATURE_VERSION}. "
                    "Train it again."
                )
            rows = 1 + sum(map(len, description["vocabulary"].values()))
            marker = Marker(number_rows(description["vocabulary"]), weights.reshape(rows, COLUMNS))
            gate = Gate(**description["gate"])
            return cls(description["language"], description["groups"], description["threshold"], gate, marker)
        except ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error:
            raise InputError(f"{path} is damaged, or `causalbert recognizer train` did not write it.") from None
