"""Keeps this machine's paths, which name people and projects, out of what is shared."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from causalbert.core.errors import ArtifactError

_LABEL_COLUMNS = ("id", "source", "url")
_ABSOLUTE = r"(?:~\w*|file:|[A-Za-z]:(?!//))?[/\\]"
# A name with an extension or a line number. What ends in a bare number is a shard of a hub data set, and is its credit.
_FILE_IN_FOLDER = r".*[/\\](?!\d+:)[^/\\]*(?:\.[A-Za-z]\w*|:\d+)(?:[:# ][^/\\]*)?$"
_WEB_ADDRESS = r"(?:https?|ftp|hf)://"
_PATH_IN_TEXT = re.compile(rf"(?:^|[\s=\"']){_ABSOLUTE}[\w.-]+[/\\]")
_NOTE_OF_ORIGIN = ("name_or_path", "_file")


def without_paths(file: Path) -> Any:
    """A JSON file's settings, less transformers' notes of where they were loaded from. Any other path is refused."""

    def checked(entries: dict[str, Any]) -> dict[str, Any]:
        paths = [key for key, value in entries.items() if isinstance(value, str) and _PATH_IN_TEXT.search(value)]
        for key in paths:
            if not key.endswith(_NOTE_OF_ORIGIN):
                raise ArtifactError(
                    f"In {file.name}, {key} is {entries[key]!r}. A path of this machine is never pushed, "
                    "and would not work elsewhere. Make the artifact without it."
                )
        return {key: value for key, value in entries.items() if key not in paths}

    try:
        return json.loads(file.read_bytes(), object_hook=checked)
    except ValueError as error:
        raise ArtifactError(f"{file} is damaged: {error}") from None


class FolderAliases:
    """Turns /home/me/a.txt:7 into folder-1/a.txt:7, so that labels that differed still differ.

    A corpus's labels are copied from its source's records, and the tools that write those often note a path.
    """

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        # Some tools drop a path's first slash.
        below_root = "|".join(f"{re.escape(folder.name)}/" for folder in Path("/").iterdir())
        self._path = re.compile(rf"(?!{_WEB_ADDRESS})(?:{_ABSOLUTE}|{below_root}|{_FILE_IN_FOLDER})")

    def in_label(self, label: str) -> str:
        if not self._path.match(label):
            return label
        cut = max(label.rfind("/"), label.rfind("\\"))
        return f"folder-{self.numbers.setdefault(label[:cut], len(self.numbers) + 1)}/{label[cut + 1 :]}"

    def in_shard(self, shard: Path, scratch: Path) -> Path:
        """The shard itself if its labels name no folder, or else a copy in `scratch`."""
        original = pq.ParquetFile(shard)
        names = [name for name in _LABEL_COLUMNS if name in original.schema_arrow.names]
        labels = (label for column in original.read(names).columns for label in column.unique().to_pylist())
        if not any(label and self._path.match(label) for label in labels):
            return shard
        with pq.ParquetWriter(scratch / shard.name, original.schema_arrow, compression="zstd") as copy:
            for number in range(original.num_row_groups):
                rows = original.read_row_group(number)
                for name in names:
                    aliased = pa.array([one and self.in_label(one) for one in rows[name].to_pylist()], pa.string())
                    rows = rows.set_column(rows.schema.get_field_index(name), name, aliased)
                copy.write_table(rows)
        return scratch / shard.name
