"""A report: what it says, in what order, and the files that it is written to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rich.console import Group

from causalbert.core.artifacts import Artifact, Identity, write_json
from causalbert.core.errors import SettingsError
from causalbert.core.staging import staged_folder
from causalbert.core.workspace import Workspace
from causalbert.finetune.outcome import Outcome
from causalbert.finetune.report import curves, score_tables, setup_tables
from causalbert.finetune.report.answer import differences_of, opening
from causalbert.finetune.report.blocks import Block, Commands, section
from causalbert.finetune.report.examples import disagreements
from causalbert.finetune.report.files import write_formats
from causalbert.finetune.report.findings import Findings
from causalbert.finetune.report.results import results
from causalbert.finetune.report.to_terminal import to_terminal


@dataclass(frozen=True, kw_only=True)
class Report:
    name: str
    tasks: list[Findings]
    commands: Sequence[str]
    corpora: Sequence[Artifact]
    examples: bool
    caveats: Sequence[str]
    """Warnings that the outcomes cannot show."""

    @classmethod
    def of(
        cls,
        name: str,
        outcomes: Sequence[Outcome],
        *,
        commands: Sequence[str] = (),
        corpora: Sequence[Artifact] = (),
        contrasts: Sequence[tuple[str, str]] | None = None,
        examples: bool = True,
        caveats: Sequence[str] = (),
    ) -> Self:
        """`contrasts` are the pairs of checkpoints to test, as first less second. `examples` quotes candidates."""
        labels = list(dict.fromkeys(arm.checkpoint for outcome in outcomes for arm in outcome.arms))
        for first, second in contrasts or ():
            if first == second or not {first, second} <= set(labels):
                raise SettingsError(f"Cannot compare {first} with {second}. Name two of: {', '.join(labels)}.")
        tasks = [Findings.of(outcome, contrasts) for outcome in outcomes]
        return cls(name=name, tasks=tasks, commands=commands, corpora=corpora, examples=examples, caveats=caveats)

    @property
    def results(self) -> dict[str, Any]:
        """What `results.json` holds."""
        return results(self.name, self.tasks, self.corpora, self.caveats)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / "results.json", self.results)
        write_formats(self.name, self._in_full(), folder)

    def save(self, workspace: Workspace, identity: Identity) -> Path:
        """It takes seconds, so it is written anew each time. The caller has checked that the folder is its own."""
        folder = workspace.folder("report", self.name)
        classifiers = sum(len(run.classifiers) for task in self.tasks for arm in task.outcome.arms for run in arm.runs)
        with workspace.lock(folder, wait=True), staged_folder(folder) as staging:
            self.write(staging)
            Artifact.write(staging, self.name, identity, {"classifiers": classifiers}, sample=workspace.is_sample)
        return folder

    def __rich__(self) -> Group:
        """The answer comes last, where a terminal leaves the eye."""
        blocks: list[Block] = []
        for task in self.tasks:
            blocks += [score_tables.about(task), score_tables.scores(task.rows), *self._differences(task)]
        return to_terminal([*blocks, *opening(self.tasks, self.caveats)])

    def _in_full(self) -> list[Block]:
        blocks: list[Block] = [*opening(self.tasks, self.caveats)]
        for task in self.tasks:
            parts = [
                score_tables.about(task),
                *score_tables.scores_beside_the_paper(task),
                *section("Differences", 3, self._differences(task)),
                *section("Curves", 3, curves.of_task(task)),
                *section("Fine-tuning", 3, setup_tables.finetuning(task)),
                *section("Annotators", 3, setup_tables.annotators(task)),
                *section("Where arms disagree", 3, disagreements(task) if self.examples else []),
            ]
            blocks += section(f"Results on {task.outcome.data}", 2, parts)
        return [
            *blocks,
            *section("Pre-training", 2, [*setup_tables.pretraining(self.tasks), *curves.of_pretraining(self.tasks)]),
            *section("Corpora", 2, setup_tables.corpora(self.corpora)),
            *section("To reproduce it", 2, [Commands(self.commands)] if self.commands else []),
        ]

    def _differences(self, task: Findings) -> list[Block]:
        return score_tables.differences(task, len(differences_of(self.tasks)))
