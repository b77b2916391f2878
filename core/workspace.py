"""The folder where artifacts live: finding them, and making each exactly once."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from causalbert.core import hub
from causalbert.core.artifacts import Artifact, Identity, Input, fingerprint_of
from causalbert.core.cards import Card, write_card
from causalbert.core.errors import ArtifactError, SettingsError
from causalbert.core.file_names import CARD_FILE, MANIFEST
from causalbert.core.progress import say
from causalbert.core.staging import staged_folder

Writer = Callable[[Path], Mapping[str, Any]]
"""Fills a folder, and returns the counts for its manifest."""

_SAMPLE_MARKER = ".sample"
_NAME = re.compile(r"\w[\w.+=@-]{0,199}")
_FOLDERS = {
    "corpus": "corpora",
    "tokenizer": "tokenizers",
    "run": "runs",
    "model": "runs",
    "classifier": "classifiers",
    "report": "reports",
}
_COMMANDS = {
    "corpus": "causalbert corpus build {} --kind wiki|web|causal|pairs --language CODE --source PATH",
    "tokenizer": "causalbert tokenizer train {} --corpus CORPUS",
    "model": "causalbert pretrain --name {} --corpus CORPUS",
    "classifier": "causalbert finetune {} --checkpoint CHECKPOINT --data DIR",
}


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def is_sample(self) -> bool:
        return (self.root / _SAMPLE_MARKER).exists()

    @property
    def sample(self) -> Workspace:
        """Where what is made from the bundled sample lives, apart from the user's own artifacts."""
        return Workspace(self.root / "sample")

    def marked_as_sample(self) -> Workspace:
        """All that is made here from now on says where it came from."""
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / _SAMPLE_MARKER).touch()
        return self

    def folder(self, kind: str, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise SettingsError(
                f"{name!r} cannot name a {kind}. "
                "Use up to 200 letters, digits and . _ + - = @, starting with a letter or digit."
            )
        return self.root / _FOLDERS[kind] / name

    def names(self, kind: str) -> list[str]:
        manifests = (self.root / _FOLDERS[kind]).glob(f"*/{MANIFEST}")
        return sorted(path.parent.name for path in manifests if _NAME.fullmatch(path.parent.name))

    def open(self, kind: str, reference: str) -> Artifact:
        """One of our artifacts, by its name here, its folder or its hub id."""
        folder, commit = self._locate(kind, reference)
        return _at_commit(Artifact.read(folder, kind), commit)

    def find(self, kind: str, reference: str) -> Input:
        """A "model" or "tokenizer", whether we made it or not. Its folder is `paths[0]`."""
        folder, commit = self._locate(kind, reference)
        if (folder / MANIFEST).exists():
            artifact = Artifact.read(folder)
            if artifact.kind != "run":
                return _at_commit(artifact, commit).as_input()
            if not (folder / "model").exists():
                raise ArtifactError(
                    f"The run {artifact.name} has not finished. Repeat its command to resume it, "
                    f"or give one of the folders in {folder / 'checkpoints'}."
                )
            return Artifact.read(folder / "model").as_input()
        if commit:
            return Input(reference.partition("@")[0], commit, (folder,))
        files = Input.of_files(folder.resolve().name, sorted(path for path in folder.iterdir() if path.is_file()))
        return Input(files.name, files.fingerprint, (folder,))

    def produce(
        self, name: str, identity: Identity, write: Writer, *, overwrite: bool = False, card: Card | None = None
    ) -> Artifact:
        """Makes an artifact, or reuses the one that the same settings and inputs have made."""
        folder = self.folder(identity.kind, name)
        with self.lock(folder, wait=True):
            if artifact := self.reusable(folder, identity, overwrite=overwrite):
                say(f"Reusing {folder}.")
                return artifact
            artifact = self._write(folder, identity, write, card=card)
            say(f"Wrote {folder}.")
            return artifact

    def cache_folder(self, identity: Identity) -> Path:
        return self.root / "cache" / f"{identity.kind}-{identity.fingerprint}"

    def cached(self, identity: Identity, write: Writer, *, resumable: bool = False) -> Artifact:
        """An intermediate result, named by its fingerprint. It can be deleted whenever no job is running."""
        folder = self.cache_folder(identity)
        if not folder.exists():
            with self.lock(folder, wait=True):
                # NFS remembers that a name was missing, and a listing shows what another node has made meanwhile.
                folder.parent.mkdir(exist_ok=True)
                if folder not in folder.parent.iterdir():
                    return self._write(folder, identity, write, resumable=resumable)
        return Artifact.read(folder)

    def reusable(self, folder: Path, identity: Identity, *, overwrite: bool) -> Artifact | None:
        """The artifact in `folder` if it has this identity, or None if the folder may be written."""
        if not folder.exists() or not any(folder.iterdir()):
            return None
        existing = Artifact.read(folder, identity.kind)
        if existing.fingerprint == identity.fingerprint:
            return existing
        for role, one in identity.inputs.items():
            if any(path.resolve().is_relative_to(folder.resolve()) for path in one.paths):
                raise ArtifactError(f"{folder} holds this command's own input ({role}). Choose another name.")
        if not overwrite:
            differences = "".join(f"  {line}\n" for line in existing.differences(identity))
            raise ArtifactError(
                f"{folder} was made in another way:\n{differences}Choose another name, or replace it with --overwrite."
            )
        return None

    @contextmanager
    def lock(self, folder: Path, *, wait: bool) -> Iterator[None]:
        """The sole right to write `folder`. The system takes it back from a job that dies."""
        locks = self.root / ".locks"
        locks.mkdir(parents=True, exist_ok=True)
        lock = FileLock(locks / f"{folder.parent.name}-{folder.name}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait:
                raise ArtifactError(f"Another job is writing {folder}. Wait for it, or choose another name.") from None
            say(f"Waiting for another process that is writing {folder}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _write(
        self, folder: Path, identity: Identity, write: Writer, *, resumable: bool = False, card: Card | None = None
    ) -> Artifact:
        with staged_folder(folder, resumable=resumable) as staging:
            counts = write(staging)
            if card:
                (staging / CARD_FILE).touch()  # The card is made from the manifest, which has to list it.
            artifact = Artifact.write(staging, folder.name, identity, counts, sample=self.is_sample)
            if card:
                write_card(artifact, card)
        return Artifact.read(folder)

    def _locate(self, kind: str, reference: str) -> tuple[Path, str | None]:
        """The folder that a reference means, and its commit if it came from the hub."""
        is_name = bool(_NAME.fullmatch(reference))
        # A checkpoint carries its tokenizer, so a run's name will do for one.
        homes = (kind, "run") if kind == "tokenizer" else (kind,)
        places = [self.folder(home, reference) for home in homes if is_name]
        for folder in (*places, Path(os.path.expanduser(reference))):  # noqa: PTH111  # Path's raises for ~nobody
            if reference and folder.is_dir():
                return folder, None
        message = f"There is no {kind} {reference!r} in {self.root}, and no such folder."
        if is_name and self.sample.folder(kind, reference).is_dir():
            message += f"\nThere is one made from the bundled sample. To use it, add --workspace {self.sample.root}."
        elif hub.could_be_hub_id(kind, reference):
            try:
                folder = hub.download(kind, reference)
                return folder, folder.name
            except ArtifactError as error:
                message += f" {error}"
        if names := self.names(kind):
            message += f"\nThe workspace has: {', '.join(names)}."
        if is_name and kind in _COMMANDS:
            message += f"\nTo make it: {_COMMANDS[kind].format(reference)}"
        raise ArtifactError(message)


def _at_commit(artifact: Artifact, commit: str | None) -> Artifact:
    """Anyone who can write to a repository can change its files and leave the manifest as it was."""
    return replace(artifact, fingerprint=fingerprint_of([artifact.fingerprint, commit])) if commit else artifact
