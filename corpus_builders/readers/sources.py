"""Turns `--source` into an ordered list of parts that can be read one by one."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from causalbert.core.artifacts import MANIFEST, Input, fingerprint_of
from causalbert.core.errors import InputError
from causalbert.core.progress import say
from causalbert.corpus_builders.readers import hub_datasets
from causalbert.corpus_builders.readers.formats import FORMATS, format_of
from causalbert.corpus_builders.readers.records import Damage, Entry, Reading, UnreadableError
from causalbert.corpus_builders.settings import BuildSettings

_NOT_DATA = re.compile(rf"(?i:readme|licen[cs]e)(\.\w+)?|_SUCCESS|{MANIFEST}|dataset_infos?\.json|.*\.(md5|sha\d+|crc)")


class Part(Protocol):
    """A file, or a shard of a hub data set."""

    @property
    def name(self) -> str:
        """Stored in corpora and manifests, so never a full path."""

    @property
    def location(self) -> str:
        """For messages."""

    @property
    def size(self) -> int: ...

    @property
    def version(self) -> str:
        """Changes when the content does."""

    def read(self, reading: Reading) -> Iterator[tuple[str, Entry]]:
        """Its entries, each with the name of the format."""


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    size: int
    version: str

    @property
    def location(self) -> str:
        return str(self.path)

    def read(self, reading: Reading) -> Iterator[tuple[str, Entry]]:
        try:
            if not (name := format_of(self.path, reading)):
                raise UnreadableError("line 1", "this XML is no MediaWiki dump. Convert it to JSON Lines.")
            for entry in FORMATS[name].read(self.path, reading):
                yield name, entry
        except UnreadableError as error:
            yield "unreadable", Damage(*error.args)


@dataclass(frozen=True)
class Sources:
    name: str
    parts: list[Part]
    paths: tuple[Path, ...]

    @classmethod
    def find(cls, settings: BuildSettings) -> Self:
        paths: dict[Path, Path] = {}  # by target, so that a file that is named twice is read once
        shards: list[Part] = []
        for reference in settings.source:
            if found := _files(reference, settings.workspace.resolve()):
                paths |= {path.resolve(): Path(os.path.normpath(path.absolute())) for path in found}
            elif hub_datasets.could_be_id(reference):
                shards += hub_datasets.shards(reference, settings.dataset_config, settings.dataset_split)
            else:
                exists = Path(reference).expanduser().is_dir()
                raise InputError(
                    f"--source {reference}: {'the folder has no data' if exists else 'there is no such file'}."
                )
        root = os.path.commonpath([path.parent for path in paths.values()]) if paths else ""
        files = [
            File(path, path.relative_to(root).as_posix(), (status := path.stat()).st_size, str(status.st_mtime_ns))
            for path in paths.values()
        ]
        parts = [*files, *shards]
        name = parts[0].name + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
        return cls(name, parts, tuple(paths))

    def as_input(self) -> Input:
        return Input(
            self.name, fingerprint_of([(part.name, part.size, part.version) for part in self.parts]), self.paths
        )


def _files(reference: str, workspace: Path) -> list[Path]:
    path = Path(reference).expanduser()
    if not reference or (path.exists() and not path.is_dir() and not path.is_file()):
        raise InputError(f"--source {reference!r} is no file or folder. A pipe cannot be read twice, so save it first.")
    matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return [file for match in matches for file in (_walk(match, workspace) if match.is_dir() else [match])]


def _walk(folder: Path, workspace: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.resolve() == workspace:
            continue
        if _NOT_DATA.fullmatch(path.name):
            say(f"Leaving out {path}.")
        elif path.is_dir():
            yield from _walk(path, workspace)
        else:
            yield path
