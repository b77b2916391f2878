"""Our sequences as stock transformers takes them."""

import numpy as np
import torch
from torch import Tensor

from causalbert.core.encoder.sequences import Sequences

IGNORED = -100


def padded_inputs(batch: Sequences, *, pad_id: int = 0, multiple: int = 1, segments: bool = True) -> dict[str, Tensor]:
    """Padded to the longest row, rounded up to `multiple`. Masked sequences get their `labels` too."""
    width = -(-batch.lengths.max() // multiple) * multiple
    is_real, tokens = np.arange(width) < batch.lengths[:, None], batch.per_token
    columns = {"input_ids": (tokens["ids"], pad_id), "attention_mask": (1, 0)}
    if segments:
        columns["token_type_ids"] = (tokens["segments"], 0)
    if "labels" in tokens:
        columns["labels"] = (np.where(tokens["label_weights"] > 0, tokens["labels"], IGNORED), IGNORED)
    arrays = {name: np.full(is_real.shape, padding) for name, (_, padding) in columns.items()}
    for name, (values, _) in columns.items():
        arrays[name][is_real] = values
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
