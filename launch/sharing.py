"""`causalbert push`: works out which artifact is meant, and shares it on the Hugging Face hub."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import MANIFEST
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.launch.repository import Repository
from causalbert.launch.settings import PushSettings, SharedKind
from causalbert.launch.shared_files import files_to_share, names_annotators

_KINDS = get_args(SharedKind)


def push(settings: PushSettings) -> str:
    """Uploads an artifact with its card in one commit, and returns that commit's hash."""
    artifact = _choose(settings)
    repository = Repository(settings.repo, artifact.kind)
    with TemporaryDirectory() as scratch:
        files = files_to_share(artifact, settings.repo, Path(scratch), public=settings.public)
        megabytes = sum(path.stat().st_size for path in files.values()) / 1e6
        say(f"Pushing the {artifact.kind} in {artifact.path}: {len(files):,} files, {megabytes:,.1f} MB.")
        message = f"Push the {artifact.kind} {artifact.name} ({artifact.fingerprint})"
        named = not settings.public and names_annotators(files)
        commit = repository.publish(files, message, public=settings.public, overwrite=settings.overwrite, named=named)
    say(
        f"{repository.url} is {'public' if settings.public else 'private'}. "
        f"Use it as {settings.repo}, or this very version as {settings.repo}@{commit}."
    )
    return commit


def _choose(settings: PushSettings) -> Artifact:
    workspace, name = Workspace(settings.workspace), settings.artifact
    kinds = [kind for kind in _KINDS if name in workspace.names(kind) and settings.kind in (None, kind)]
    folder = workspace.folder(_one_of(kinds, settings), name) if kinds else Path(name).expanduser()
    if not name or not folder.is_dir():
        listing = "".join(f"\n  {kind}: {', '.join(names)}" for kind in _KINDS if (names := workspace.names(kind)))
        raise ArtifactError(
            f"There is no {settings.kind or 'artifact'} {name!r} in {workspace.root}, and no such folder."
            + (f" The workspace has:{listing}" if listing else " See --workspace.")
        )
    if kinds and Path(name, MANIFEST).exists() and not folder.samefile(name):
        raise ArtifactError(f"{name} could be ./{name} or {folder}. Give one of these folders.")
    if Artifact.read(folder).kind == "run":
        folder = workspace.find("model", str(folder.absolute())).paths[0]
    artifact = Artifact.read(folder, settings.kind)
    if artifact.kind not in _KINDS:
        raise ArtifactError(f"{folder} is a {artifact.kind}. What can be pushed is a {', a '.join(_KINDS)}.")
    return artifact


def _one_of(kinds: list[str], settings: PushSettings) -> str:
    """A run is named after its corpus, and it is the model that people share. That guess is never made in public."""
    if len(kinds) == 1:
        return kinds[0]
    meanings = f"{settings.artifact} names a {' and a '.join(kinds)}."
    if settings.public or "model" not in kinds or "classifier" in kinds:
        raise ArtifactError(f"{meanings} Say which to push: --kind {'|'.join(kinds)}.")
    say(f"{meanings} Taking the model. For the {kinds[-1]}, add --kind {kinds[-1]}.")
    return "model"
