"""`metrics.jsonl`, in which each step stands at most once, and Accelerate's trackers."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from causalbert.core.errors import SettingsError
from causalbert.core.file_names import METRICS_FILE


def check_trackers(names: Sequence[str]) -> None:
    installed = {str(tracker) for tracker in get_available_trackers()} if names else set()
    for name in names:
        if name not in LOGGER_TYPE_TO_CLASS:
            raise SettingsError(f"There is no tracker {name!r}. Accelerate has: {', '.join(LOGGER_TYPE_TO_CLASS)}.")
        if name not in installed:
            raise SettingsError(f"The tracker {name} is not installed. Run: pip install {name}")


class MetricsLog:
    def __init__(self, folder: Path, keep_bytes: int, trackers: Sequence[str]) -> None:
        """Rows after `keep_bytes` were written after the checkpoint, and their steps are about to be taken again."""
        folder.mkdir(parents=True, exist_ok=True)
        self.file = (folder / METRICS_FILE).open("ab")
        self.file.truncate(min(keep_bytes, self.file.tell()))
        kinds = [LOGGER_TYPE_TO_CLASS[name] for name in trackers]
        self.trackers = [
            kind(folder.name, folder / "logs") if kind.requires_logging_directory else kind(folder.name)
            for kind in kinds
        ]
        for tracker in self.trackers:
            tracker.start()

    def write(self, row: Mapping[str, float]) -> None:
        # JSON has no NaN.
        line = json.dumps({name: value if math.isfinite(value) else None for name, value in row.items()})
        self.file.write(line.encode() + b"\n")
        self.file.flush()
        for tracker in self.trackers:
            tracker.log({name: value for name, value in row.items() if name != "step"}, step=row["step"])

    def sync(self) -> int:
        """Puts the rows on disk, and returns their size."""
        os.fsync(self.file.fileno())
        return os.fstat(self.file.fileno()).st_size

    def close(self) -> None:
        self.file.close()
        for tracker in self.trackers:
            tracker.finish()
