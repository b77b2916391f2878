"""Tells the files that we wrote into an artifact's folder from those that a user added, which outlive the artifact."""

import json
import os
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from causalbert.core.file_names import CARD_FILE, MANIFEST, METRICS_FILE, MOMENTS_FILE, PROGRESS_FILE
from causalbert.core.progress import say

_KEPT = "kept"
# A run goes on writing after its manifest. Its model and its checkpoints have manifests of their own.
_MODELS_IN_A_RUN = ("model", "checkpoints/step-[0-9]*")
_IN_A_MODEL = (CARD_FILE, MOMENTS_FILE, PROGRESS_FILE)
_IN_A_RUN = (METRICS_FILE, "logs/*events.out.tfevents.*", ".model.*", "checkpoints/.step-*")


def files_in(folder: Path) -> list[str]:
    """Below `folder`. A link counts as a file, and is not followed."""
    return sorted(path.relative_to(folder).as_posix() for path in _walk(folder))


def keep_additions(old: Path, new: Path) -> None:
    """Copies what a user added to the artifact in `old`. What is in the way in `new` goes into `kept/`."""
    if not (manifest := _manifest_in(old)):
        return
    ours = {MANIFEST, *manifest.get("files", ())}
    for model in (path for pattern in _MODELS_IN_A_RUN for path in old.glob(pattern)):
        if listed := _manifest_in(model).get("files"):
            ours |= {(model / name).relative_to(old).as_posix() for name in (MANIFEST, *listed, *_IN_A_MODEL)}
    written_later = _IN_A_RUN if manifest.get("kind") == "run" else ()
    for name in files_in(old):
        if name in ours or any(fnmatchcase(name, pattern) for pattern in written_later):
            continue
        # Without a list, any file may be ours, and must not be read as part of the new artifact.
        target = Path(name) if "files" in manifest else Path(_KEPT, name)
        # A folder called `model` would make a new run look finished.
        while target.parts[0] in ("model", "checkpoints") or os.path.lexists(new / target):
            target = _KEPT / target
        (new / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, new / target, follow_symlinks=False)
        if target != Path(name):
            say(f"Your {name} is now {old / target}.")


def _manifest_in(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        yield from _walk(path) if path.is_dir() and not path.is_symlink() else [path]
