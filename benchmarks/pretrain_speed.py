"""Times our pre-training step beside stock transformers, on the same sequences, in one run.

    python benchmarks/pretrain_speed.py --corpus causal [--size base] [--length 128] [--batch-size 50]

Ours draws, masks and packs each batch inside the timed loop. The peer is handed its batches ready padded, and has
seen every shape before. The two take turns, so that a drifting clock or a busy neighbour affects both alike.
"""

import argparse
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from transformers import BertConfig, BertForPreTraining

from causalbert.core.encoder.sequences import Sequences
from causalbert.core.training.engine import Engine
from causalbert.core.training.processes import Processes, autocast
from causalbert.pretrain.plan import Plan
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.training import start_engine

RATE = 1e-5


def padded(batch: Sequences, device: torch.device) -> dict[str, torch.Tensor]:
    """Padded to the batch's longest sequence."""
    is_real = np.arange(batch.lengths.max()) < batch.lengths[:, None]
    tokens = batch.per_token
    columns = {
        "input_ids": (tokens["ids"], 0),
        "token_type_ids": (tokens["segments"], 0),
        "attention_mask": (1, 0),
        "labels": (np.where(tokens["label_weights"] > 0, tokens["labels"], -100), -100),
    }
    arrays = {"next_sentence_label": batch.per_sequence["is_random"]}
    for name, (values, padding) in columns.items():
        arrays[name] = np.full(is_real.shape, padding)
        arrays[name][is_real] = values
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def stock_round(plan: Plan, engine: Engine, batches: list[Sequences]) -> Callable[[], None]:
    """BertForPreTraining with SDPA, autocast, clipping and fused AdamW."""
    device = engine.processes.device
    shape = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
    config = BertConfig(**{name: getattr(plan.config, name) for name in shape}, attn_implementation="sdpa")
    model = BertForPreTraining(config).to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), RATE, eps=1e-6, fused=True)
    ready = [padded(batch, device) for batch in batches]

    def run() -> None:
        for batch in ready:
            with autocast(device, engine.precision):
                loss = model(**batch).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        loss.item()

    return run


def our_round(plan: Plan, engine: Engine, length: int, steps: int) -> Callable[[], None]:
    def run() -> None:
        for step, batch in enumerate(islice(plan.batches.at_length(length), steps)):
            terms = engine.train(engine.share(batch), step, RATE)
        terms["loss"].item()

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--workspace", type=Path, default=Path("workspace"))
    parser.add_argument("--tokenizer")
    parser.add_argument("--size", default="base")
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--batch-size", type=int, default=50)
    parser.add_argument("--steps", type=int, default=200 if torch.cuda.is_available() else 2, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    shared = {
        name: getattr(given, name) for name in ("corpus", "workspace", "tokenizer", "size", "batch_size", "steps")
    }
    plan = Plan.of(PretrainSettings.parse(shared, {"max_length": given.length, "short_fraction": 0}))
    engine = start_engine(plan, Processes())
    batches = list(islice(plan.batches.at_length(given.length), given.steps))
    tokens = sum(batch.tokens for batch in batches)
    rounds = {
        "causalbert": our_round(plan, engine, given.length, given.steps),
        "stock": stock_round(plan, engine, batches),
    }

    speeds: dict[str, list[float]] = {name: [] for name in rounds}
    warm_ups = 2 if engine.compiled else 1  # a shape is recorded as a graph the second time that it is seen
    for _ in range(warm_ups + given.rounds):
        for name, run in rounds.items():
            began = time.perf_counter()
            run()
            speeds[name].append(tokens / (time.perf_counter() - began))

    print(f"{engine.describe()}, torch {torch.__version__}")
    mean_length = tokens / given.steps / given.batch_size
    print(f"{given.size}, {plan.config.vocab_size:,} words, batch {given.batch_size}, mean length {mean_length:.0f}")
    timed = {name: values[warm_ups:] for name, values in speeds.items()}
    for name, values in timed.items():
        speed, spread = np.median(values), f"{min(values):,.0f} to {max(values):,.0f}"
        print(f"{name:<11}{speed:>9,.0f} real tokens/s ({spread}), {speed / np.median(timed['stock']):.2f}x")


if __name__ == "__main__":
    main()
