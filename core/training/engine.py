"""A model on its back end: takes whole batches, and hides how many processes share the work."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import nn

from causalbert.core.encoder.attention import has_flash_attention
from causalbert.core.encoder.model import BaseEncoder, Encoder
from causalbert.core.encoder.packing import pack
from causalbert.core.encoder.sequences import Sequences
from causalbert.core.errors import SettingsError, TrainingError
from causalbert.core.training.accelerate_step import AccelerateStep
from causalbert.core.training.compiling import can_compile_for, compile_regions
from causalbert.core.training.cpu import keep_freed_memory, use_every_core
from causalbert.core.training.graphed_step import GraphedStep
from causalbert.core.training.processes import DTYPES, Processes
from causalbert.core.training.settings import TrainingSettings
from causalbert.core.training.step import Part, State, Step, Terms, add_terms, share


def require_whole_matrices(processes: Processes) -> None:
    if processes.use_deepspeed:
        raise SettingsError(
            "Muon, the optimizer of --recipe fast, needs whole matrices, and DeepSpeed ZeRO shards them. "
            "Launch with DDP, or add --optimizer adamw."
        )


class Engine:
    def __init__(
        self,
        model: nn.Module,
        settings: TrainingSettings,
        processes: Processes,
        example: Sequences,
        *,
        muon_multiplier: float | None = None,
    ) -> None:
        """`example` is any batch that the model accepts.

        With `muon_multiplier`, Muon trains the layers' matrices, at that multiple of the rate that AdamW has.
        """
        if muon_multiplier:
            require_whole_matrices(processes)
        self.model, self.settings, self.processes = model.train(), settings, processes
        self.precision = processes.choose_precision(settings.precision)
        self.start: State | None = State.of(model)
        """The weights that the model came with, until `begin` is done with them."""
        on_gpu = processes.device.type == "cuda"
        if not on_gpu:
            keep_freed_memory()
            if processes.count == 1:
                use_every_core()
        # ZeRO's hooks swap a layer's weights as it runs, which compiled code does not expect.
        compile_by_default = settings.compile is None and on_gpu and not processes.use_deepspeed
        self.compiled = can_compile_for(processes.device) if compile_by_default else bool(settings.compile)
        if self.compiled:
            compile_regions(model)
        for module in model.modules():
            if isinstance(module, BaseEncoder):
                module.recompute_activations = settings.activation_checkpointing
        self.step, self.back_end = self._choose_step(example, muon_multiplier)
        self.step.restore(self.start)

    def _choose_step(self, example: Sequences, muon_multiplier: float | None) -> tuple[Step, str]:
        arguments = (self.model, self.settings, self.processes, self.precision)
        if self.processes.use_deepspeed:
            from causalbert.core.training.deepspeed_step import DeepSpeedStep

            step = DeepSpeedStep(*arguments, pack(example.take(np.array([0]))))
            return step, f"DeepSpeed ZeRO-{step.engine.zero_optimization_stage()}"
        if self.processes.count > 1:
            return AccelerateStep(*arguments, muon_multiplier), "DDP"
        # The other attention reads the lengths on the host, and recomputing saves the generator's state there.
        encoders = [module for module in self.model.modules() if isinstance(module, Encoder)]
        device, dtype = self.processes.device, DTYPES[self.precision]
        flash = encoders and all(has_flash_attention(device, dtype, one.config.head_size) for one in encoders)
        # The shapes of several passes combine in too many ways for a graph to be used twice.
        if self.compiled and flash and not self.settings.activation_checkpointing and self.settings.accumulation == 1:
            return GraphedStep(*arguments, muon_multiplier), "CUDA graphs"
        return AccelerateStep(*arguments, muon_multiplier), "PyTorch"

    def describe(self) -> str:
        count, device, threads = self.processes.count, self.processes.device, torch.get_num_threads()
        hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
        facts = [f"{count} process{'es' * (count > 1)} on {hardware}", self.back_end, self.precision]
        if self.compiled:
            facts.append("compiled")
        if device.type == "cpu":
            facts.append(f"{threads} thread{'s' * (threads > 1)}")
        return ", ".join(facts)

    def begin(self, saved: State | None) -> None:
        """Goes to a checkpoint's state, or back to the start: timing has moved the optimizer."""
        state, self.start = saved or self.start, None
        assert state is not None, "an engine trains one run"
        self.step.restore(state)

    def share(self, batch: Sequences) -> list[Part]:
        return share(batch, self.processes.rank, self.processes.count, self.settings.accumulation)

    def train(self, parts: list[Part], step: int, learning_rate: float) -> Terms:
        """Dropout follows from the seed, the step and the process, so a resumed run draws the same masks."""
        seed = int(np.random.SeedSequence([self.settings.seed, step, self.processes.rank]).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.processes.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        try:
            return self.step.train(parts, learning_rate)
        except torch.OutOfMemoryError:
            raise TrainingError(
                f"The GPU ran out of memory at step {step:,}. Repeat the command with --accumulation "
                f"{2 * self.settings.accumulation} or --activation-checkpointing. Neither changes the batch."
            ) from None
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = str(getattr(error, "inner_exception", error)).strip().partition("\n")[0]
            raise TrainingError(f"Compiling failed. Add --no-compile.\n{cause}") from None

    @torch.no_grad()
    def evaluate(self, batches: Iterable[Sequences]) -> dict[str, float]:
        """The model's terms, summed over all the batches."""
        total: Terms = {}
        self.model.eval()
        for batch in batches:
            for part in self.share(batch):
                total = add_terms(total, self._infer(part), part)
        self.model.train()
        return dict(zip(total, self.processes.sum(torch.stack(list(total.values()))).tolist(), strict=True))

    def _infer(self, part: Part) -> Terms:
        if not self.compiled:
            return self.step.infer(part.batch)
        with torch.compiler.set_stance("force_eager"):  # too rare to be worth compiling again
            return self.step.infer(part.batch)

    def seconds_per_step(self, batches: Iterator[Sequences]) -> float:
        """Times real steps at a rate of zero, before `begin`. A few batches repeat, so that their shapes are warm."""
        pool = list(islice(batches, 8 if self.compiled else 2))
        self._time(pool * 3 if self.compiled else pool[:1])
        rounds, seconds = 0, 0.0
        while seconds < 1:
            rounds, seconds = rounds + 1, seconds + self._time(pool)
        return seconds / rounds / len(pool)

    def _time(self, batches: list[Sequences]) -> float:
        """The mean over processes, so that all decide alike."""
        began = time.perf_counter()
        results = [self.train(self.share(batch), step=0, learning_rate=0.0) for batch in batches]
        results[-1]["loss"].item()
        return float(self.processes.sum(torch.tensor(time.perf_counter() - began))) / self.processes.count

    def is_idle(self) -> bool:
        """Whether the device has finished all that it was given."""
        return self.processes.device.type != "cuda" or bool(torch.cuda.current_stream().query())
