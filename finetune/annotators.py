"""The annotator report: how far they agree, and what a classifier has learned about each."""

from dataclasses import asdict

from causalbert.core.artifacts import write_json
from causalbert.core.errors import InputError, SettingsError
from causalbert.core.staging import require_not_an_input
from causalbert.finetune.agreement import Agreement, agreement
from causalbert.finetune.causality.methods import METHODS
from causalbert.finetune.labels import Labelled, read_labelled
from causalbert.finetune.settings import AnnotatorsSettings


def report_annotators(settings: AnnotatorsSettings) -> Agreement:
    """Agreement in the files, and with a classifier, each annotator's unreliability on their candidates."""
    if settings.output:
        require_not_an_input(settings.output, settings.files)
    examples = read_labelled(settings.files, settings.columns)
    if not (agreed := agreement(examples)):
        raise InputError(f"{settings.files[0]} has labels only, and no judgments or votes. See --columns.")
    if settings.classifier:
        agreed = agreed.with_unreliability(_learned(settings.classifier, settings, examples))
    if settings.output:
        write_json(settings.output, asdict(agreed))
    return agreed


def _learned(reference: str, settings: AnnotatorsSettings, examples: list[Labelled]) -> dict[str, float]:
    # Imported here, because torch takes seconds.
    from causalbert.core.training.cpu import keep_freed_memory
    from causalbert.finetune.classifier import Classifier

    keep_freed_memory()
    classifier = Classifier.from_pretrained(reference, workspace=settings.workspace, background=settings.background)
    if not (learned := classifier.unreliability(example.candidate for example in examples)):
        able = ", ".join(name for name, method in METHODS.items() if method.learns_unreliability)
        raise SettingsError(
            f"{reference} ({classifier.design.method}) has learned nobody's unreliability. "
            f"That takes named annotators, and one of the methods {able}."
        )
    return learned
