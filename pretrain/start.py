"""The model that a run starts from: random, informed, or a checkpoint with whatever it lacks added."""

import torch
from torch import Tensor

from causalbert.core.encoder.weights import Weights, build, read_stock, stock_names
from causalbert.core.progress import say
from causalbert.pretrain.heads import PretrainingModel
from causalbert.pretrain.informed_start import inform
from causalbert.pretrain.plan import Plan

_ONE_ROW_A_TOKEN = ("encoder.embeddings.words.weight", "masked_words.bias")


def starting_model(plan: Plan) -> PretrainingModel:
    # --dropout belongs to this run. The exported config keeps the usual one, for whoever fine-tunes the model.
    config, parent = plan.config.with_dropout(plan.settings.dropout), plan.parent
    known: Weights = read_stock(parent.folder, parent.config) if parent else {}
    if parent and (added := config.vocab_size - parent.config.vocab_size):
        say(f"The tokenizer adds {added:,} tokens, which start as the mean of the others.")
        known |= {name: _grown(known[name], added) for name in _ONE_ROW_A_TOKEN if name in known}
    model = build(
        lambda: PretrainingModel(config, next_sentence=not plan.settings.mlm_only),
        known.get,
        config.initializer_range,
        plan.settings.seed,
    )
    if plan.settings.informed_start:
        assert plan.settings.learning_rate
        inform(model, plan.batches, plan.settings.learning_rate)
    if parent and (fresh := [name for name, _ in model.named_parameters() if name not in known]):
        names = ", ".join(stock for name in fresh for stock in stock_names(name, config))
        say(f"{parent.input.name} lacks these weights, which start fresh: {names}.")
    if config.type_vocab_size == 1:
        say("This model has one segment type, so only the separators tell the two segments apart.")
    return model


def _grown(rows: Tensor, added: int) -> Tensor:
    return torch.cat((rows, rows.mean(0, keepdim=True).expand(added, *rows.shape[1:])))
