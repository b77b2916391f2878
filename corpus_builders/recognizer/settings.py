"""Settings of the `recognizer` commands."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from causalbert.core.languages import Language
from causalbert.core.settings import POSITIONAL, Fraction, Seed, Settings


class _ClueSettings(Settings):
    language: Language
    """The language of the text."""
    clues: Path | None = None
    """A clue list (YAML) in place of the shipped one."""


class RecognizerSettings(_ClueSettings):
    weights: Path | None = None
    """Weights from `recognizer train` in place of the shipped ones."""
    threshold: Fraction | None = None
    """The lowest score that is kept, in place of the one stored with the weights."""


class TagSettings(RecognizerSettings):
    file: Annotated[Path, POSITIONAL]
    """JSON Lines, CSV or TSV with a document in each row."""
    output: Path
    """The JSON Lines file to write: each row, with its `relations`."""
    text_field: str = "text"
    """The field that holds the text."""


class EvaluateSettings(RecognizerSettings):
    data: Annotated[list[Path], POSITIONAL, Field(min_length=1)]
    """Folders of brat files, or tables with <ARG0> and <ARG1> tags."""


class TrainSettings(_ClueSettings):
    data: Annotated[list[Path], POSITIONAL, Field(min_length=1)]
    """Folders of brat files, or tables with <ARG0> and <ARG1> tags. Each is one source, and small ones count extra."""
    output: Path
    """The weights file to write."""
    threshold: Fraction = 0.5
    """The lowest score that the recognizer will keep."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Also cross-validate in this many folds, and show each source's scores at several thresholds."""
    seed: Seed = 0
    """Decides the order of the examples."""
