"""Runs a trained model over many sequences."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from causalbert.core.encoder.model import Layer
from causalbert.core.encoder.packing import Packed, pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.progress import progress_bar
from causalbert.core.training.processes import DTYPES, autocast, fastest_precision
from causalbert.core.training.settings import Precision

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

    def columns(
        self,
        function: Callable[[Packed], Mapping[str, Tensor]],
        sequences: Sequences,
        show: Callable[[float, str], None] = lambda tokens, status: None,
    ) -> dict[str, NDArray[np.float32]]:
        """Each result with a row for each sequence, in order, or for each item, at the place that `members` gives."""
        count, tokens = sequences.items.tokens if sequences.items else len(sequences), 0
        columns: dict[str, NDArray[np.float32]] = {}
        # From the shortest sequences up: attention pads least where lengths are alike.
        order = np.argsort(sequences.lengths, kind="stable")
        batch_numbers = np.cumsum(sequences.lengths[order]) // _TOKENS_AT_ONCE[self.device.type]
        for rows in np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []:
            batch = sequences.take(rows)
            places = batch.items.per_token["members"] if batch.items else rows
            with torch.inference_mode(), autocast(self.device, self.precision):
                results = function(pack(batch).to(self.device))
            for name, values in results.items():
                if name not in columns:
                    columns[name] = np.empty((count, *values.shape[1:]), np.float32)
                columns[name][places] = values[: len(places)].float().cpu().numpy()
            show(tokens := tokens + batch.tokens, "")
        return columns

    def logits(self, function: Callable[[Packed], Tensor], sequences: Sequences) -> NDArray[np.float64]:
        """One result, under a progress bar."""
        with progress_bar("Reading", sequences.tokens) as show:
            return self.columns(lambda batch: {"logits": function(batch)}, sequences, show)["logits"].astype(np.float64)
