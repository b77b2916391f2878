"""Makes room for feature tokens. The tokenizer never learns of them, so no text can produce one."""

from dataclasses import replace

import torch

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.weights import WORDS, Weights


def resized_config(config: EncoderConfig, tokens: int) -> EncoderConfig:
    size = config.vocab_size + tokens
    return replace(config, vocab_size=size, stock=config.stock and config.stock | {"vocab_size": size})


def resized_weights(weights: Weights, tokens: int, seed: int) -> Weights:
    """New rows are drawn like the old ones, so that a feature token is as loud as a word."""
    if not tokens:
        return weights
    old = weights[WORDS]
    spread, mean = torch.std_mean(old.float(), dim=0)
    rows = mean + spread * torch.randn(tokens, len(mean), generator=torch.Generator().manual_seed(seed))
    words = torch.cat([old, rows.to(old.dtype)])
    # An encoder that transformers runs has the same matrix under a name of its own too.
    return {name: words if weight.is_set_to(old) else weight for name, weight in weights.items()}
