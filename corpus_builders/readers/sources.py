"""Turns `--source` into an ordered list of parts that can be read one by one."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from causalbert.core.artifacts import Input, fingerprint_of, version_of
from causalbert.core.errors import InputError
from causalbert.core.file_names import MANIFEST
from causalbert.core.progress import say
from causalbert.corpus_builders.readers import hub_datasets
from causalbert.corpus_builders.readers.detection import format_of
from causalbert.corpus_builders.readers.formats import FORMATS
from causalbert.corpus_builders.readers.records import Damage, Entry, Reading, UnreadableError
from causalbert.corpus_builders.settings import BuildSettings

_NOT_DATA = re.compile(
    rf"(readme|licen[cs]e)(\.\w+)?|_SUCCESS|{MANIFEST}|dataset_infos?\.json|thumbs\.db|desktop\.ini|~\$.*"
    r"|.*\.(md5|sha\d+|crc|sh|py|ipynb|log|ya?ml|toml|css|js|png|jpe?g|gif|svg)",
    re.IGNORECASE,
)
_ARCHIVE = re.compile(r".*\.(zip|7z|rar|tgz|tar(\.\w+)?|[ct]sv\.(gz|bz2|xz|zstd?))", re.IGNORECASE)


class Part(Protocol):
    """A file, or a shard of a hub data set."""

    @property
    def name(self) -> str:
        """Stored in corpora and manifests, which get shared, so it names no folder of this machine."""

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
        folders = {folder: number for number, folder in enumerate(sorted({path.parent for path in paths.values()}), 1)}
        files = []
        for path in sorted(paths.values()):
            if _ARCHIVE.fullmatch(path.name):
                raise InputError(f"{path} cannot be read as it is. Unpack it first.")
            name = f"folder-{folders[path.parent]}/{path.name}" if len(folders) > 1 else path.name
            files.append(File(path, name, path.stat().st_size, version_of(path)))
        parts = [*files, *shards]
        name = parts[0].name + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
        return cls(name, parts, tuple(paths))

    def located(self, note: str) -> str:
        """A stored note that starts with a part's name, with the part's whole location in its place."""
        part = next(part for part in self.parts if note.startswith(f"{part.name}, "))
        return part.location + note.removeprefix(part.name)

    def as_input(self) -> Input:
        return Input(
            self.name, fingerprint_of([(part.name, part.size, part.version) for part in self.parts]), self.paths
        )


def _files(reference: str, workspace: Path) -> list[Path]:
    path = Path(reference).expanduser()
    if not reference or (path.exists() and not path.is_dir() and not path.is_file()):
        raise InputError(f"--source {reference!r} is no file or folder. A pipe cannot be read twice, so save it first.")
    if path.is_file():
        return [path]
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return list(_data_files(matches, workspace))


def _data_files(paths: Iterable[Path], workspace: Path) -> Iterator[Path]:
    for path in sorted(paths):
        if path.name.startswith(".") or path.resolve() == workspace or workspace / "cache" in path.resolve().parents:
            continue
        if path.is_dir():
            # A link such as `latest -> .` would lead round and round.
            if not (path.is_symlink() and path.resolve() in map(Path.resolve, path.absolute().parents)):
                yield from _data_files(path.iterdir(), workspace)
        elif _NOT_DATA.fullmatch(path.name):
            say(f"Leaving out {path}.")
        elif path.is_file():
            yield path
        else:
            raise InputError(f"{path} is a broken link, a pipe or a device. Move it out of the source.")
