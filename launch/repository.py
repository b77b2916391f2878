"""A repository on the hub, in which a push replaces the push before it and nothing else."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.hf_api import RepoFile

from causalbert.core import hub
from causalbert.core.artifacts import sha256_of
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import CARD_FILE
from causalbert.core.progress import say
from causalbert.launch.shared_files import is_part_of

_RECORD = "causalbert-push.json"


@dataclass(frozen=True)
class _Record:
    kind: str
    """Of the artifact that was pushed last."""
    files: dict[str, str]
    """The SHA-256 of each of its files."""
    names_annotators: bool = False
    """Whether any push so far did, since the history keeps them."""


class Repository:
    def __init__(self, hub_id: str, kind: str) -> None:
        if not get_token():
            raise ArtifactError(f"Pushing needs a login with a token that may write: {hub.LOG_IN}.")
        self.hub_id, self.kind, self.type = hub_id, kind, hub.repo_type(kind)
        self.api = HfApi()

    @property
    def url(self) -> str:
        return f"{self.api.endpoint}/{'datasets/' * (self.type == 'dataset')}{self.hub_id}"

    def publish(self, files: Mapping[str, Path], message: str, *, public: bool, overwrite: bool, named: bool) -> str:
        """Makes one commit, so that nobody sees half of an artifact, and returns its hash.

        `named` says that the files name annotators.
        """
        denied = (
            f"Your token may not write to {self.hub_id}. Check the owner's name, or for another token {hub.LOG_IN}."
        )
        with hub.explained(self.hub_id, if_denied=denied):
            self.api.create_repo(self.hub_id, repo_type=self.type, private=not public, exist_ok=True)
            before = self.api.repo_info(self.hub_id, repo_type=self.type)
            ours, others, last = self._files_by_origin(before.sha, overwrite=overwrite)
            if public and before.private and last.names_annotators:
                raise ArtifactError(
                    f"An earlier commit in {self.hub_id} names the annotators, and would become public too. "
                    "Choose another --repo."
                )
            files = self._fitted_around(others, files, overwrite=overwrite)
            checksums = {name: sha256_of(path) for name, path in sorted(files.items())}
            record = _Record(self.kind, checksums, named or last.names_annotators)
            operations: list[CommitOperationAdd | CommitOperationDelete] = [
                *(CommitOperationDelete(name) for name in sorted(ours - files.keys())),
                *(CommitOperationAdd(name, path) for name, path in files.items()),
                CommitOperationAdd(_RECORD, json.dumps(asdict(record), indent=2).encode()),
            ]
            # A repository is hidden before the new files arrive, and shown only after the old ones have gone.
            if not public and not before.private:
                self.api.update_repo_settings(self.hub_id, repo_type=self.type, private=True)
                say(f"{self.hub_id} was public, and is now private. To show it again, push with --public.")
            commit = self.api.create_commit(
                self.hub_id, operations, commit_message=message, repo_type=self.type, parent_commit=before.sha
            )
            if public and before.private:
                self.api.update_repo_settings(self.hub_id, repo_type=self.type, private=False)
                say(f"{self.hub_id} was private, and is now public, with its earlier commits.")
        return commit.oid

    def _files_by_origin(self, commit: str | None, *, overwrite: bool) -> tuple[set[str], set[str], _Record]:
        """The files that are still as the last push left them, all the others, and that push's record."""
        entries = self.api.list_repo_tree(self.hub_id, repo_type=self.type, revision=commit)
        present = {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}

        def fetched(name: str) -> Path:
            return Path(self.api.hf_hub_download(self.hub_id, name, repo_type=self.type, revision=commit))

        last = self._read_record(fetched(_RECORD)) if _RECORD in present else _Record(self.kind, {})
        if last.kind != self.kind and not overwrite:
            raise ArtifactError(
                f"{self.hub_id} holds a {last.kind}, which this {self.kind} would replace. Models and classifiers "
                "come with their tokenizers. Choose another --repo, or replace it with --overwrite."
            )
        ours = {
            name
            for name, file in present.items()
            if name in last.files and last.files[name] == (file.lfs.sha256 if file.lfs else sha256_of(fetched(name)))
        }
        return ours, present.keys() - ours, last

    def _read_record(self, path: Path) -> _Record:
        try:
            record = json.loads(path.read_bytes())
            return _Record(record["kind"], dict(record["files"]), record.get("names_annotators", False))
        except ValueError, KeyError, TypeError:
            raise ArtifactError(
                f"{_RECORD} in {self.hub_id} is damaged. Delete it there, and add --overwrite."
            ) from None

    def _fitted_around(self, others: set[str], files: Mapping[str, Path], *, overwrite: bool) -> Mapping[str, Path]:
        """The files to upload, given those that someone put into the repository in another way."""
        if misleading := sorted(name for name in others - files.keys() if is_part_of(self.kind, name)):
            raise ArtifactError(
                f"{self.hub_id} holds {', '.join(misleading)}, which causalbert did not push, and which would be read "
                f"as part of the {self.kind}. Delete that there, or choose another --repo."
            )
        if overwrite:
            return files
        if in_the_way := sorted(others & files.keys() - {CARD_FILE}):
            raise ArtifactError(
                f"{self.hub_id} holds {', '.join(in_the_way)}, which causalbert did not push, or which changed since. "
                "Choose another --repo, or replace that with --overwrite."
            )
        if CARD_FILE in others:
            say(f"The repository's {CARD_FILE} was written or edited there, so it stays. --overwrite replaces it.")
        return {name: path for name, path in files.items() if name not in others}
