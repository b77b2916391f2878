"""Runs the steps of a build, here or on a cluster. Each result is kept on disk, so no finished work is repeated."""

import gc
import os
import pickle
import shutil
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import Any

from causalbert.core.artifacts import Artifact, Identity, Input
from causalbert.core.errors import CausalBertError
from causalbert.core.progress import progress_bar
from causalbert.core.staging import remove_folder, staged_file
from causalbert.core.workspace import Workspace
from causalbert.corpus_builders.settings import EngineSettings

REVISION = 1
"""Raise it when a change to the code changes what a stage writes, so that old caches are not reused."""

_CLUSTER_WORKERS = 64
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_TASKS_PER_WORKER = 4
_MOST_TASKS = 1000  # Slurm's default limit for a job array


@dataclass(frozen=True)
class Engine:
    settings: EngineSettings

    @property
    def workers(self) -> int:
        if self.settings.workers or self.settings.executor != "local":
            return self.settings.workers or _CLUSTER_WORKERS
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def stage(
        self,
        kind: str,
        settings: Mapping[str, Any],
        inputs: Mapping[str, Input],
        write: Callable[[Job], Mapping[str, Any]],
    ) -> Artifact:
        """An intermediate result, which is made once and resumed after an interruption."""
        identity = Identity(kind, {**settings, "revision": REVISION}, inputs)
        workspace = Workspace(self.settings.workspace.absolute())
        return workspace.cached(identity, self.writer(write), resumable=True)

    def writer(self, write: Callable[[Job], Mapping[str, Any]]) -> Callable[[Path], Mapping[str, Any]]:
        def fill(folder: Path) -> Mapping[str, Any]:
            job = Job(self.settings, self.workers, folder.absolute())
            counts = write(job)
            remove_folder(job.scratch)
            for half_written in folder.glob(".*.partial"):
                half_written.unlink()
            return counts

        return fill


@dataclass(frozen=True)
class Job:
    """The filling of one folder, in steps."""

    settings: EngineSettings
    workers: int
    folder: Path

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def map[Item, Result](
        self, title: str, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Calls `function` on every item, then streams the results in order. A title stands for the same items."""
        step = Step(self.scratch / title.lower().replace(" ", "-"))
        step.clear_attempt()
        pending = [(number, item) for number, item in enumerate(items) if not step.result(number).exists()]
        with _watching(title, step, len(items)):
            if len(pending) <= 1 or (self.workers == 1 and self.settings.executor == "local"):
                for number, item in pending:
                    step.run_item(function, number, item)
            else:
                from causalbert.corpus_builders.executors import execute

                tasks = min(len(pending), self.workers * _TASKS_PER_WORKER, _MOST_TASKS)
                for rank in range(tasks):
                    step.share(rank).write_bytes(pickle.dumps((function, pending[rank::tasks])))
                execute(step, tasks, min(tasks, self.workers), self.settings)
                step.check(len(items))
        return (load(step.result(number)) for number in range(len(items)))


@dataclass(frozen=True)
class Step:
    """The folder through which a step's workers get their items and hand back results and errors."""

    folder: Path

    @property
    def attempt(self) -> Path:
        """Begun afresh each time, because datatrove would skip the tasks that its old logs call complete."""
        return self.folder / "attempt"

    def clear_attempt(self) -> None:
        shutil.rmtree(self.attempt, ignore_errors=True)
        self.attempt.mkdir(parents=True)

    def result(self, number: int) -> Path:
        return self.folder / f"{number}.result"

    def share(self, rank: int) -> Path:
        return self.attempt / f"{rank}.share"

    def finished(self) -> int:
        return sum(1 for _ in self.folder.glob("*.result"))

    def run_item[Item](self, function: Callable[[Item], Any], number: int, item: Item) -> None:
        # A chunk is a great many small objects without cycles, which the collector would walk again and again.
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            save(self.result(number), function(item))
        finally:
            gc.set_threshold(*thresholds)

    def run_share(self, rank: int) -> None:
        """Runs in a worker. Executors lose or only log an exception, so it travels by file and stops the others."""
        failure = self.attempt / "failure"
        try:
            function, items = load(self.share(rank))
            for number, item in items:
                if not failure.exists():
                    self.run_item(function, number, item)
        except (CausalBertError, OSError) as error:
            save(failure, error)
        except Exception:
            save(failure, RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))

    def check(self, expected: int) -> None:
        if (self.attempt / "failure").exists():
            raise load(self.attempt / "failure")
        if missing := expected - self.finished():
            # Not one of our own errors, which would discard the work that is done.
            raise ChildProcessError(
                f"Workers stopped with {missing} of {expected} items to do, perhaps for lack of memory or time. "
                f"Their logs are in {self.attempt}. Repeat the command to resume."
            )


def save(path: Path, value: Any) -> None:
    with staged_file(path) as staging:
        staging.write_bytes(pickle.dumps(value))


def load(path: Path) -> Any:
    """Only for scratch files, which never outlive the job that wrote them and are never shared."""
    return pickle.loads(path.read_bytes())


@contextmanager
def _watching(title: str, step: Step, total: int) -> Iterator[None]:
    stop = Event()
    with progress_bar(title, total) as show:

        def watch() -> None:
            while not stop.wait(1 + total / 10_000):
                show(step.finished(), "")

        watcher = Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
