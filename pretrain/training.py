"""Runs a pre-training plan: starts or resumes its folder, trains, and exports the model."""

from functools import partial
from pathlib import Path

import yaml

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import MANIFEST
from causalbert.core.progress import duration, say
from causalbert.core.staging import staged_folder
from causalbert.core.training.engine import Engine, require_whole_matrices
from causalbert.core.training.loop import Job, train
from causalbert.core.training.metrics_log import check_trackers
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.pretrain.export import StockModel
from causalbert.pretrain.plan import Plan
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.start import starting_model


def pretrain(settings: PretrainSettings) -> Artifact | None:
    """Trains a model, or resumes or reuses the run of that name. Returns the exported model, or None for a dry run."""
    check_trackers(settings.tracker)
    plan, processes, workspace = Plan.of(settings), Processes(), Workspace(settings.workspace)
    if settings.dry_run:
        _rehearse(plan, start_engine(plan, processes))
        return None
    folder = workspace.folder("run", plan.name)
    with processes.first_holds(workspace.lock(folder, wait=False)):
        run = processes.on_first(lambda: _same_run(plan, workspace, folder))
        if run and (folder / "model").exists():
            say(f"The run has finished. Its model is {folder / 'model'}.")
            return Artifact.read(folder / "model")
        engine = start_engine(plan, processes)
        plan = plan.with_steps(run.settings["steps"] if run else _steps(plan, engine))
        run = run or processes.on_first(lambda: _start_run(plan, workspace, folder, settings.minutes))
        _announce(plan, engine)
        stock = StockModel(plan, run, engine.describe())
        weights, progress = train(engine, _job(plan, folder, stock))

        def export() -> Artifact:
            with staged_folder(folder / "model") as staging:
                stock.write(weights, staging, progress)
            say(f"Wrote {folder / 'model'}.")
            return Artifact.read(folder / "model")

        return processes.on_first(export)


def start_engine(plan: Plan, processes: Processes) -> Engine:
    if plan.settings.muon_multiplier:
        require_whole_matrices(processes)  # before a model is loaded
    example = next(plan.batches.at_length(plan.batches.lengths.short))
    return Engine(
        starting_model(plan), plan.settings, processes, example, muon_multiplier=plan.settings.muon_multiplier
    )


def _job(plan: Plan, folder: Path, stock: StockModel) -> Job:
    settings = plan.settings
    assert settings.learning_rate and settings.warmup_fraction is not None and settings.decay_fraction is not None
    schedule = Schedule(
        steps=plan.steps,
        peak_rate=settings.learning_rate,
        warmup_fraction=settings.warmup_fraction,
        decay_fraction=settings.decay_fraction,
    )
    return Job(
        title=plan.name,
        folder=folder,
        schedule=schedule,
        batches=partial(plan.batches.after, steps=plan.steps),
        weight_format=stock,
        held_out=plan.batches.held_out(settings.eval_size),
        evaluate_every=settings.eval_every or max(500, plan.steps // 20),
        evaluate_at_start=plan.parent is not None,
        save_at_end=True,
    )


def _same_run(plan: Plan, workspace: Workspace, folder: Path) -> Artifact | None:
    """The run in `folder` if this plan made it, or None if a new one may start there."""
    if (folder / MANIFEST).exists():
        run = Artifact.read(folder, "run")
        if plan.settings.minutes and plan.settings.minutes == run.counts["minutes"]:
            plan = plan.with_steps(run.settings["steps"])
        differences = run.differences(plan.identity)
        only_steps_differ = len(differences) == 1 and differences[0].startswith("steps:")
        if only_steps_differ and (folder / "model").exists() and not plan.settings.overwrite:
            raise ArtifactError(
                f"{folder} has finished, and its rate has decayed to zero ({differences[0]}). "
                f"To train it further as a child run, add --from {plan.name} and leave out --name. "
                "To start again, choose another name, or replace it with --overwrite."
            )
    return workspace.reusable(folder, plan.identity, overwrite=plan.settings.overwrite)


def _start_run(plan: Plan, workspace: Workspace, folder: Path, minutes: float | None) -> Artifact:
    with staged_folder(folder) as staging:
        settings = plan.settings.model_dump(mode="json", by_alias=True, exclude={"overwrite", "dry_run", "minutes"})
        (staging / "config.yaml").write_text(yaml.safe_dump(settings, allow_unicode=True), encoding="utf-8")
        counts = {"minutes": minutes, "corpora": plan.describe_corpora()}
        Artifact.write(staging, plan.name, plan.identity, counts, sample=workspace.is_sample)
    return Artifact.read(folder)


def _steps(plan: Plan, engine: Engine) -> int:
    minutes = plan.settings.minutes
    return _steps_in(minutes, _seconds_per_step(plan, engine)) if minutes else plan.steps


def _steps_in(minutes: float, seconds_per_step: float) -> int:
    return max(1, int(60 * minutes / seconds_per_step))


def _seconds_per_step(plan: Plan, engine: Engine) -> float:
    say("Timing a few steps.")
    phases = plan.batches.lengths.shares.items()
    return sum(share * engine.seconds_per_step(plan.batches.at_length(length)) for length, share in phases)


def _rehearse(plan: Plan, engine: Engine) -> None:
    seconds, minutes = _seconds_per_step(plan, engine), plan.settings.minutes
    plan = plan.with_steps(_steps_in(minutes, seconds)) if minutes else plan
    _announce(plan, engine)
    say(
        f"A step takes {seconds:.3g} s, so the run would take {duration(seconds * plan.steps)}, and "
        f"{engine.processes.peak_memory_bytes() / 2**30:.1f} GiB of memory in each process. No run was started."
    )


def _announce(plan: Plan, engine: Engine) -> None:
    config, settings = plan.config, plan.settings
    parameters = sum(weight.numel() for weight in engine.start.weights.values()) if engine.start else 0
    lengths = " and ".join(f"{length} for {share:.0%}" for length, share in plan.batches.lengths.shares.items())
    muon = f" (Muon's is {settings.muon_multiplier:g} times that)" if settings.muon_multiplier else ""
    say(
        f"Run {plan.name}: {config.num_hidden_layers} layers of width {config.hidden_size} "
        f"({parameters / 1e6:.1f}M parameters), with the tokenizer {plan.tokenizer_source.name}. {engine.describe()}.\n"
        f"{plan.steps:,} steps of {settings.batch_size} sequences, at a peak rate of {settings.learning_rate:g}{muon} "
        f"and a length of {lengths}."
    )
    for corpus in plan.describe_corpora():
        balance = "" if settings.mlm_only else f", {corpus['random_share']:.0%} random next sentences"
        say(
            f"Corpus {corpus['name']}: {corpus['tokens']:,} tokens, {corpus['epochs']:,.2f} epochs{balance}, "
            f"unigram entropy {corpus['unigram_entropy']:.2f}."
        )
