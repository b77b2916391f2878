"""A task's folder, in which each file's name gives its language pair and its part."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from causalbert.core.artifacts import Input, fingerprint_of
from causalbert.core.errors import InputError
from causalbert.core.tables import TABLE_SUFFIXES
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import DataSettings

PARTS = ("train", "dev", "test")

# Without the hyphen only English sources are recognized, or "test" would be a pair. Matches may overlap.
_PAIR = re.compile(r"(?<![a-z])(?=(?:([a-z]{2})-|(en))([a-z]{2})(?![a-z]))")


@dataclass(frozen=True)
class Data:
    folder: Path
    files: dict[str, dict[str, Path]]
    """By pair, and then by part."""
    parts: dict[str, dict[str, Part]]
    """Likewise."""

    @classmethod
    def read(cls, settings: DataSettings, labelled: Sequence[str], optional: Sequence[str] = ()) -> Self:
        """Every pair must have the `labelled` parts, each with both labels."""
        folder, found = settings.data, _files(settings.data, settings.pairs)
        files, parts = {}, {}
        for pair in sorted(set(settings.pairs) or found):
            if pair not in found:
                raise InputError(f"{folder} has no files for {pair}. It has: {', '.join(found)}.")
            if missing := [name for name in labelled if name not in found[pair]]:
                raise InputError(f"{folder} has no {missing[0]} file for {pair}, such as {pair}.{missing[0]}.tsv.")
            files[pair] = {name: found[pair][name] for name in (*labelled, *optional) if name in found[pair]}
            parts[pair] = {name: Part.read(path, pair) for name, path in files[pair].items()}
            for name in labelled:
                if len(set(parts[pair][name].labels)) < 2:
                    raise InputError(f"{files[pair][name]} has one label only. It needs both ERR and NOT.")
        return cls(folder, files, parts)

    @property
    def pairs(self) -> list[str]:
        return list(self.parts)

    def each(self, *names: str) -> list[Part]:
        return [parts[name] for parts in self.parts.values() for name in names if name in parts]

    def only(self, pairs: Iterable[str]) -> Self:
        return replace(self, parts={pair: self.parts[pair] for pair in pairs})

    def as_input(self) -> Input:
        fingerprints = [[name, part.fingerprint] for parts in self.parts.values() for name, part in parts.items()]
        paths = tuple(path for pair in self.parts for path in self.files[pair].values())
        return Input(self.folder.resolve().name, fingerprint_of(fingerprints), paths)

    def overlaps(self) -> list[str]:
        """What the user should know about dev text that training sees."""
        seen, notes = {text for part in self.each("train") for text in part.texts("source")}, []
        for dev in self.each("dev"):
            if shared := sum(text in seen for text in dev.texts("source")):
                notes.append(f"{shared:,} of the {len(dev):,} dev sources of {dev.pair} are also in a training file.")
        return notes


def pair_in_name(path: Path) -> str | None:
    """None too where the name can be read in two ways, as mt-en-de can."""
    pairs = {f"{match[1] or match[2]}-{match[3]}" for match in _PAIR.finditer(path.stem.lower())}
    return pairs.pop() if len(pairs) == 1 else None


def _files(folder: Path, pairs: Sequence[str]) -> dict[str, dict[str, Path]]:
    if not folder.is_dir():
        raise InputError(f"--data {folder} is not a folder. It should hold files such as en-de.train.tsv.")
    found: dict[str, dict[str, Path]] = {}
    for path in sorted(folder.iterdir()):
        names = [word for word in re.findall("[a-z]+", path.stem.lower()) if word in PARTS]
        if names and path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith("."):
            if not (pair := pair_in_name(path) or (pairs[0] if len(pairs) == 1 else None)):
                raise InputError(f"Which languages is {path} in? Start its name as in en-de., or add --pairs en-de.")
            if (other := found.setdefault(pair, {}).setdefault(names[0], path)) != path:
                raise InputError(f"{other} and {path.name} are both the {names[0]} part of {pair}. Keep one there.")
    if not found:
        raise InputError(f"{folder} has no {', '.join(TABLE_SUFFIXES)} file with train, dev or test in its name.")
    return found
