"""Runs a trained model over many sequences."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from causalbert.core.encoder.model import Layer
from causalbert.core.encoder.packing import Packed, pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.training.processes import DTYPES, autocast, fastest_precision
from causalbert.core.training.settings import Precision

T = TypeVar("T")

_TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 32768}


class Inference:
    def __init__(self, model: nn.Module, precision: Precision | None) -> None:
        """Takes `model` over: it is moved to the device, and its layers' matrices are rounded once and for all."""
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.precision = precision or fastest_precision(self.device)
        model.to(self.device).eval()
        for layer in (module for module in model.modules() if isinstance(module, Layer)):
            for linear in (module for module in layer.children() if isinstance(module, nn.Linear)):
                linear.to(DTYPES[self.precision])

    def run(self, function: Callable[[Packed], T], sequences: Sequences) -> Iterator[tuple[Sequences, T]]:
        """Each batch with its result, from the shortest sequences up: attention pads least where lengths are alike."""
        order = np.argsort(sequences.lengths, kind="stable")
        batch_numbers = np.cumsum(sequences.lengths[order]) // _TOKENS_AT_ONCE[self.device.type]
        for rows in np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []:
            batch = sequences.take(rows)
            with torch.inference_mode(), autocast(self.device, self.precision):
                result = function(pack(batch).to(self.device))
            yield batch, result
