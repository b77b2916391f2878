"""The peers of the speed benchmark: transformers' BertForPreTraining with SDPA, autocast, clipping and fused AdamW."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from padding import IGNORED, padded_inputs
from pretrain_product import now
from pretrain_workloads import Timing, Trial, one_round, warm_up_rounds
from torch import Tensor
from transformers import BertConfig, BertForPreTraining

from causalbert.core.encoder.sequences import Sequences
from causalbert.core.training.cpu import keep_freed_memory
from causalbert.core.training.processes import Processes, autocast

Batch = dict[str, Tensor]


def padded(batch: Sequences, multiple: int) -> Batch:
    order = torch.tensor(batch.per_sequence["is_random"])
    return padded_inputs(batch, multiple=multiple) | {"next_sentence_label": order}


def with_masked_positions(batches: Sequence[Batch]) -> list[Batch]:
    """Adds `masked`, of one size for all the batches. What is spare of it points at positions without a label."""
    unlabelled = [(batch["labels"] == IGNORED).flatten() for batch in batches]
    size = -(-max(int((~one).sum()) for one in unlabelled) // 8) * 8
    return [batch | {"masked": one.argsort(stable=True)[:size]} for batch, one in zip(batches, unlabelled, strict=True)]


def stock_loss(model: BertForPreTraining, batch: Batch) -> Tensor:
    return model(**batch).loss


def loss_at_masked_positions(model: BertForPreTraining, batch: Batch) -> Tensor:
    encoded = model.bert(
        **{name: batch[name] for name in ("input_ids", "token_type_ids", "attention_mask") if name in batch}
    )
    words, order = model.cls(encoded.last_hidden_state.flatten(0, 1)[batch["masked"]], encoded.pooler_output)
    labels = batch["labels"].flatten()[batch["masked"]]
    return F.cross_entropy(words.float(), labels) + F.cross_entropy(order.float(), batch["next_sentence_label"])


def time_peer(trial: Trial, *, compiled: bool, tuned: bool) -> Timing:
    plan, processes = trial.plan(), Processes()
    device, precision = processes.device, processes.choose_precision(plan.settings.precision)
    if device.type == "cpu":
        keep_freed_memory()  # any trainer could have this from us in two lines
    config = asdict(plan.config.with_dropout(plan.settings.dropout))
    del config["other"], config["model_type"]
    if tuned:
        config["vocab_size"] += -config["vocab_size"] % 64  # matrix products are slow at odd sizes
    model = BertForPreTraining(BertConfig(**config, attn_implementation="sdpa")).to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, eps=1e-6, fused=True)

    sequences = [batch for batch, _ in one_round(plan)]
    multiple = (trial.workload.padding_multiple or plan.batches.lengths.long) if compiled else 1
    batches = [padded(batch, multiple) for batch in sequences]
    if all(batch["attention_mask"].all() for batch in batches):
        # Under torch.compile, even a mask of ones would rule out flash attention.
        batches = [{name: one for name, one in batch.items() if name != "attention_mask"} for batch in batches]
    batches = with_masked_positions(batches) if tuned else batches
    batches = [{name: tensor.to(device) for name, tensor in batch.items()} for batch in batches]
    loss_of: Callable[[Batch], Tensor] = partial(loss_at_masked_positions if tuned else stock_loss, model)
    if compiled:
        graphed = tuned and device.type == "cuda"
        loss_of = torch.compile(loss_of, dynamic=False, mode="reduce-overhead" if graphed else None)

    def run(some: Sequence[Batch]) -> float:
        for batch in some:
            torch.compiler.cudagraph_mark_step_begin()
            with autocast(device, precision):
                loss = loss_of(batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        return now(device)

    first_step_at = run(batches[:1])
    warm_at = run((batches * warm_up_rounds(compiled=compiled))[1:])
    with trial.turn():
        ends = [now(device), *(run(batches) for _ in range(trial.rounds))]
    return Timing(
        tokens_per_s=(sum(batch.tokens for batch in sequences) / np.diff(ends)).tolist(),
        first_step_at=first_step_at,
        warm_at=warm_at,
        memory_bytes=processes.peak_memory_bytes(),
    )
