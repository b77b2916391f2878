"""What a comparison found: every run's answer for every candidate. Statistics and reports are made from this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalbert.core.artifacts import Artifact
from causalbert.finetune.labels import Labelled
from causalbert.tokenizer.checkpoint import Checkpoint


@dataclass(frozen=True, kw_only=True)
class Run:
    """One fine-tuning seed of one checkpoint."""

    checkpoint: Checkpoint
    seed: int
    classifiers: list[Artifact]
    """One, or one for each fold."""
    probabilities: NDArray[np.float64]
    """[candidates]"""
    predicted: NDArray[np.bool_]
    """[candidates], by the classifier's own threshold."""


@dataclass(frozen=True, kw_only=True)
class Arm:
    """One row of the table. Its runs have several checkpoints where pre-training was repeated over seeds."""

    checkpoint: str
    method: str
    background: str | None
    """The name of the corpus that it retrieves from."""
    runs: list[Run]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    data: str
    part: str
    """What was scored: "test", "dev" where the data has no test part, or "cross-validation" over train and dev."""
    against: str
    """The field that `labels` come from."""
    train: list[Labelled]
    examples: list[Labelled]
    labels: NDArray[np.int64]
    """[candidates], in the order of `examples`, as are the runs' arrays."""
    arms: list[Arm]
    sample: bool
    leaks: Sequence[str] = ()
    """Sentences on what training has seen of `examples`."""
