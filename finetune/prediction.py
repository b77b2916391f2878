"""Runs a saved classifier over a file."""

import json
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from causalbert.core.progress import progress_bar, say
from causalbert.core.staging import require_not_an_input, staged_file
from causalbert.core.training.cpu import keep_freed_memory
from causalbert.finetune.candidates import read_candidates
from causalbert.finetune.classifier import Classifier, Prediction
from causalbert.finetune.settings import InferenceSettings, PredictSettings


def predict(settings: PredictSettings) -> Path:
    """Writes one row for each row of the file, in order, and returns the output's path."""
    require_not_an_input(settings.output, [settings.file])
    candidates = read_candidates(settings.file, settings.columns)
    first = list(islice(candidates, 1))  # so that a wrong file shows before the model is loaded
    predictions = load_classifier(settings).stream(chain(first, candidates))
    rows, unscored = write_predictions(predictions, settings.output)
    say(f"Wrote {rows:,} predictions to {settings.output}.")
    if unscored:
        say(f"Warning: {unscored:,} candidates have no probability. Each row's `error` says why.")
    return settings.output


def predictions_file(classifier: Path, part: str) -> Path:
    return classifier / f"{part}_predictions.jsonl"


def probabilities_of(predictions: Iterable[Prediction]) -> list[float]:
    """Leaving out a candidate that has none would flatter a model that reads less."""
    return [prediction["probability"] or 0.0 for prediction in predictions]


def write_predictions(predictions: Iterable[Prediction], path: Path) -> tuple[int, int]:
    """Returns the number of rows, and of those without a probability."""
    rows = unscored = 0
    with (
        staged_file(path) as staging,
        staging.open("w", encoding="utf-8") as file,
        progress_bar("Predicting", None) as show,
    ):
        for rows, prediction in enumerate(predictions, 1):
            file.write(json.dumps(prediction, ensure_ascii=False) + "\n")
            unscored += "error" in prediction
            show(rows, f"{rows:,} candidates")
    return rows, unscored


def load_classifier(settings: InferenceSettings) -> Classifier:
    keep_freed_memory()
    return Classifier.from_pretrained(
        settings.classifier, workspace=settings.workspace, background=settings.background, precision=settings.precision
    )
