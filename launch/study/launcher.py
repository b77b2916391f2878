"""Runs a stage's training as the user's Accelerate configuration says."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import torch
import yaml
from accelerate.commands.config.config_args import ClusterConfig, default_config_file, load_config_from_file

from causalbert.core.errors import SettingsError, StoppedError, TrainingError
from causalbert.core.progress import is_launched
from causalbert.launch.study import worker
from causalbert.launch.study.arms import RunStage
from causalbert.launch.study.settings import StudySettings
from causalbert.launch.study.stage import Stage

_BACK_ENDS = ("NO", "MULTI_CPU", "MULTI_GPU", "DEEPSPEED")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Launcher:
    config: Path | None = None
    """None to train in this process."""
    back_end: str = "NO"
    processes: int = 1
    use_cpu: bool = False

    @classmethod
    def of(cls, settings: StudySettings) -> Self:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise SettingsError(
                "A study starts its own training processes. Run `causalbert study` once, with --accelerate-config FILE."
            )
        path = (settings.accelerate_config or Path(default_config_file)).absolute()
        if not settings.accelerate_config and (settings.in_process or is_launched() or not path.is_file()):
            return cls()
        try:
            config = load_config_from_file(str(path))
        except (OSError, ValueError, TypeError, AttributeError, yaml.YAMLError) as error:
            raise SettingsError(f"Cannot read Accelerate's configuration {path}: {error}") from None
        # YAML reads an unquoted NO as false, which Accelerate lets pass.
        back_end = config.distributed_type.value if config.distributed_type else "NO"
        is_local = isinstance(config, ClusterConfig) and back_end in _BACK_ENDS
        if not is_local or config.num_machines > 1 or (back_end != "NO" and config.num_processes < 1):
            raise SettingsError(
                f"A study trains on one machine, with DDP or DeepSpeed and a given `num_processes`, and {path} asks "
                "for something else. Give another --accelerate-config, or --in-process."
            )
        chooses_hardware = config.use_cpu or config.gpu_ids not in (None, "all")
        if back_end == "NO" and not chooses_hardware and config.mixed_precision in (None, False, "no"):
            return cls()
        # The launcher would fail on these with a traceback, once the corpora have been built.
        for key in ("gpu_ids", "mixed_precision"):
            if not isinstance(getattr(config, key), str | None):
                raise SettingsError(f"In {path}, Accelerate needs the value of `{key}` in quotes.")
        if back_end == "DEEPSPEED" and not find_spec("deepspeed"):
            raise SettingsError(f"{path} asks for DeepSpeed, which is not installed. Run: pip install deepspeed ninja")
        is_alone = back_end == "NO" or (back_end == "MULTI_CPU" and not config.mpirun_config.get("mpirun_hostfile"))
        return cls(path, back_end, 1 if is_alone else config.num_processes, bool(config.use_cpu))

    @property
    def on_gpu(self) -> bool:
        return not self.use_cpu and torch.cuda.is_available()

    def __str__(self) -> str:
        hardware = "GPU" if self.on_gpu else "CPU"
        if self.config:
            return f"in {self.processes} {hardware} process{'es' * (self.processes > 1)}, as {self.config} says"
        idle = " (for all the GPUs, run `accelerate config`)" * (torch.cuda.device_count() > 1)
        return f"in this process, on the {hardware}{idle}"

    def require_support(self, stage: Stage) -> None:
        if self.back_end == "DEEPSPEED" and isinstance(stage, RunStage) and stage.filled.optimizer == "muon":
            raise SettingsError(
                f"The {stage.title} uses Muon, which DeepSpeed cannot run. "
                "Launch with DDP, or add --set pretraining.optimizer=adamw."
            )

    def run(self, stage: Stage, lock: Path) -> None:
        """Launched training holds `lock`, and can outlive a study that was killed by the time that it takes to save."""
        worker.wait_for(lock)
        if self.config and stage.trains:
            return self._launch(stage, lock)
        stage.job()
        if torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()
        return None

    def _launch(self, stage: Stage, lock: Path) -> None:
        with TemporaryDirectory() as folder:
            job = Path(folder) / "job"
            job.write_bytes(pickle.dumps(stage.job))
            launch = [sys.executable, "-m", "accelerate.commands.launch", "--quiet", "--config_file", str(self.config)]
            command = [*launch, "--module", worker.__name__, str(job), str(lock), str(os.getpid())]
            # Out of the terminal's reach: Ctrl-C would arrive twice, and the second would cut the saving short.
            with subprocess.Popen(command, start_new_session=True) as process, _stopping(process, job) as received:
                process.wait()
            if failure := worker.failure_of(job):
                raise failure
        if received:
            raise StoppedError("Stopped. Repeat the command to go on.")
        if process.returncode:
            raise TrainingError(f"`accelerate launch` ended with exit code {process.returncode}. Its output is above.")


@contextmanager
def _stopping(process: subprocess.Popen[bytes], job: Path) -> Iterator[list[int]]:
    """The first signal passes the launcher by, which would leave its processes only 5 to 30 seconds to save."""
    received: list[int] = []

    def pass_on(number: int, frame: object) -> None:
        received.append(number)
        if received[1:]:
            process.send_signal(signal.SIGTERM)
        else:
            worker.stop_file(job).touch()

    can_handle = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, pass_on) for number in _STOP_SIGNALS if can_handle}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
