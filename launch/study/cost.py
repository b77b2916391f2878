"""A rough price for training, from the recipe alone: it counts arithmetic, and times a matrix product here."""

import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Self

import torch

from causalbert.core.progress import duration
from causalbert.core.training.processes import DTYPES, fastest_precision

_SLOWEST_PACE = 4
"""Training takes up to this many times as long as its matrix products would at their best."""
_MOST_SECONDS_A_STEP = 0.02
"""Besides its arithmetic."""
_MOST_SECONDS_TO_COMPILE = 100


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    vocabulary: int

    def operations(self, length: float, predicted_share: float = 0) -> float:
        """Forward and backward, for one sequence."""
        layer = 12 * self.width**2 + 2 * length * self.width
        return 6 * length * (self.layers * layer + predicted_share * self.width * self.vocabulary)


@dataclass(frozen=True)
class Work:
    operations: float = 0
    steps: float = 0
    runs: float = 0

    def __add__(self, other: Work) -> Work:
        return Work(self.operations + other.operations, self.steps + other.steps, self.runs + other.runs)

    def __mul__(self, share: float) -> Work:
        return Work(self.operations * share, self.steps * share, self.runs * share)


@dataclass(frozen=True)
class Speed:
    operations_per_s: float
    on_gpu: bool

    @classmethod
    def measure(cls, processes: int, *, on_gpu: bool) -> Self:
        """Processes on GPUs have one each, and those on the CPU share its cores."""
        if not on_gpu:
            return cls(_operations_per_s("cpu"), on_gpu)
        # Elsewhere, because this process would hold GPU memory for as long as the study lasts.
        timed = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
        if timed.returncode:
            raise ChildProcessError(f"The GPU cannot multiply two matrices: {timed.stderr.strip()[-500:]}")
        return cls(processes * float(timed.stdout.split()[-1]), on_gpu)

    def time(self, work: Work) -> str:
        least = work.operations / self.operations_per_s
        overhead = work.steps * _MOST_SECONDS_A_STEP + work.runs * _MOST_SECONDS_TO_COMPILE * self.on_gpu
        most = duration(max(2, _SLOWEST_PACE * least + overhead))
        return f"{duration(least)} to {most}" if least >= 2 else f"up to {most}"


def _operations_per_s(device: str) -> float:
    rows, width = (65536, 768) if device == "cuda" else (512, 768)
    dtype = DTYPES[fastest_precision(torch.device(device))]
    tokens, weights = (torch.ones(size, width, device=device, dtype=dtype) for size in (rows, 4 * width))
    seconds = []
    for _ in range(6):
        began = time.perf_counter()
        (tokens @ weights.T)[0, 0].item()
        seconds.append(time.perf_counter() - began)
    return 2 * rows * width * 4 * width / min(seconds)


if __name__ == "__main__":
    print(_operations_per_s("cuda"))
