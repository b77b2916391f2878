"""Makes a method's model, from a checkpoint or from a classifier's own weights."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

import torch

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.weights import WORDS, Weights, build
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.causality.model import CausalityModel
from causalbert.finetune.causality.reader import Reader
from causalbert.finetune.design import Design


def model_of(design: Design, known: Callable[[str], torch.Tensor | None], seed: int = 0) -> CausalityModel:
    method = METHODS[design.method]
    model: Callable[..., CausalityModel] = resolve_name(f"{__package__}.{method.model}")
    return build(lambda: model(design, **method.options), known, design.encoder.initializer_range, seed)


def starting_model(
    design: Design, seed: int, word_scale: float, config: EncoderConfig, pretrained: Weights
) -> CausalityModel:
    """Each of a method's encoders starts from the checkpoint. Role embeddings and heads start random."""

    def known(name: str) -> torch.Tensor | None:
        _, encoder, rest = name.partition("encoder.")
        return pretrained.get(WORDS if name == "words.weight" else encoder + rest)

    model = model_of(replace(design, encoder=config), known, seed)
    with torch.no_grad():
        for reader in (module for module in model.modules() if isinstance(module, Reader)):
            # A span's mark is as loud as a word. At BERT's own scale, an epoch can pass before it is noticed.
            reader.roles.weight[1:] *= word_scale / reader.roles.weight.std()
    return model
