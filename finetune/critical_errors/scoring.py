"""`causalbert ced score`: joins predictions to the true labels by id."""

import numpy as np

from causalbert.core.errors import InputError
from causalbert.finetune.critical_errors.data import pair_in_name
from causalbert.finetune.critical_errors.metrics import Scores, score
from causalbert.finetune.critical_errors.predictions import read_labelled
from causalbert.finetune.critical_errors.segments import gold_label
from causalbert.finetune.critical_errors.settings import ScoreSettings


def score_predictions(settings: ScoreSettings) -> Scores:
    """Both files must have exactly the same ids: a score on those that happen to match would mislead."""
    gold, predicted = read_labelled(settings.gold), read_labelled(settings.predictions)
    labels = np.array([gold_label(row) for row in gold.values()], bool)
    pair = pair_in_name(settings.gold)
    for row in predicted.values():
        if pair and row.values.get("pair", pair) != pair:
            raise row.error(f"the prediction is for {row.values['pair']}, and {settings.gold.name} is {pair}.")
    problems = [
        f"{len(ids):,} {what}, such as {ids[0]!r}"
        for ids, what in (
            ([key for key in gold if key not in predicted], "have no prediction"),
            ([key for key in predicted if key not in gold], "have no true label"),
        )
        if ids
    ]
    if problems or not gold:
        raise InputError(
            f"The ids of {settings.predictions} and {settings.gold} do not match: "
            f"{', and '.join(problems) or 'there are none'}. Predict the file that you score against."
        )
    return score(labels, np.array([gold_label(predicted[key]) for key in gold], bool), settings.seed)
