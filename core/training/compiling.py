"""torch.compile: whether this machine can, and what is compiled."""

import os
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import nn

from causalbert.core.encoder.model import Region
from causalbert.core.progress import say


def can_compile_for(gpu: torch.device) -> bool:
    """Where it cannot, the user hears why."""
    needs = {
        "a GPU of compute capability 7 or more": torch.cuda.get_device_capability(gpu) >= (7, 0),
        "Triton (pip install triton)": find_spec("triton"),
        "a C compiler (apt install gcc)": any(map(shutil.which, (os.environ.get("CC", "cc"), "gcc", "clang"))),
        "Python's headers (apt install python3-dev)": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    if missing := [need for need, met in needs.items() if not met]:
        say(f"Training without torch.compile, which is slower. Compiling needs {' and '.join(missing)}.")
    return not missing


def compile_regions(model: nn.Module) -> None:
    """Layers share their compiled code, so this takes a fraction of the time that compiling the whole model would."""
    # A region compiles again as each of its sizes first varies, which can use up the default of 8.
    torch._dynamo.config.recompile_limit = max(64, torch._dynamo.config.recompile_limit)
    # Gradients already reach DDP region by region, so there is no need to split the regions for it.
    torch._dynamo.config.optimize_ddp = False
    for module in model.modules():
        if isinstance(module, Region):
            module.compile()
