"""What a study will do, what of it is done, and how long the rest may take."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from rich.text import Text

from causalbert.core.progress import printable
from causalbert.launch.study.cost import Speed, Work
from causalbert.launch.study.launcher import Launcher
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.stage import Stage
from causalbert.launch.study.standing import Standing
from causalbert.launch.study.study import Study


@dataclass(frozen=True)
class StudyPlan:
    study: Study
    launcher: Launcher
    standings: dict[Stage, Standing]
    speed: Speed | None
    """None where no training is left."""

    @classmethod
    def of(cls, study: Study, launcher: Launcher) -> Self:
        standings: dict[Stage, Standing] = {}
        for stage in study.stages:
            launcher.require_support(stage)
            with at(stage.title):
                standings[stage] = Standing.of(stage, [standings[need] for need in stage.needs])
        trains = any(stage.trains and standing.done < 1 for stage, standing in standings.items())
        speed = Speed.measure(launcher.processes, on_gpu=launcher.on_gpu) if trains else None
        return cls(study, launcher, standings, speed)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def __rich__(self) -> Text:
        return Text(printable(str(self)))

    def _lines(self) -> Iterator[str]:
        study, speed = self.study, self.speed
        yield f"The study {study.recipe.name}, in {study.workspace.root}:"
        left = {stage: stage.work * (1 - standing.done) for stage, standing in self.standings.items()}
        titles, summaries = (max(len(getattr(stage, part)) for stage in left) for part in ("title", "summary"))
        for stage, standing in self.standings.items():
            time = speed.time(left[stage]) if speed and left[stage].steps else ""
            yield f"  {stage.title:<{titles}}  {standing!s:<8}  {stage.summary:<{summaries}}  {time}".rstrip()
            if standing.outdated:
                yield f"      {next(iter(standing.outdated.values()))}"
        if any(standing.undecided for standing in self.standings.values()):
            yield "What is on disk will be kept if its inputs come out as before. The time counts it in full."
        if speed:
            yield (
                f"Training left: {speed.time(sum(left.values(), Work()))}, {self.launcher}.\n"
                "That is rough. It assumes usual sentence lengths, and scales from a matrix product that ran here at "
                f"{speed.operations_per_s / 1e9:,.0f} GFLOP/s."
            )
        if any(stage.phase == "corpora" and standing.done < 1 for stage, standing in self.standings.items()):
            yield "On top, each source is read once, in full: about 10 MB of text a second on a core, if it is local."
        for task in study.tasks:
            yield from (f"Task {task.name}: {note}" for note in task.splits.notes)
        yield from (f"Warning: {warning}" for warning in study.warnings)
