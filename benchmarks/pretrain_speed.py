"""Times our pre-training loop beside three peers, on the same sequences, on one GPU or else the CPU.

    python benchmarks/pretrain_speed.py --tokenizer google-bert/bert-base-uncased [--workloads passages pairs]

Other flags are those of `causalbert pretrain`, such as --workspace, --size, --batch-size and --recipe. The peers
follow their sizes, masks and dropout, and always use AdamW.

Ours draws, masks and packs its batches inside the timed loop, except for drawing a round's first. The peers are handed
theirs ready padded, on the device.
Each contestant has a process of its own, so its memory and start-up are its own. A second run shows the start-up with
a warm compiler cache. --side-by-side saves most of the wait for compilers, where the device has the memory for it.
"""

import argparse
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pkgutil import resolve_name
from statistics import median
from typing import Any

import numpy as np
from pretrain_workloads import WORKLOADS, Timing, Trial, Turns, one_round

from causalbert.core.arguments import parse_arguments
from causalbert.core.cards import table
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.errors import CausalBertError
from causalbert.pretrain.settings import PretrainSettings

CONTESTANTS: dict[str, tuple[str, dict[str, bool]]] = {
    "causalbert": ("pretrain_product:time_loop", {}),
    "stock": ("pretrain_peers:time_peer", {"compiled": False, "tuned": False}),
    "compiled": ("pretrain_peers:time_peer", {"compiled": True, "tuned": False}),
    "hand-tuned": ("pretrain_peers:time_peer", {"compiled": True, "tuned": True}),
}
HEADINGS = ("", "Real tokens/s", "Range", "Ours over it", "Of peak", "Data wait", "Memory", "First step", "Warm")

Result = tuple[Timing, float]
"""With the time at which its process was started."""


def in_new_process(function: str, *arguments: Any, **options: Any) -> Any:
    """The function goes by name, so that only that process imports it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, function, *arguments, **options).result()


def _call(function: str, *arguments: Any, **options: Any) -> Any:
    return resolve_name(function)(*arguments, **options)


def flops_per_token(config: EncoderConfig, batches: list[Sequences]) -> float:
    """Forward and backward, without padding and with the head on masked tokens only, whoever computes it."""
    lengths = np.concatenate([batch.lengths for batch in batches])
    masked = sum(np.count_nonzero(batch.per_token["label_weights"]) for batch in batches) / lengths.sum()
    width, attended = config.hidden_size, (lengths**2).sum() / lengths.sum()
    layer = width * (4 * width + 2 * config.intermediate_size + 2 * attended)
    return float(6 * (config.num_hidden_layers * layer + masked * width * (width + config.vocab_size)))


def race(name: str, trial: Trial, contestant: str) -> Result | None:
    (function, options), began = CONTESTANTS[contestant], time.time()
    try:
        return in_new_process(function, trial, **options), began
    except (RuntimeError, CausalBertError) as error:  # running out of memory must not cost the others' figures
        print(f"{contestant} failed on {name}: {error!r}", flush=True)
        for _ in range(2 if trial.turns else 0):
            trial.turns.all_warm.wait()
        return None


def race_side_by_side(trials: dict[str, Trial], contestants: list[str]) -> dict[str, dict[str, Result | None]]:
    count = len(trials) * len(contestants)
    with get_context("spawn").Manager() as manager, ThreadPoolExecutor(count) as pool:
        turns = Turns(manager.Barrier(count), manager.Lock())
        started = {
            name: {one: pool.submit(race, name, replace(trial, turns=turns), one) for one in contestants}
            for name, trial in trials.items()
        }
        return {name: {one: future.result() for one, future in row.items()} for name, row in started.items()}


def report(name: str, trial: Trial, outcomes: dict[str, Result | None], peak: float) -> bool:
    """Prints one workload's table, and says whether everyone finished."""
    plan = trial.plan()
    batches = [batch for batch, _ in one_round(plan)]
    flops, mean_length = flops_per_token(plan.config, batches), np.mean([batch.lengths for batch in batches])
    print(
        f"\n{name}: {plan.settings.size or plan.settings.parent}, {plan.config.vocab_size:,} words, "
        f"batch {plan.batches.size}, length {plan.batches.lengths.long} (mean {mean_length:.0f}), "
        f"{flops / 1e6:,.0f} MFLOP a token, {trial.rounds} rounds of {plan.steps} steps",
        flush=True,
    )
    results = {contestant: result for contestant, result in outcomes.items() if result}
    ours = median(results["causalbert"][0].tokens_per_s) if "causalbert" in results else None
    rows = ([contestant, *_cells(*result, ours, peak / flops)] for contestant, result in results.items())
    print(f"\n{table(HEADINGS, rows)}", flush=True)
    return len(results) == len(outcomes)


def _cells(timing: Timing, began: float, ours: float | None, limit: float) -> list[str]:
    speed = median(timing.tokens_per_s)
    return [
        f"{speed:,.0f}",
        f"{min(timing.tokens_per_s):,.0f} to {max(timing.tokens_per_s):,.0f}",
        f"{ours / speed:.2f}" if ours else "-",
        f"{speed / limit:.0%}",
        "-" if timing.data_wait_share is None else f"{timing.data_wait_share:.1%}",
        f"{timing.memory_bytes / 2**30:.1f} GiB",
        f"{timing.first_step_at - began:.0f} s",
        f"{timing.warm_at - began:.0f} s",
    ]


def trial_of(name: str, given: argparse.Namespace, flags: list[str]) -> Trial:
    workload = WORKLOADS[name]
    defaults = ["--batch-size", workload.batch_size, "--max-length", workload.length, "--short-fraction", 0]
    fixed = ["--corpus", given.pairs if workload.pairs else given.corpus, "--steps", given.steps]
    # A row of the log is then a round, and no checkpoint falls within one.
    fixed += ["--log-every", given.steps, "--save-every", 10**9]
    words = [str(word) for word in (*defaults, *flags, *fixed)]
    settings = parse_arguments(PretrainSettings, words, program="pretrain_speed.py", summary="")
    return Trial(workload=workload, settings=settings, rounds=given.rounds)


def main() -> None:
    formatter, has_gpu = argparse.RawDescriptionHelpFormatter, shutil.which("nvidia-smi")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter, allow_abbrev=False)
    parser.add_argument("--corpus", default="causal", help="of passages")
    parser.add_argument("--pairs", default="pairs", help="the corpus of the pairs workload")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--contestants", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--steps", type=int, default=100 if has_gpu else 2, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side-by-side", action="store_true", help="warm all up at once, then time them in turn")
    given, flags = parser.parse_known_args()
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        trials = {name: trial_of(name, given, flags) for name in given.workloads}
        for trial in trials.values():
            next(one_round(trial.plan()))  # finds mistakes and fills the token cache, before anything is timed
    except CausalBertError as error:
        parser.exit(2, f"{error}\n")
    peak = in_new_process("pretrain_product:peak_flops", trial.settings.precision)
    print(f"Peak: a large matrix product reaches {peak / 1e12:.3g} TFLOP/s.")
    raced = race_side_by_side(trials, given.contestants) if given.side_by_side else {}
    finished = []
    for name, trial in trials.items():
        outcomes = raced.get(name) or {one: race(name, trial, one) for one in given.contestants}
        finished.append(report(name, trial, outcomes, peak))
    sys.exit(0 if all(finished) else 1)


if __name__ == "__main__":
    main()
