"""A recipe turned into stages, with all that it names opened and checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

from causalbert.core.errors import SettingsError
from causalbert.core.workspace import Workspace
from causalbert.launch.study.arms import Arms
from causalbert.launch.study.corpora import Corpora
from causalbert.launch.study.finetuning import FinetuneStage
from causalbert.launch.study.recipe import Recipe
from causalbert.launch.study.settings import Phase
from causalbert.launch.study.stage import Scope, Stage
from causalbert.launch.study.tasks import StudyTask

PHASES: tuple[Phase, ...] = get_args(Phase)


@dataclass(frozen=True, kw_only=True)
class Study:
    recipe: Recipe
    workspace: Workspace
    stages: list[Stage]
    """Each after those that it needs."""
    tasks: list[StudyTask]
    corpora: list[str]
    warnings: list[str]
    leaks: list[str]
    """Those of the warnings that the report cannot find for itself."""

    @classmethod
    def of(cls, recipe: Recipe, workspace: Workspace, scratch: Path, *, keep_corpora: bool = False) -> Self:
        """Nothing is written but to `scratch`, which must last as long as the study."""
        if not recipe.tasks:
            raise SettingsError("The recipe has no task to fine-tune on. Add --data FOLDER, with train and test files.")
        scope = Scope(recipe, workspace)
        tasks = [StudyTask.of(scope, name) for name in recipe.tasks]
        held_out = (example.candidate.text for task in tasks for example in task.scored)
        corpora = Corpora(scope, held_out, scratch, keep=keep_corpora)
        arms = Arms(scope, corpora)
        rows = []
        for task in tasks:
            length = min(model.longest_trained for row in task.rows for model in arms.models[row.arm])
            for row in task.rows:
                background = corpora.find(row.background, f"tasks.{task.name}") if row.background else None
                rows += [FinetuneStage.of(task, row, model, background, length) for model in arms.models[row.arm]]
        tested = {row.arm for task in tasks for row in task.rows}
        if untested := {arm for pair in recipe.contrasts or () for arm in pair} - tested:
            raise SettingsError(f"contrasts: No task has {min(untested)} among its `checkpoints`.")
        leaks = list(corpora.warnings())
        return cls(
            recipe=recipe,
            workspace=workspace,
            stages=sorted([*corpora.stages, *arms.stages, *rows], key=lambda stage: PHASES.index(stage.phase)),
            tasks=tasks,
            corpora=[one.name for one in corpora.used.values()],
            warnings=[*leaks, *arms.warnings()],
            leaks=leaks,
        )

    @property
    def folder(self) -> Path:
        return self.workspace.root / "studies" / self.recipe.name

    @property
    def finetuning(self) -> list[FinetuneStage]:
        return [stage for stage in self.stages if isinstance(stage, FinetuneStage)]
