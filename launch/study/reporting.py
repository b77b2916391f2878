"""Gathers a finished study's classifiers into its report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Group
from rich.text import Text

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.errors import ArtifactError
from causalbert.core.progress import console, printable
from causalbert.finetune.outcome import Outcome
from causalbert.finetune.report.command import reproducing_command
from causalbert.finetune.report.report import Report
from causalbert.launch.study.settings import StudySettings
from causalbert.launch.study.standing import is_taken
from causalbert.launch.study.study import Study
from causalbert.launch.study.tasks import StudyTask

_DECIDE_THE_RESULT = {"recipe", "data", "source", "changes", "name", "seed"}


@dataclass(frozen=True)
class StudyReport:
    report: Report
    folder: Path

    def __rich__(self) -> Group:
        return Group(self.report, Text(printable(f"\nThe whole report: {self.folder / 'report.html'}")))


def report_folder(study: Study) -> Path:
    """Refuses one that holds another's report."""
    folder = study.workspace.folder("report", study.recipe.name)
    if is_taken(folder) and "study" not in Artifact.read(folder).settings:
        raise ArtifactError(f"This study did not make {folder}. Move it away, or give the study another --name.")
    return folder


def write_report(study: Study, settings: StudySettings) -> StudyReport:
    name, workspace = study.recipe.name, study.workspace
    report_folder(study)
    with _silence():
        outcomes = [_outcome(study, task) for task in study.tasks]
    report = Report.of(
        name,
        outcomes,
        commands=[_command(settings)],
        corpora=[workspace.open("corpus", one) for one in study.corpora],
        contrasts=study.recipe.contrasts,
        examples=all(task.settings.examples for task in study.tasks),
        caveats=study.leaks,
    )
    classifiers = [one for task in outcomes for arm in task.arms for run in arm.runs for one in run.classifiers]
    inputs = {one.name: one.as_input() for one in classifiers}
    identity = Identity("report", {"study": name, "contrasts": study.recipe.contrasts}, inputs)
    return StudyReport(report, report.save(workspace, identity))


def _outcome(study: Study, task: StudyTask) -> Outcome:
    """An arm's repeats become one row."""
    arms, sample = [], False
    for row in task.rows:
        repeats = [stage.outcome() for stage in study.finetuning if stage.task is task and stage.row == row]
        runs = [run for repeat in repeats for run in repeat.arms[0].runs]
        arms.append(replace(repeats[0].arms[0], checkpoint=row.arm, runs=runs))
        sample |= any(repeat.sample for repeat in repeats)
    return replace(repeats[0], data=task.name, arms=arms, sample=sample)


def _command(settings: StudySettings) -> str:
    """A shipped recipe is found by its file's name alone."""
    recipe = Path(settings.recipe)
    values = settings.model_dump(include=_DECIDE_THE_RESULT) | ({"recipe": recipe.name} if recipe.is_absolute() else {})
    return reproducing_command("study", StudySettings.model_validate(values))


@contextmanager
def _silence() -> Iterator[None]:
    """Reading a classifier back repeats all that was said while it was trained."""
    was_quiet, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = was_quiet
