"""Our side of the speed benchmark: the loop that `causalbert pretrain` runs, timed by its own log."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from pretrain_workloads import Timing, Trial, one_round, warm_up_rounds

from causalbert.core.encoder.sequences import Sequences
from causalbert.core.file_names import METRICS_FILE
from causalbert.core.training.loop import Job, train
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import DTYPES, Processes
from causalbert.core.training.settings import Precision
from causalbert.pretrain.training import start_engine


def time_loop(trial: Trial) -> Timing:
    plan = trial.plan()
    engine = start_engine(plan, Processes())
    print(f"causalbert: {engine.describe()}, torch {torch.__version__}", flush=True)
    # The wait for a turn falls into the log's next row, so that round counts as warm-up too.
    warm_ups, reached = warm_up_rounds(compiled=engine.compiled) + bool(trial.turns), {}
    # A round begins by pairing a block of four million tokens, which a real run does only once in as many tokens.
    begun = (one_round(plan) for _ in range(warm_ups + trial.rounds))
    rounds = [chain([next(one)], one) for one in begun]

    def batches(*_: object) -> Iterator[tuple[Sequences, Any]]:
        for number, this_round in enumerate(rounds):
            if number == warm_ups - bool(trial.turns):
                reached["warm_at"] = now(engine.processes.device)
                turn.enter_context(trial.turn())
            for batch in this_round:
                yield batch
                if not reached:
                    reached["first_step_at"] = now(engine.processes.device)

    schedule = Schedule(steps=len(rounds) * plan.steps, peak_rate=1e-5, warmup_fraction=0)
    with TemporaryDirectory() as folder, ExitStack() as turn:
        train(engine, Job(title="causalbert", folder=Path(folder), schedule=schedule, batches=batches))
        rows = [json.loads(line) for line in Path(folder, METRICS_FILE).read_text().splitlines()[warm_ups:]]
    return Timing(
        tokens_per_s=[row["tokens_per_s"] for row in rows],
        data_wait_share=mean(row["data_wait_share"] for row in rows),
        memory_bytes=engine.processes.peak_memory_bytes(),
        **reached,
    )


def peak_flops(precision: Precision | None) -> float:
    """The best that a large matrix product reaches here in a second of trying, which no step can beat."""
    processes = Processes()
    device, dtype = processes.device, DTYPES[processes.choose_precision(precision)]
    size = 8192 if device.type == "cuda" else 2048
    left, right, product = torch.randn(3, size, size, device=device, dtype=dtype)
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds[1:]) < 1:
        began = now(device)
        torch.mm(left, right.T, out=product)
        seconds.append(now(device) - began)
    return 2 * size**3 / min(seconds)


def now(device: torch.device) -> float:
    """The time once the device has done all that it was given."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.time()
