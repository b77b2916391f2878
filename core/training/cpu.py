"""Sets a process up for training on the CPU."""

import ctypes
import os
import platform
from contextlib import suppress

import psutil
import torch

from causalbert.core.progress import is_launched

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system, and every step faults the same pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def use_every_core() -> None:
    """`accelerate launch` expects a GPU, and gives a process one thread. A number that the user gave it stands."""
    with suppress(psutil.Error):
        launcher = psutil.Process(os.getppid())
        asked = "OMP_NUM_THREADS" in launcher.environ() or any(
            "num_cpu_threads" in one.replace("-", "_") for one in launcher.cmdline()
        )
        if is_launched() and not asked and torch.get_num_threads() == 1:
            allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count()
            torch.set_num_threads(min(allowed or 1, psutil.cpu_count(logical=False) or 1))
