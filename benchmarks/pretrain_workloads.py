"""What the speed benchmark trains on, and what it hears back. Importing this does not import torch."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from threading import Barrier, Lock
from typing import Any

from numpy.random import Generator

from causalbert.core.encoder.sequences import Integers, Sequences
from causalbert.core.errors import InputError
from causalbert.pretrain.pairing import A_END, A_START, B_END, B_START, Pairing
from causalbert.pretrain.plan import Plan
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.streams import Corpus


@dataclass(frozen=True, kw_only=True)
class Workload:
    batch_size: int = 50
    length: int = 128
    pairs: bool = False
    only_full_rows: bool = False
    padding_multiple: int | None = None
    """Compiled peers need fixed shapes, so they pad to a multiple of this. Default: the length."""


WORKLOADS = {
    "passages": Workload(),
    "long": Workload(length=512),
    "full": Workload(batch_size=256, only_full_rows=True),
    "pairs": Workload(pairs=True, padding_multiple=32),
}


@dataclass(frozen=True)
class Turns:
    """Contestants that warm up side by side wait until all are warm, and then have the machine one at a time."""

    all_warm: Barrier
    machine: Lock

    @contextmanager
    def take(self) -> Iterator[None]:
        self.all_warm.wait()
        with self.machine:
            yield
        self.all_warm.wait()  # a process that exits would disturb the next one's turn


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A round is the run's first `settings.steps` batches, so after the warm-up no shape is new."""

    workload: Workload
    settings: PretrainSettings
    rounds: int
    turns: Turns | None = None

    def turn(self) -> AbstractContextManager[Any]:
        """Entered once warm, and held while the rounds are timed."""
        return self.turns.take() if self.turns else nullcontext()

    def plan(self) -> Plan:
        plan = Plan.of(self.settings)
        if not self.workload.only_full_rows:
            return plan
        corpora = [_FullRows(one.cache, one.tokenizer, one.next_sentence) for one in plan.batches.corpora]
        return replace(plan, batches=replace(plan.batches, corpora=corpora))


def one_round(plan: Plan) -> Iterator[tuple[Sequences, Any]]:
    return plan.batches.after(0, None, steps=plan.steps)


def warm_up_rounds(*, compiled: bool) -> int:
    """A shape is recorded as a CUDA graph the second time that it is seen."""
    return 2 if compiled else 1


@dataclass(frozen=True, kw_only=True)
class Timing:
    tokens_per_s: list[float]
    """One for each round after the warm-up."""
    first_step_at: float
    warm_at: float
    """Both by `time.time()`."""
    memory_bytes: int
    data_wait_share: float | None = None


class _FullPairing(Pairing):
    def draw(self, members: Integers, random: Generator) -> Integers:
        pairs = super().draw(members, random)
        is_full = pairs[:, A_END] - pairs[:, A_START] + pairs[:, B_END] - pairs[:, B_START] == self.room
        if not is_full.any():
            raise InputError(f"No passage of {self.cache.name} fills a row. Use a lower --max-length.")
        return pairs[is_full]


class _FullRows(Corpus):
    def pairing(self, pool: Integers, length: int) -> Pairing:
        return _FullPairing(**vars(super().pairing(pool, length)))
