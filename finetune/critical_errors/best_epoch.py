"""Keeps the epoch with the best MCC on dev. All that it knows is on disk, so it survives a resume."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from causalbert.core.artifacts import write_json
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.weights import Weights, write_tensors
from causalbert.core.file_names import WEIGHTS_FILE
from causalbert.core.progress import say
from causalbert.core.staging import staged_folder
from causalbert.finetune.critical_errors.design import Design
from causalbert.finetune.critical_errors.detector import Judge
from causalbert.finetune.critical_errors.metrics import best_threshold, mcc
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import TrainSettings
from causalbert.finetune.critical_errors.verdicts import Verdicts

_RECORD = "dev.json"


@dataclass(frozen=True)
class Epoch:
    number: int
    mcc: float
    """The mean over the pairs."""
    logits: list[list[float]]
    thresholds: list[float]
    parameters: int

    @property
    def verdicts(self) -> list[Verdicts]:
        return [Verdicts.of(np.array(one), cut) for one, cut in zip(self.logits, self.thresholds, strict=True)]


@dataclass(frozen=True)
class BestEpoch:
    folder: Path
    settings: TrainSettings
    design: Design
    dev: Sequence[tuple[Part, Sequences]]

    def consider(self, number: int, weights: Weights) -> None:
        if not self._folder(number).exists():
            earlier, epoch = self.epochs(), self._judged(number, weights)
            say(f"Epoch {number}: MCC {epoch.mcc:.3f} on dev.")
            with staged_folder(self._folder(number)) as staging:
                write_json(staging / _RECORD, vars(epoch))
                if all(epoch.mcc >= other.mcc for other in earlier):
                    write_tensors({name: weight.cpu() for name, weight in weights.items()}, staging / WEIGHTS_FILE)
        for outdone in set(self.folder.glob(f"epoch-*/{WEIGHTS_FILE}")) - {self.weights_file}:
            outdone.unlink()

    def epochs(self) -> list[Epoch]:
        epochs = (Epoch(**json.loads(path.read_bytes())) for path in self.folder.glob(f"epoch-*/{_RECORD}"))
        return sorted(epochs, key=lambda epoch: epoch.number)

    @property
    def best(self) -> Epoch:
        """Of equals, the last: where ERR is rare, every epoch may score 0, and the first has learned least."""
        return max(self.epochs(), key=lambda epoch: (epoch.mcc, epoch.number))

    @property
    def weights_file(self) -> Path:
        return self._folder(self.best.number) / WEIGHTS_FILE

    def _folder(self, number: int) -> Path:
        return self.folder / f"epoch-{number}"

    def _judged(self, number: int, weights: Weights) -> Epoch:
        judge, logits, thresholds, scores = Judge(self.design, weights, self.settings.precision), [], [], []
        for part, sequences in self.dev:
            logits.append(judge.logits(sequences))
            thresholds.append(best_threshold(part.labels, logits[-1]) if self.settings.tune_threshold else 0.0)
            scores.append(mcc(part.labels, logits[-1] > thresholds[-1]))
        parameters = sum(weight.numel() for weight in weights.values())
        return Epoch(number, float(np.mean(scores)), [one.tolist() for one in logits], thresholds, parameters)
