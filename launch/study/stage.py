"""What the parts of a study have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from causalbert.core.artifacts import Identity
from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.workspace import Workspace
from causalbert.launch.study.cost import Work
from causalbert.launch.study.recipe import Recipe
from causalbert.launch.study.settings import Phase


@dataclass(kw_only=True, eq=False)
class Stage(ABC):
    """One call of a command."""

    phase: ClassVar[Phase]
    trains: ClassVar[bool] = False

    title: str
    summary: str
    needs: list[Stage]
    folders: list[Path]
    """Of the artifacts that it makes."""
    job: Callable[[], object]
    """It can be pickled, and replaces whatever is in its way."""
    work: Work = field(default_factory=Work)

    @cached_property
    def identities(self) -> dict[Path, Identity]:
        """Only once its needs have finished."""
        return dict(zip(self.folders, self._identities(), strict=True))

    @abstractmethod
    def _identities(self) -> Iterable[Identity]:
        """As the command itself works them out."""

    def share_done(self, folder: Path) -> float:
        """Of an artifact that exists."""
        return 1.0


@dataclass(frozen=True)
class Reference:
    """An artifact as the commands take it, and the stage that makes it, unless it exists outside the study."""

    name: str
    stage: Stage | None = None


def stages_of(references: Iterable[Reference | None]) -> list[Stage]:
    return list(dict.fromkeys(one.stage for one in references if one and one.stage))


@dataclass(frozen=True)
class Scope:
    recipe: Recipe
    workspace: Workspace

    def name(self, short: str) -> str:
        """Studies share a workspace with one another and with the user, and keep apart by this."""
        return f"{self.recipe.name}.{short}"

    def fixed(self, short: str) -> dict[str, Any]:
        """The study decides what may be replaced before it calls a command."""
        return {"name": self.name(short), "workspace": self.workspace.root, "overwrite": True}

    def require_outside(self, kind: str, reference: str, defined: Collection[str]) -> None:
        """A bare name that means nothing here is a slip, and is not looked up on the hub."""
        homes = ("tokenizer", "run") if kind == "tokenizer" else (kind,)
        present = [name for home in homes for name in self.workspace.names(home)]
        if "/" not in reference and reference not in present and not Path(reference).is_dir():
            hint = suggestion(reference, [*defined, *present]) or " A hub id needs its owner, as in USER/NAME."
            raise SettingsError(f"There is no {kind} {reference!r} in the recipe or the workspace.{hint}")


def require_no_cycle(section: str, name: str, waiting: tuple[str, ...]) -> None:
    if name in waiting:
        circle = " -> ".join((*waiting[waiting.index(name) :], name))
        raise SettingsError(f"{section}: These need one another, so none can be made first: {circle}.")
