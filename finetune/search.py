"""The paper's search: epochs and rate first, then the loss weights. The test part is never in it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import TrainingError
from causalbert.core.file_names import MANIFEST
from causalbert.core.progress import say
from causalbert.core.staging import remove_folder
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.classifier import Classifier
from causalbert.finetune.learning import learn
from causalbert.finetune.metrics import score
from causalbert.finetune.prediction import probabilities_of
from causalbert.finetune.task import Task, Tuning


@dataclass(frozen=True)
class Trial:
    tuning: Tuning
    average_precision: float


def search(task: Task, processes: Processes) -> list[Trial]:
    """Every trial, the best first. Trials have seed 0, so that the seeds of a comparison share one search."""
    settings = task.settings
    if not settings.search:
        return []
    plain = task.with_settings(search=False, search_folds=None, score_field=None, seed=0)
    if settings.search_folds:
        folds = enumerate(task.splits.folds(settings.search_folds), 1)
        how = "search fold {} of " + str(settings.search_folds)
        splits = [task.splits.rearranged(how.format(at), train, {"dev": fold}) for at, (train, fold) in folds]
        tasks = [Task.of(plain.settings, task.checkpoint, one, task.inputs.knowledge) for one in splits]
    else:
        half = task.splits.rearranged("half of dev", task.splits.train, {"dev": task.splits.half_of_dev})
        tasks = [replace(plain, splits=half)]
    trials: list[Trial] = []

    def best_of(tunings: Iterable[Tuning]) -> Tuning:
        for tuning in tunings:
            if all(tuning != trial.tuning for trial in trials):
                trials.append(Trial(tuning, fmean(_try(one, tuning, processes) for one in tasks)))
                say(f"Search, {tuning}: average precision {100 * trials[-1].average_precision:.1f}.")
        trials.sort(key=lambda trial: -trial.average_precision)
        return trials[0].tuning

    epochs, rates = settings.grid(settings.method)
    best = best_of(replace(task.tuning, epochs=count, learning_rate=rate) for count, rate in product(epochs, rates))
    if best.loss_weights and not settings.loss_weights:
        best = best_of(replace(best, loss_weights=weights) for weights in _simplex(settings.search_weight_steps))
    is_at_edge = len(rates) > 1 and best.learning_rate in (min(rates), max(rates))
    say(f"Chosen: {best}." + " That rate is at the grid's edge, and --search-rates can go beyond it." * is_at_edge)
    return trials


def _simplex(steps: int) -> list[list[float]]:
    pairs = ((alpha, beta) for alpha in range(1, steps) for beta in range(1, steps - alpha))
    return [[alpha / steps, beta / steps, (steps - alpha - beta) / steps] for alpha, beta in pairs]


def _try(task: Task, tuning: Tuning, processes: Processes) -> float:
    """Only the score is kept, so a search that is resumed, widened or repeated trains only what is new."""
    task = task.with_settings(**vars(tuning))
    workspace, identity = Workspace(task.settings.workspace), replace(task.identity, kind="trial")
    folder, scratch = workspace.cache_folder(identity), workspace.cache_folder(replace(identity, kind="finetuning"))
    with processes.first_holds(workspace.lock(scratch, wait=True)):
        if not processes.on_first((folder / MANIFEST).exists):
            try:
                trained = learn(task, tuning, processes, scratch)
            except TrainingError as error:
                raise TrainingError(f"With {tuning}: {error}") from None

            def record() -> None:
                dev, classifier = task.splits.scored["dev"], Classifier(*trained, task.settings.precision)
                probabilities = probabilities_of(classifier.stream(example.candidate for example in dev))
                scores = score([example.label for example in dev], probabilities, classifier.design.threshold)
                workspace.cached(identity, lambda _: {"average_precision": scores.average_precision})
                remove_folder(scratch)

            processes.on_first(record)
    return processes.on_first(lambda: float(Artifact.read(folder).counts["average_precision"]))
