"""Stages meet only through artifacts: folders whose `manifest.json` says how they were made."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from causalbert.core import contents
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import MANIFEST
from causalbert.core.staging import staged_file

FORMAT_VERSION = 1

_SAMPLED_BYTES = 4096
_PACKAGES = ("causalbert", "torch", "transformers", "tokenizers", "accelerate", "datatrove", "pyarrow", "numpy")


def fingerprint_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def version_of(file: Path) -> str:
    """From a file's size, date and two ends. Archives and images often give all their files one date."""
    status = file.stat()
    with file.open("rb") as opened:
        start = opened.read(_SAMPLED_BYTES)
        opened.seek(max(0, status.st_size - _SAMPLED_BYTES))
        return fingerprint_of([status.st_size, status.st_mtime_ns, (start + opened.read(_SAMPLED_BYTES)).hex()])


@dataclass(frozen=True)
class Input:
    """Something that an artifact is made from."""

    name: str
    """For people. It is stored and may be shared, so it is never a full path."""
    fingerprint: str
    paths: tuple[Path, ...] = ()
    """Where it lies on this machine, so that nothing overwrites its own input."""
    sample: bool = False

    @classmethod
    def of_files(cls, name: str, files: Iterable[Path]) -> Self:
        """Files that are too large to hash whole."""
        paths = tuple(files)
        return cls(name, fingerprint_of([(path.name, version_of(path)) for path in paths]), paths)


@dataclass(frozen=True)
class Identity:
    """All that decides an artifact's content, and nothing else."""

    kind: str
    settings: Mapping[str, Any]
    inputs: Mapping[str, Input] = field(default_factory=dict)
    """By role, such as "tokenizer"."""

    @property
    def fingerprint(self) -> str:
        return fingerprint_of([self.kind, self.settings, {role: one.fingerprint for role, one in self.inputs.items()}])


@dataclass(frozen=True)
class Artifact:
    path: Path
    name: str
    kind: str
    fingerprint: str
    settings: dict[str, Any]
    inputs: dict[str, dict[str, str]]
    counts: dict[str, Any]
    """What was found while making it, drops by reason included."""
    versions: dict[str, str]
    sample: bool
    """Whether it comes from the bundled sample, which shows the mechanics only."""

    @classmethod
    def read(cls, folder: Path, kind: str | None = None) -> Self:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            version = manifest.pop("format_version")
            if version > FORMAT_VERSION:
                raise ArtifactError(
                    f"{folder} has format {version}, and this causalbert reads up to {FORMAT_VERSION}. Upgrade it."
                )
            manifest.pop("files", None)
            artifact = cls(folder, **manifest)
        except FileNotFoundError:
            raise ArtifactError(f"{folder} has no {MANIFEST}, so causalbert did not make it.") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ArtifactError(f"{folder / MANIFEST} is damaged or is not causalbert's: {error!r}") from None
        if kind and artifact.kind != kind:
            raise ArtifactError(f"{folder} is a {artifact.kind}, and a {kind} is needed here.")
        return artifact

    @classmethod
    def write(cls, folder: Path, name: str, identity: Identity, counts: Mapping[str, Any], *, sample: bool) -> Self:
        manifest = {
            "format_version": FORMAT_VERSION,
            "name": name,
            "kind": identity.kind,
            "fingerprint": identity.fingerprint,
            "sample": sample or any(one.sample for one in identity.inputs.values()),
            "settings": identity.settings,
            "inputs": {
                role: {"name": one.name, "fingerprint": one.fingerprint} for role, one in identity.inputs.items()
            },
            "counts": counts,
            "versions": dict(_installed_versions()),
            "files": contents.files_in(folder),
        }
        write_json(folder / MANIFEST, manifest)
        return cls.read(folder)

    def as_input(self) -> Input:
        return Input(self.name, self.fingerprint, (self.path,), self.sample)

    def differences(self, wanted: Identity) -> list[str]:
        """One line for each setting or input in which `wanted` differs from this artifact."""
        settings = json.loads(json.dumps(wanted.settings))
        lines = [
            f"{key}: was {self.settings.get(key)!r}, now {settings.get(key)!r}"
            for key in {**self.settings, **settings}
            if self.settings.get(key) != settings.get(key)
        ]
        before = {role: (one["name"], one["fingerprint"]) for role, one in self.inputs.items()}
        after = {role: (one.name, one.fingerprint) for role, one in wanted.inputs.items()}
        for role in before | after:
            was, now = before.get(role, ("none", "-")), after.get(role, ("none", "-"))
            if was[1] != now[1]:
                lines.append(f"{role}: was {was[0]} ({was[1]}), now {now[0]} ({now[1]})")
        return lines


def write_json(path: Path, value: Any) -> None:
    with staged_file(path) as staging:
        # A file's name may hold lone surrogates, which this turns into JSON's own escapes.
        text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
        staging.write_text(text, encoding="utf-8", errors="backslashreplace")


def _installed_versions() -> Iterator[tuple[str, str]]:
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            yield package, metadata.version(package)
