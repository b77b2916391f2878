"""The training loop: steps, logs, evaluates, saves, stops and resumes."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from causalbert.core.encoder.sequences import Sequences
from causalbert.core.encoder.weights import Weights
from causalbert.core.errors import StoppedError, TrainingError
from causalbert.core.progress import console, duration, progress_bar, say
from causalbert.core.training.checkpoints import Checkpoints, PlainWeights, Progress, WeightFormat, require_finite
from causalbert.core.training.engine import Engine
from causalbert.core.training.metrics_log import MetricsLog
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.step import Terms
from causalbert.core.training.stopping import StepAbandonedError, StopRequest

_SECONDS_BETWEEN_SAVES = 600
_SECONDS_BETWEEN_LINES = 60
_SKIPS_BEFORE_GIVING_UP = 30
"""More than fp16 needs to bring its loss scale down."""


@dataclass(frozen=True, kw_only=True)
class Job:
    title: str
    folder: Path
    """For `metrics.jsonl` and `checkpoints/`. The caller holds its lock."""
    schedule: Schedule
    batches: Callable[[int, Any], Iterator[tuple[Sequences, Any]]]
    """From the number of steps done and a cursor (None at first), each further batch with the cursor after it."""
    weight_format: WeightFormat = field(default_factory=PlainWeights)
    held_out: Sequence[Sequences] = ()
    evaluate_every: int | None = None
    evaluate_at_start: bool = False
    save_at_end: bool = False
    visit: Callable[[int, Weights], None] | None = None
    """Sees the step and its weights on the first process, before any checkpoint of that step: a resume misses none."""
    visit_every: int | None = None


def train(engine: Engine, job: Job) -> tuple[Weights, Progress]:
    """Runs or resumes a job to its end. The weights are whole on the first process."""
    outcome = _Run(engine, job).finish()
    engine.step.close()
    return outcome


class _Run:
    def __init__(self, engine: Engine, job: Job) -> None:
        self.engine, self.job = engine, job
        self.processes, self.settings, self.steps = engine.processes, engine.settings, job.schedule.steps
        self.checkpoints = Checkpoints(job.folder / "checkpoints", job.weight_format)
        self.progress = self._resume()
        self.saved_step = self.progress.step
        self.log: MetricsLog | None = None
        self.log_every = self.settings.log_every or min(100, max(1, self.steps // 100))
        self.unread: list[Terms] = []
        """Reading a result makes the host wait for the GPU, so results are read only when they are needed."""
        self.term_names: list[str] = []
        self.loss_is_finite = True
        self.status = ""
        self.last_read = self.last_save = self.last_line = time.perf_counter()

    def _resume(self) -> Progress:
        paths = self.processes.on_first(self.checkpoints.paths)
        state, progress = self.checkpoints.load(paths[-1]) if paths else (None, Progress())
        self.engine.begin(state)
        if paths:
            say(f"Resuming {self.job.title} after step {progress.step:,}.")
        elif self.job.evaluate_at_start:
            progress.held_out_at_start = self.engine.evaluate(self.job.held_out)
            say(f"Held out, before training: {_listed(progress.held_out_at_start)}")
        return progress

    def finish(self) -> tuple[Weights, Progress]:
        progress = self.progress
        with ExitStack() as stack:
            stop = stack.enter_context(StopRequest())
            if self.processes.count == 1 and self.processes.device.type == "cpu" and not self.engine.compiled:
                stack.enter_context(stop.abandoning_steps(self.engine.model))
            show = stack.enter_context(progress_bar(self.job.title, self.steps, progress.step))
            if self.processes.is_first:
                self.log = MetricsLog(self.job.folder, progress.log_bytes, self.settings.tracker)
                stack.callback(self.log.close)
            batches = self.job.batches(progress.step, progress.cursor)
            while progress.step < self.steps:
                try:
                    self._take_step(batches)
                except StepAbandonedError:
                    self._save_or_stop(stop)
                is_last = progress.step == self.steps
                evaluate = bool(self.job.held_out) and (is_last or self._is_due(self.job.evaluate_every))
                if is_last or evaluate or self._is_due(self.log_every):
                    self._write_row(evaluate=evaluate)
                show(progress.step, self.status)
                if self.job.visit and self._is_due(self.job.visit_every):
                    self._visit(self.job.visit)
                if is_last:
                    self._end()
                # Also after the last step, or a caller with more runs to make would never hear of a signal.
                self._save_or_stop(stop)
        weights = self.engine.step.state().weights
        self.processes.on_first(lambda: require_finite(weights, progress.step))
        return weights, progress

    def _is_due(self, every: int | None) -> bool:
        return every is not None and self.progress.step % every == 0

    def _take_step(self, batches: Iterator[tuple[Sequences, Any]]) -> None:
        progress, began = self.progress, time.perf_counter()
        batch, cursor = next(batches)
        parts, step = self.engine.share(batch), progress.step + 1
        # Preparing data costs nothing while the GPU is still busy with earlier steps.
        waited = (time.perf_counter() - began) * self.engine.is_idle()
        self.unread.append(self.engine.train(parts, step, self.job.schedule.rate(step)))
        progress.step, progress.cursor = step, cursor
        progress.tokens += batch.tokens
        progress.longest = max(progress.longest, int(batch.lengths.max()))
        self._add_unlogged({"steps": 1, "tokens": batch.tokens, "data_seconds": waited})

    def _add_unlogged(self, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.progress.unlogged[name] = self.progress.unlogged.get(name, 0) + value

    def _read_results(self) -> None:
        if not self.unread:
            return
        progress, names = self.progress, list(self.unread[0])
        table = self.processes.sum(torch.stack([terms[name] for terms in self.unread for name in names]))
        for row in table.view(-1, len(names)).tolist():
            terms = dict(zip(names, row, strict=True))
            terms["grad_norm"] /= self.processes.count  # every process gave the whole norm
            self.loss_is_finite = math.isfinite(terms["loss"])
            if math.isfinite(terms["grad_norm"]):
                progress.skipped_in_a_row = 0
                self._add_unlogged(terms | {"applied": 1})
            else:
                progress.skipped += 1
                progress.skipped_in_a_row += 1
        self.unread = []
        self._add_unlogged({"seconds": time.perf_counter() - self.last_read})
        self.last_read = time.perf_counter()
        self.term_names = names
        if progress.skipped_in_a_row >= _SKIPS_BEFORE_GIVING_UP:
            raise self._diverged()

    def _write_row(self, *, evaluate: bool) -> None:
        self._read_results()
        progress = self.progress
        sums, progress.unlogged = defaultdict(float, progress.unlogged), {}
        row = {
            "step": progress.step,
            **{name: sums[name] / sums["applied"] if sums["applied"] else math.nan for name in self.term_names},
            "lr": self.job.schedule.rate(progress.step),
            "tokens": progress.tokens,
            "tokens_per_s": sums["tokens"] / sums["seconds"],
            "data_wait_share": sums["data_seconds"] / sums["seconds"],
            "skipped_steps": progress.skipped,
        }
        self.status = f"loss {row['loss']:.3f}, {row['tokens_per_s']:,.0f} tokens/s"
        line = f"{self.job.title}, step {progress.step:,} of {self.steps:,}: {self.status}"
        if evaluate:
            progress.held_out = self.engine.evaluate(self.job.held_out)
            row |= {f"held_out_{name}": value for name, value in progress.held_out.items()}
            say(f"{line}. Held out: {_listed(progress.held_out)}")
        elif not console.is_terminal and time.perf_counter() - self.last_line > _SECONDS_BETWEEN_LINES:
            say(f"{line}, {duration((self.steps - progress.step) * sums['seconds'] / sums['steps'])} left")
            self.last_line = time.perf_counter()
        if self.log:
            self.log.write(row)
        self.last_read = time.perf_counter()

    def _visit(self, visit: Callable[[int, Weights], None]) -> None:
        self._read_results()
        weights = self.engine.step.state().weights
        self.processes.on_first(lambda: visit(self.progress.step, weights))
        self.last_read = time.perf_counter()

    def _save_or_stop(self, stop: StopRequest) -> None:
        every = self.settings.save_every
        wishes = [bool(stop), every is None and time.perf_counter() - self.last_save > _SECONDS_BETWEEN_SAVES]
        if self.processes.count > 1:
            # Processes hear signals and clocks at different steps, so they vote. On GPUs a vote stalls the host.
            vote = self.processes.device.type == "cpu" or self._is_due(10) or self.progress.step == self.steps
            wishes = self.processes.sum(torch.tensor(wishes).int()).bool().tolist() if vote else [False, False]
        stopping, time_to_save = wishes
        if stopping or time_to_save or self._is_due(every):
            self._read_results()
            # Weights that give no finite loss must not push out a checkpoint that does.
            if self.loss_is_finite:
                self._save()
        if stopping:
            saved = "Saved and stopped" if self.loss_is_finite else "Stopped"
            raise StoppedError(f"{saved} after step {self.progress.step:,}. Repeat the command to go on.")

    def _save(self) -> None:
        if self.progress.step == self.saved_step:
            return
        state, self.saved_step = self.engine.step.state(), self.progress.step

        def write() -> None:
            assert self.log is not None
            self.progress.log_bytes = self.log.sync()
            self.checkpoints.save(state, self.progress, self.settings.keep_checkpoints)

        self.processes.on_first(write)
        self.last_save = self.last_read = time.perf_counter()

    def _end(self) -> None:
        progress = self.progress
        held_out_is_finite = all(map(math.isfinite, progress.held_out.values()))
        if not (self.loss_is_finite and held_out_is_finite) or progress.skipped == self.steps:
            raise self._diverged()
        if progress.skipped:
            say(f"{progress.skipped:,} of {self.steps:,} steps were skipped, because their gradient was not finite.")
        if self.job.save_at_end:
            self._save()

    def _diverged(self) -> TrainingError:
        return TrainingError(
            f"The loss or its gradient is not finite at step {self.progress.step:,}. No such update was applied or "
            "saved. Try a lower --learning-rate, or another --precision."
        )


def _listed(terms: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in terms.items())
