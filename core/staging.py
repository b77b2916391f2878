"""Stage, then rename: a killed job or a full disk leaves the last good output untouched."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from causalbert.core.contents import keep_additions
from causalbert.core.errors import CausalBertError, SettingsError
from causalbert.core.progress import say


@contextmanager
def staged_folder(target: Path, *, resumable: bool = False) -> Iterator[Path]:
    """Yields a folder that replaces `target` once the block has run. Only one process may stage a target at a time.

    A `resumable` folder keeps what an interrupted attempt wrote, unless that attempt ended in a user's mistake.
    Files that a user added to `target` stay. Where `target` is a link to another artifact, only the link is replaced.
    """
    if target.is_symlink() and not (target.exists() and any(target.iterdir())):
        target = target.resolve()  # Someone has made room for it on another disk.
    staging = _beside(target, "partial")
    if not resumable:
        shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True, exist_ok=True)
    try:
        yield staging
        if target.is_symlink():
            say(f"{target} is no longer a link. What it led to is still in {target.resolve()}.")
        else:
            keep_additions(target, staging)
        for path in (*staging.rglob("*"), staging):
            _flush(path)
    except BaseException as error:
        if not resumable or isinstance(error, CausalBertError):
            shutil.rmtree(staging, ignore_errors=True)
        raise
    with _set_aside(target):
        staging.rename(target)
        _flush(target.parent)


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """Yields a path whose content replaces `target` once the block has run."""
    if target.exists() and not target.is_file():
        raise SettingsError(f"{target} is a folder, a device or a pipe. Give the name of an ordinary file.")
    target = target.resolve()  # A link stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = _beside(target, f"{os.getpid()}.partial")
    try:
        yield staging
        _flush(staging)
        staging.replace(target)
    finally:
        staging.unlink(missing_ok=True)


def require_not_an_input(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise SettingsError(
            f"--output {output} is the input. No command overwrites its own input: choose another file."
        )


def remove_folder(folder: Path) -> None:
    """Removes a folder so that no half of it is ever seen under its name."""
    with _set_aside(folder):
        pass


@contextmanager
def _set_aside(folder: Path) -> Iterator[None]:
    old = _beside(folder, "old")
    _remove(old)
    if folder.exists():
        folder.rename(old)
    yield
    _remove(old)


def _remove(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def _flush(path: Path) -> None:
    """Without this, a power cut can keep the rename and lose the data."""
    if os.name == "posix" and not path.is_symlink():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
