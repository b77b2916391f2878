"""`causalbert study`: checks a recipe, shows its plan, and does what is left of it."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import SAMPLE_NOTICE
from causalbert.core.errors import ArtifactError
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.launch.sample_run import SAMPLE
from causalbert.launch.study.corpora import CorpusStage
from causalbert.launch.study.launcher import Launcher
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.plan import StudyPlan
from causalbert.launch.study.recipe import Recipe
from causalbert.launch.study.recipe_file import RecipeFile
from causalbert.launch.study.reporting import StudyReport, report_folder, write_report
from causalbert.launch.study.settings import StudySettings
from causalbert.launch.study.spelling import listed
from causalbert.launch.study.stage import Stage
from causalbert.launch.study.standing import Ledger, Standing
from causalbert.launch.study.study import PHASES, Study


def run_study(settings: StudySettings) -> StudyReport | StudyPlan | None:
    """Returns the report, the plan for a dry run, or None where it was asked to stop before the report."""
    file = RecipeFile.open(settings)
    if settings.write:
        file.write(settings.write)
        say(f"Wrote {settings.write}.")
        return None
    recipe, workspace, launcher = file.recipe, Workspace(settings.workspace), Launcher.of(settings)
    workspace.folder("report", recipe.name)  # Refuses a name that would lead out of the workspace.
    if uses_sample := _uses_sample(recipe):
        # A level down, because a trial run on the sample has corpora of its own.
        workspace = Workspace(workspace.sample.root / recipe.name)
        say(SAMPLE_NOTICE)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        study = Study.of(recipe, workspace, scratch, keep_corpora=settings.keep_corpora)
        report_folder(study)
        if settings.dry_run:
            return _rehearsed(StudyPlan.of(study, launcher), settings)
        if uses_sample:
            workspace.marked_as_sample()
        stack.enter_context(workspace.lock(study.folder, wait=False))
        plan = StudyPlan.of(study, launcher)
        say(str(plan))
        _carry_out(plan, settings)
        if settings.until:
            say(f"\nThat is all up to --until {settings.until}. To go on, repeat the command without it.")
            return None
        return write_report(study, settings)


def _rehearsed(plan: StudyPlan, settings: StudySettings) -> StudyPlan:
    try:
        Ledger(plan.study.folder).require_leave(plan.standings.values(), overwrite=settings.overwrite)
    except ArtifactError as refusal:
        plan.study.warnings.append(str(refusal))
    return plan


def _carry_out(plan: StudyPlan, settings: StudySettings) -> None:
    study, ledger = plan.study, Ledger(plan.study.folder)
    ledger.require_leave(plan.standings.values(), overwrite=settings.overwrite)
    for phase in PHASES[: PHASES.index(settings.until or PHASES[-1]) + 1]:
        pending = [stage for stage in study.stages if stage.phase == phase and plan.standings[stage].done < 1]
        if phase == "pretraining" and pending:
            _check_candidates(study, pending)
        for stage in pending:
            say(f"\n{study.stages.index(stage) + 1} of {len(study.stages)}, {stage.title}")
            with at(stage.title):
                standing = Standing.of(stage)
            if standing.done == 1:
                say("It is on disk already.")
                continue
            # Only now is it known whether its inputs came out as before.
            ledger.require_leave([standing], overwrite=settings.overwrite)
            with at(stage.title):
                ledger.claim(stage)
                plan.launcher.run(stage, study.folder / "training.lock")
            for warning in _shortfall(stage):
                say(warning)


def _check_candidates(study: Study, runs: list[Stage]) -> None:
    alike = {
        (stage.task.name, stage.model.tokenizer, stage.model.longest_trained): stage
        for stage in study.finetuning
        if stage.model.reference.stage in runs
    }
    for stage in alike.values():
        with at(f"tasks.{stage.task.name}, with the arm {stage.row.arm}"):
            stage.rehearse()


def _shortfall(stage: Stage) -> Iterator[str]:
    """Too little for `match` is an error. Too little for `max-sentences` leaves the comparison fair, but smaller."""
    if isinstance(stage, CorpusStage) and (wanted := stage.settings.max_sentences):
        sentences = Artifact.read(stage.folders[0]).counts["sentences"]
        if sentences < 0.95 * wanted:
            yield f"Warning: its source yields {sentences:,} sentences, of the {wanted:,} that the recipe allows."


def _uses_sample(recipe: Recipe) -> bool:
    shared = (recipe.building, recipe.finetuning)
    sections = (*shared, *recipe.sources.values(), *recipe.corpora.values(), *recipe.tasks.values())
    paths = (path for section in sections for key in ("source", "data") for path in listed(section.get(key)))
    return any(Path(path).resolve().is_relative_to(SAMPLE.resolve()) for path in paths)
