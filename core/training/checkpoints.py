"""Checkpoints inside a live run. They hold no pickle, and do not depend on the back end or the number of processes."""

import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from causalbert.core.artifacts import FORMAT_VERSION, write_json
from causalbert.core.encoder.weights import Weights, read_tensors, write_tensors
from causalbert.core.errors import ArtifactError, SettingsError, TrainingError
from causalbert.core.file_names import MOMENTS_FILE, PROGRESS_FILE, WEIGHTS_FILE
from causalbert.core.staging import remove_folder, staged_folder
from causalbert.core.training.step import State

_NAME = re.compile(r"step-(\d+)")


@dataclass
class Progress:
    """How far a run has come. Randomness follows from the step, so no generator's state is needed."""

    step: int = 0
    cursor: Any = None
    """The data's own note of where it stands."""
    tokens: int = 0
    longest: int = 0
    """The most tokens in any sequence so far."""
    skipped: int = 0
    """Steps that were not applied, because their gradient was not finite."""
    skipped_in_a_row: int = 0
    held_out: dict[str, float] = field(default_factory=dict)
    """The latest evaluation."""
    held_out_at_start: dict[str, float] = field(default_factory=dict)
    unlogged: dict[str, float] = field(default_factory=dict)
    """Sums over the steps since the last row of the log."""
    log_bytes: int = 0


class WeightFormat(Protocol):
    def write(self, weights: Mapping[str, Tensor], folder: Path, progress: Progress) -> None: ...

    def read(self, folder: Path) -> Weights: ...


class PlainWeights:
    def write(self, weights: Mapping[str, Tensor], folder: Path, progress: Progress) -> None:
        write_tensors(dict(weights), folder / WEIGHTS_FILE)

    def read(self, folder: Path) -> Weights:
        return read_tensors(folder / WEIGHTS_FILE)


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    format: WeightFormat

    def paths(self) -> list[Path]:
        """Oldest first. Only whole checkpoints have such names."""
        named = [path for path in self.folder.glob("step-*") if _NAME.fullmatch(path.name)]
        return sorted(named, key=lambda path: int(path.name.removeprefix("step-")))

    def save(self, state: State, progress: Progress, keep: int) -> None:
        require_finite(state.weights, progress.step)
        for left_by_a_kill in self.folder.glob(".step-*"):
            shutil.rmtree(left_by_a_kill)
        with staged_folder(self.folder / f"step-{progress.step:07d}") as staging:
            self.format.write(state.weights, staging, progress)
            write_tensors(state.moments, staging / MOMENTS_FILE)
            optimizer = {name: value for name, value in vars(state).items() if name not in ("weights", "moments")}
            saved = {"format_version": FORMAT_VERSION, "progress": asdict(progress), "optimizer": optimizer}
            write_json(staging / PROGRESS_FILE, saved)
        for old in self.paths()[:-keep]:
            remove_folder(old)

    def load(self, path: Path) -> tuple[State, Progress]:
        try:
            saved = json.loads((path / PROGRESS_FILE).read_bytes())
            if saved["format_version"] > FORMAT_VERSION:
                raise SettingsError(f"{path} has format {saved['format_version']}. Upgrade causalbert to resume it.")
            state = State(self.format.read(path), read_tensors(path / MOMENTS_FILE), **saved["optimizer"])
            return state, Progress(**saved["progress"])
        except (ArtifactError, OSError, ValueError, KeyError, TypeError) as error:
            raise ArtifactError(
                f"Cannot resume from {path}: {error}\nMove that folder away to go on from the checkpoint before it."
            ) from None


def require_finite(weights: Mapping[str, Tensor], step: int) -> None:
    for name, weight in weights.items():
        if not weight.sum().isfinite():
            raise TrainingError(f"{name} is not finite at step {step:,}, and was not saved. Lower --learning-rate.")
