"""How much of a stage is on disk, and whether what is in its way may be replaced."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from causalbert.core.artifacts import Artifact, write_json
from causalbert.core.errors import ArtifactError
from causalbert.launch.study.stage import Stage

_MOST_LISTED = 8


def is_taken(folder: Path) -> bool:
    return folder.exists() and any(folder.iterdir())


@dataclass(frozen=True)
class Standing:
    stage: Stage
    done: float = 0
    """The share that is on disk, as the recipe wants it."""
    outdated: dict[Path, str] = field(default_factory=dict)
    """The artifacts in its way, each with the reason."""
    changes: bool = False
    """Whether it, or something that it needs, is outdated."""
    undecided: bool = False
    """It is on disk, and will be kept if what it needs comes out as before."""

    @classmethod
    def of(cls, stage: Stage, needs: Iterable[Standing] = ()) -> Self:
        """`needs` are the standings of those that it needs. Those left out have finished."""
        existing = [Artifact.read(folder) for folder in stage.folders if is_taken(folder)]
        pending = [need for need in needs if need.done < 1]
        if pending:
            made_from = {one["name"] for artifact in existing for one in artifact.inputs.values()}
            new = [
                need for need in pending if need.changes or (existing and need.stage.folders[0].name not in made_from)
            ]
            outdated = {artifact.path: f"it needs the new {new[0].stage.title}" for artifact in existing if new}
            return cls(stage, outdated=outdated, changes=bool(new), undecided=bool(existing) and not new)
        outdated, done = {}, 0.0
        for artifact in existing:
            if artifact.fingerprint == (wanted := stage.identities[artifact.path]).fingerprint:
                done += stage.share_done(artifact.path)
            else:
                outdated[artifact.path] = "; ".join(artifact.differences(wanted))
        return cls(stage, done / len(stage.folders), outdated, changes=bool(outdated))

    def __str__(self) -> str:
        if self.outdated:
            return "changed"
        if self.undecided:
            return "on disk"
        return "done" if self.done == 1 else f"{min(self.done, 0.99):.0%} done" if self.done else "to do"


@dataclass(frozen=True)
class Ledger:
    """The artifacts that a study has made or begun. One of the same name with another fingerprint is not its own."""

    folder: Path

    def claim(self, stage: Stage) -> None:
        """Before the work, so that a kill leaves nothing unclaimed. What is merely reused stays its maker's."""
        claims = self._claims()
        for folder, identity in stage.identities.items():
            if not is_taken(folder) or Artifact.read(folder).fingerprint != identity.fingerprint:
                claims.add(_claim(folder, identity.fingerprint))
        write_json(self._file, sorted(claims))

    def require_leave(self, standings: Iterable[Standing], *, overwrite: bool) -> None:
        """Corpora and tokenizers are soon made again, from the cache. Training is not."""
        claims, foreign, costly = self._claims(), {}, {}
        for standing in standings:
            for folder, reason in standing.outdated.items():
                if _claim(folder, Artifact.read(folder).fingerprint) not in claims:
                    foreign[folder] = reason
                elif standing.stage.trains and standing.stage.share_done(folder):
                    costly[folder] = reason
        if foreign:
            raise ArtifactError(
                f"This study did not make these, and will not replace them:\n{_listed(foreign)}"
                "Move them away, or give the study another --name."
            )
        if costly and not overwrite:
            raise ArtifactError(
                f"This training would be lost:\n{_listed(costly)}"
                "To replace it, add --overwrite. To keep it, give the changed study another --name.\n"
                "If a source has changed and the corpora need not, add --keep-corpora."
            )

    @property
    def _file(self) -> Path:
        return self.folder / "made.json"

    def _claims(self) -> set[str]:
        try:
            return set(json.loads(self._file.read_bytes())) if self._file.exists() else set()
        except (ValueError, TypeError) as error:
            raise ArtifactError(f"{self._file} is damaged ({error}). Without it, the study replaces nothing.") from None


def _claim(folder: Path, fingerprint: str) -> str:
    return f"{folder.parent.name}/{folder.name} {fingerprint}"


def _listed(reasons: Mapping[Path, str]) -> str:
    lines = [f"  {folder}: {reason}\n" for folder, reason in reasons.items()]
    more = len(lines) - _MOST_LISTED
    return "".join(lines[:_MOST_LISTED]) + f"  and {more} more\n" * (more > 0)
