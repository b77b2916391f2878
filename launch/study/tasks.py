"""A study's tasks: their data, and the rows of their tables."""

from dataclasses import dataclass
from itertools import product
from typing import Self

from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.training.metrics_log import check_trackers
from causalbert.finetune.causality.methods import annotators_for
from causalbert.finetune.labels import Labelled, gold_labels
from causalbert.finetune.settings import CompareSettings
from causalbert.finetune.splits import Splits
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.recipe import Section
from causalbert.launch.study.stage import Scope


@dataclass(frozen=True)
class Row:
    arm: str
    method: str
    background: str | None

    def __str__(self) -> str:
        return f"{self.arm} {self.method}{'+bk' * bool(self.background)}"


@dataclass(frozen=True)
class StudyTask:
    name: str
    settings: CompareSettings
    splits: Splits
    rows: list[Row]

    @classmethod
    def of(cls, scope: Scope, name: str) -> Self:
        recipe = scope.recipe
        values = {"checkpoints": list(recipe.arms), **recipe.finetuning, **recipe.tasks[name], **scope.fixed(name)}
        further = values.pop("also", [])
        with at(f"tasks.{name}"):
            settings = CompareSettings.parse(values)
            without_background: Section = {"background": None, "background-for": []}
            groups = [settings, *(CompareSettings.parse(values, without_background, more) for more in further)]
            listed = (Row(arm, *row) for group in groups for arm, row in product(group.checkpoints, group.rows))
            rows = list(dict.fromkeys(listed))
            for row in rows:
                if row.arm not in recipe.arms:
                    raise SettingsError(f"There is no arm {row.arm!r}.{suggestion(row.arm, recipe.arms)}")
            if len(set(map(str, rows))) < len(rows):
                raise SettingsError("An arm and a method can have one background corpus in a task. Add a second task.")
            check_trackers(settings.tracker)
            task = cls(name, settings, Splits.read(settings.data, settings.columns), rows)
            for method in dict.fromkeys(row.method for row in rows):
                for fold in task.folds:
                    annotators_for(method, fold.train)
            gold_labels(task.scored, settings.score_field)
        return task

    @property
    def folds(self) -> list[Splits]:
        return self.splits.cross_validation(self.settings.folds)

    @property
    def scored(self) -> list[Labelled]:
        """All that a score may come from, which no corpus may hold."""
        parts = [*self.splits.scored.values(), self.splits.train if self.settings.folds else []]
        return [example for part in parts for example in part]
