"""What `accelerate launch` starts for a study: one stage's job, in each of the training processes."""

import os
import pickle
import signal
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import Thread

import psutil
from filelock import FileLock, Timeout

from causalbert.core.errors import CausalBertError, StoppedError
from causalbert.core.progress import is_first_process, say
from causalbert.core.staging import staged_file


def wait_for(lock: Path) -> None:
    try:
        FileLock(lock).acquire(blocking=False).lock.release()
    except Timeout:
        say("Waiting for this study's earlier training to stop.")
        FileLock(lock).acquire().lock.release()


def failure_of(job: Path) -> Exception | None:
    """The launcher passes on neither a message nor an exit code, so they travel by file."""
    file = job.with_suffix(".failure")
    return pickle.loads(file.read_bytes()) if file.exists() else None


def stop_file(job: Path) -> Path:
    """Once it exists, the job's processes save and stop."""
    return job.with_suffix(".stop")


def main(job: Path, lock: Path, study: int) -> None:
    with FileLock(lock) if is_first_process() else nullcontext():
        Thread(target=_stop_with, args=[study, stop_file(job)], daemon=True).start()
        try:
            pickle.loads(job.read_bytes())()
        except (CausalBertError, OSError) as error:
            if isinstance(error, StoppedError):  # Another process may have seen the stop first.
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with staged_file(job.with_suffix(".failure")) as staging:
                staging.write_bytes(pickle.dumps(error))
            # Only a stop is sure to reach every process. After a failure, the launcher has to end the others.
            sys.exit(0 if isinstance(error, StoppedError) else 1)


def _stop_with(study: int, stop: Path) -> None:
    """A study that is killed passes no signal on, and would leave its training going unseen."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(study)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE and not stop.exists():
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
