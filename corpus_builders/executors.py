"""datatrove's local, Slurm and Ray executors, set up to run one step."""

import logging
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from threading import Thread
from typing import Any

import pyarrow as pa
from datatrove.executor import LocalPipelineExecutor, RayPipelineExecutor, SlurmPipelineExecutor
from datatrove.pipeline.base import PipelineStep
from datatrove.utils.logging import logger

from causalbert.corpus_builders.engine import Step
from causalbert.corpus_builders.settings import EngineSettings

_SLURM_GIGABYTES = 2  # A limit, at which a worker is killed.
_RAY_GIGABYTES = 1  # Only a reservation.


def execute(step: Step, tasks: int, workers: int, settings: EngineSettings) -> None:
    """Returns once no worker is left. The step's folder tells what they achieved."""
    common = {"pipeline": [_RunShare(step)], "tasks": tasks, "workers": workers, "logging_dir": str(step.attempt)}
    logger.disable("datatrove")
    try:
        _EXECUTORS[settings.executor](common, settings)
    finally:
        logger.enable("datatrove")


class _RunShare(PipelineStep):  # type: ignore[misc]
    name = type = "causalbert"

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step = step

    def run(self, data: None, rank: int = 0, world_size: int = 1) -> None:
        self.step.run_share(rank)


class _Local(LocalPipelineExecutor):  # type: ignore[misc]
    """datatrove's own pool waits for ever for a worker that was killed, and outlives a build that was killed."""

    def run(self) -> None:
        pa.array([])  # Arrow imports pandas on first use. Forked workers inherit that, where each would repeat it.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        with suppress(BrokenProcessPool), ProcessPoolExecutor(self.workers, context, _start_worker) as pool:
            list(pool.map(self._run_for_rank, range(self.tasks)))


def _start_worker() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    logger.disable("datatrove")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=exit_with_parent, daemon=True).start()


class _Slurm(SlurmPipelineExecutor):  # type: ignore[misc]
    """datatrove writes paths into its script unquoted, and looks for its launcher on the node's PATH."""

    def get_launch_file_contents(self, sbatch_args: dict[str, Any], run_script: str) -> str:
        log = '"' + self.slurm_logs_folder.replace("%", "%%") + '/%A_%a.out"'
        options = {name: value for name, value in sbatch_args.items() if value is not None}
        launcher = [sys.executable, "-m", "datatrove.tools.launch_pickled_pipeline"]
        command = shlex.join([*launcher, self.logging_dir.resolve_paths("executor.pik")])
        return str(super().get_launch_file_contents(options | {"output": log, "error": log}, command))

    def launch_merge_stats(self) -> None:
        """The counts come back as results, so no further job has to merge them."""


def _on_slurm(common: dict[str, Any], settings: EngineSettings) -> None:
    if not shutil.which("sbatch"):
        raise FileNotFoundError("--executor slurm needs sbatch on the PATH. Run the build on a login node.")
    if re.search(r'["\\\x00-\x1f]', common["logging_dir"]):
        raise OSError("Slurm cannot log to a path with a quote, backslash or line break. Choose another --workspace.")
    options = {name: value for name, _, value in (option.partition("=") for option in settings.slurm)}
    executor = _Slurm(
        **common,
        job_name="causalbert",
        time="12:00:00",
        partition=None,
        qos=None,
        mem_per_cpu_gb=_SLURM_GIGABYTES,
        sbatch_args={"wait": "", **({"mem-per-cpu": None} if "mem" in options else {}), **options},
    )
    # sbatch has said why it failed, and the step will count what is missing.
    with suppress(subprocess.CalledProcessError):
        executor.launch_job()


def _on_ray(common: dict[str, Any], settings: EngineSettings) -> None:
    try:
        import ray
    except ImportError:
        raise OSError("--executor ray needs Ray. Run: pip install ray") from None
    if not ray.is_initialized():
        ray.init(address=settings.ray_address, log_to_driver=False, logging_level=logging.ERROR)
    RayPipelineExecutor(**common, mem_per_cpu_gb=_RAY_GIGABYTES).run()


_EXECUTORS = {"local": lambda common, _: _Local(**common).run(), "slurm": _on_slurm, "ray": _on_ray}
