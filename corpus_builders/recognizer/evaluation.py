"""`recognizer evaluate`: scores what the recognizer finds in raw text against annotations."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rich.table import Table
from rich.text import Text

from causalbert.core.languages import LANGUAGES
from causalbert.core.progress import printable
from causalbert.corpus_builders.recognizer.annotations import Document, read_documents
from causalbert.corpus_builders.recognizer.model import Recognizer
from causalbert.corpus_builders.recognizer.relations import Offsets, Passage
from causalbert.corpus_builders.recognizer.settings import EvaluateSettings
from causalbert.corpus_builders.recognizer.tagging import Tag, tag_passage


@dataclass
class Tally:
    right: int = 0
    found: int = 0
    annotated: int = 0

    def add(self, found: set[int], annotated: set[int]) -> None:
        self.right += len(found & annotated)
        self.found += len(found)
        self.annotated += len(annotated)

    @property
    def precision(self) -> float:
        return self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.annotated, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.found + self.annotated, 1)


@dataclass
class Scores:
    """Spans are counted in words, or in characters where a language has no spaces, once as cause and once as effect."""

    language: str
    sentences: Tally = field(default_factory=Tally)
    """A sentence is causal if a cause or an effect starts in it."""
    spans: Tally = field(default_factory=Tally)
    """Over all text, so that every missed or false relation counts."""
    spans_where_detected: Tally = field(default_factory=Tally)
    """Over the sentences that are both causal and found to be."""

    def add(self, document: Document, tags: Sequence[Tag]) -> None:
        passage = Passage(document.text, self.language)
        found = [tag["cause"] for tag in tags], [tag["effect"] for tag in tags]
        annotated = [one.cause for one in document.annotations], [one.effect for one in document.annotations]
        found_in, annotated_in = (
            {passage.span(span).sentence for span in causes + effects} for causes, effects in (found, annotated)
        )
        self.sentences.add(found_in, annotated_in)
        unit = r"\S+" if LANGUAGES[self.language].space else r"\S"
        units = [match.span() for match in re.finditer(unit, document.text)]
        detected_in = found_in & annotated_in
        detected = {number for number, unit in enumerate(units) if passage.span(unit).sentence in detected_in}
        for found_spans, annotated_spans in zip(found, annotated, strict=True):
            found_units, annotated_units = _covered(units, found_spans), _covered(units, annotated_spans)
            self.spans.add(found_units, annotated_units)
            self.spans_where_detected.add(found_units & detected, annotated_units & detected)

    def __rich__(self) -> Table:
        return score_table({"": self})


def evaluate_recognizer(settings: EvaluateSettings) -> Scores:
    """Scores the recognizer on all the data together. It sees the text only, and finds sentences and clues itself."""
    documents = [document for path in settings.data for document in read_documents(path)]
    recognizer = Recognizer.load(settings.language, settings.weights, settings.clues, settings.threshold)
    scores = Scores(settings.language)
    for document in documents:
        scores.add(document, tag_passage(recognizer, Passage(document.text, settings.language)))
    return scores


def score_table(rows: Mapping[str, Scores]) -> Table:
    table = Table("", "Causal sentences", "Spans where detected", "Spans in all text", box=None)
    table.caption = "precision / recall / F1"
    for name, scores in rows.items():
        tallies = scores.sentences, scores.spans_where_detected, scores.spans
        cells = (f"{one.precision:.3f} / {one.recall:.3f} / {one.f1:.3f}" for one in tallies)
        table.add_row(Text(printable(name)), *cells)
    return table


def _covered(units: Sequence[Offsets], spans: Iterable[Offsets]) -> set[int]:
    characters = {character for span in spans for character in range(*span)}
    return {number for number, unit in enumerate(units) if not characters.isdisjoint(range(*unit))}
