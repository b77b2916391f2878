"""The processes that train together, and the hardware they have."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import timedelta
from importlib.util import find_spec
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, parse_flag_from_env
from torch import Tensor

from causalbert.core.errors import CausalBertError, SettingsError
from causalbert.core.training.settings import Precision

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}

_LONGEST_WAIT = timedelta(hours=2)
"""For the first process, which scores and reports alone. NCCL would give up after ten minutes."""


class Processes:
    """Every process must make the same calls in the same order."""

    def __init__(self) -> None:
        self.use_deepspeed: bool = parse_flag_from_env("ACCELERATE_USE_DEEPSPEED")
        if self.use_deepspeed and not find_spec("deepspeed"):
            raise SettingsError("DeepSpeed is not installed. Run: pip install deepspeed ninja")
        if parse_flag_from_env("ACCELERATE_USE_FSDP") or parse_flag_from_env("ACCELERATE_USE_MEGATRON_LM"):
            raise SettingsError("FSDP and Megatron-LM are not supported. Launch with DDP or DeepSpeed.")
        # Accelerate joins CPU processes only when it is told that they are such, before anything else starts it.
        on_cpu = parse_flag_from_env("ACCELERATE_USE_CPU") or not torch.cuda.is_available()
        state = PartialState(cpu=on_cpu, timeout=_LONGEST_WAIT)
        self.count: int = state.num_processes
        self.rank: int = state.process_index
        self.device: torch.device = state.device
        # NCCL would wait for every process here, so one that had failed could never exit and end the job.
        if torch.distributed.is_initialized() and on_cpu:
            atexit.register(state.destroy_process_group)
            # Gloo's threads need the interpreter to free their last tensors, and abort the process if it has gone.
            atexit.register(time.sleep, 0.2)

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def on_first[T](self, action: Callable[[], T]) -> T:
        """Runs `action` on the first process alone, and gives its result, or the user's mistake, to all."""
        if self.count == 1:
            return action()
        outcome: list[Any] = [None, None]
        if self.is_first:
            try:
                outcome[0] = action()
            except (CausalBertError, OSError) as error:
                outcome[1] = error
        result: T
        result, failure = broadcast_object_list(outcome)
        # A process that exits while Gloo still holds the broadcast's tensors is aborted.
        torch.distributed.barrier()
        if failure:
            raise failure
        return result

    @contextmanager
    def first_holds(self, lock: AbstractContextManager[None]) -> Iterator[None]:
        with ExitStack() as stack:
            self.on_first(lambda: stack.enter_context(lock))
            yield

    def sum(self, values: Tensor) -> Tensor:
        """The sum over all processes, on the CPU."""
        if self.count > 1:
            values = values.to(self.device, copy=True)
            torch.distributed.all_reduce(values)
        return values.cpu()

    def peak_memory_bytes(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.max_memory_reserved()
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def choose_precision(self, asked: Precision | None) -> Precision:
        launched = os.environ.get("ACCELERATE_MIXED_PRECISION")
        if asked:
            return asked
        if launched in ("bf16", "fp16"):
            return "bf16" if launched == "bf16" else "fp16"
        return self.on_first(lambda: fastest_precision(self.device))


def fastest_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without these instructions bf16 is emulated, which is slower than fp32.
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    # A cached cast would outlive the CUDA graph that made it.
    dtype = None if precision == "fp32" else DTYPES[precision]
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)
