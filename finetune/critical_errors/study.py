"""`causalbert ced study`: the paper's Table 3, and its ensembles."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, get_args

from causalbert.core.artifacts import Artifact, Identity, Input
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.data import Data
from causalbert.finetune.critical_errors.design import TASK
from causalbert.finetune.critical_errors.detector import Detector
from causalbert.finetune.critical_errors.ensembling import build_ensemble
from causalbert.finetune.critical_errors.extraction import Extractor
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.settings import (
    EnsembleSettings,
    Rule,
    StudySettings,
    TrainSettings,
    TuningSettings,
)
from causalbert.finetune.critical_errors.study_report import StudyReport
from causalbert.finetune.critical_errors.task import NoFeatureError, Task
from causalbert.finetune.critical_errors.training import open_inputs, run_task
from causalbert.finetune.report.command import reproducing_command
from causalbert.tokenizer.checkpoint import Checkpoint


def run_study(settings: StudySettings) -> StudyReport:
    """Each run is a classifier of its own, so a study that is repeated or widened trains only what is missing."""
    workspace = Workspace(settings.workspace)
    folder = workspace.folder("report", settings.name)
    checkpoint, data, extractor = open_inputs(settings)
    planned, notes = _plan(settings, checkpoint, data, extractor)
    inputs = {"data": data.as_input(), "checkpoint": checkpoint.input}
    for task in (task for tasks in planned.values() for task in tasks):
        name = task.settings.name
        workspace.reusable(workspace.folder("classifier", name), task.identity, overwrite=settings.overwrite)
        inputs[name] = Input(name, task.identity.fingerprint)
    identity = Identity("report", TASK | settings.recorded(), inputs)
    workspace.reusable(folder, identity, overwrite=settings.overwrite)

    processes = Processes()
    trained = {variant: [run_task(task, processes) for task in tasks] for variant, tasks in planned.items()}

    def conclude() -> StudyReport:
        # The paper's text compares its features with the baseline that has the sampler.
        baseline = next((variant for variant in ("sampler", "baseline") if variant in trained), None)
        rows = trained | _ensembles(settings, trained, trained[baseline] if baseline else [])
        detectors = {
            row: [Detector.from_pretrained(one.path, workspace=workspace.root) for one in some]
            for row, some in rows.items()
        }
        command = reproducing_command("ced study", settings)
        report = StudyReport.of(settings.name, data.each("dev"), detectors, baseline, notes, command)

        def write(staging: Path) -> dict[str, Any]:
            report.write(staging)
            return {"classifiers": sum(map(len, rows.values()))}

        workspace.produce(settings.name, identity, write, overwrite=settings.overwrite)
        return report

    return processes.on_first(conclude)


def _plan(
    settings: StudySettings, checkpoint: Checkpoint, data: Data, extractor: Extractor
) -> tuple[dict[str, list[Task]], list[str]]:
    """Each variant's runs, and what the report must say about them."""
    shared = settings.model_dump(include=set(TuningSettings.model_fields))
    groups = {"joint": data} if settings.joint else {pair: data.only([pair]) for pair in data.pairs}
    planned: dict[str, list[Task]] = {}
    notes = [note for group in groups.values() for note in group.overlaps()]
    left_out: list[NoFeatureError] = []
    for variant, (label, group) in product(dict.fromkeys(settings.variants), groups.items()):
        choices = {"feature": variant if variant in FEATURES else None, "sampler": variant != "baseline"}
        try:
            for seed in range(settings.seed, settings.seed + settings.seeds):
                run = {"name": f"{settings.name}.{label}.{variant}.{seed}", "seed": seed, "pairs": group.pairs}
                task = Task.of(TrainSettings.parse(shared, choices, run), checkpoint, group, extractor)
                planned.setdefault(variant, []).append(task)
        except NoFeatureError as error:
            left_out.append(error)
            notes.append(f"The variant {variant} was not run for {', '.join(group.pairs)}: no side has its feature.")
    if not planned:
        raise left_out[0]
    if "baseline" in planned and "sampler" not in planned and len(planned) > 1:
        notes.append(
            "The features' runs use the sampler and the baseline does not, so their gains include the sampler's. "
            "To tell them apart, also run --variants sampler."
        )
    return planned, notes + [f"Text in {language} has no {kind}." for kind, language in extractor.skipped]


def _ensembles(
    settings: StudySettings, trained: dict[str, list[Artifact]], baselines: Sequence[Artifact]
) -> dict[str, list[Artifact]]:
    members = [one.path for some in trained.values() for one in some]
    shared = settings.model_dump(include={"workspace", "data", "overwrite"}) | {"classifiers": members}
    selections = {"all": list[Path]()} | ({"better": [one.path for one in baselines]} if baselines else {})
    ensembles = {}
    for (selection, better_than), rule in product(selections.items(), get_args(Rule)):
        row, tuned = f"{selection}-{rule}", settings.tune_threshold and rule == "logit"
        choices = {"name": f"{settings.name}.{row}", "by": rule, "better_than": better_than, "tune_threshold": tuned}
        ensembles[row] = [build_ensemble(EnsembleSettings.parse(shared, choices))]
    return ensembles
