"""Scores a saved classifier. It stands apart from predicting, which would wait seconds for scikit-learn to load."""

from causalbert.finetune.encoding import SCORED_AS_NEGATIVE, report_unfit
from causalbert.finetune.labels import gold_labels, read_labelled
from causalbert.finetune.metrics import Scores, score
from causalbert.finetune.prediction import load_classifier, probabilities_of
from causalbert.finetune.settings import EvaluateSettings


def evaluate(settings: EvaluateSettings) -> Scores:
    """Scores a classifier against the labels in a file."""
    examples = read_labelled([settings.file], settings.columns)
    labels, classifier = gold_labels(examples, settings.score_field), load_classifier(settings)
    candidates = [example.candidate for example in examples]
    predictions = list(classifier.stream(candidates))
    problems = {number: one["error"] for number, one in enumerate(predictions) if "error" in one}
    report_unfit(candidates, problems, SCORED_AS_NEGATIVE)
    return score(labels, probabilities_of(predictions), classifier.design.threshold)
