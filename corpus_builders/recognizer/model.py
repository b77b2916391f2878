"""The causality recognizer: clue terms pass sentences to a gate, and the gate passes them to a CRF."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from causalbert.core.artifacts import fingerprint_of
from causalbert.core.clues import Clue, ClueFinder, Span, shipped_clues
from causalbert.core.errors import InputError, SettingsError
from causalbert.core.languages import writing_of
from causalbert.corpus_builders.recognizer.brackets import within_brackets
from causalbert.corpus_builders.recognizer.relations import Relation
from causalbert.corpus_builders.recognizer.weights import Weights
from causalbert.corpus_builders.recognizer.windows import Window

DATA = Path(__file__).parent / "data"

_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Recognizer:
    clues: ClueFinder
    weights: Weights

    @classmethod
    def load(
        cls, language: str, weights: Path | None = None, clues: Path | None = None, threshold: float | None = None
    ) -> Self:
        """The shipped recognizer for a language, with any of its parts replaced."""
        finder = load_clues(language, clues)
        path = weights or DATA / f"weights-{language}.npz"
        trained = Weights.read(path)
        if trained.language != language:
            raise SettingsError(f"{path} is for the language {trained.language}, and the text is in {language}.")
        if unknown := [name for name in finder.clue_list.groups if name not in trained.groups]:
            raise InputError(
                f"{path} was not trained for the clue group {unknown[0]!r}. Put its terms in one of "
                f"{', '.join(trained.groups)}, or run `causalbert recognizer train` with these clues."
            )
        return cls(finder, trained if threshold is None else replace(trained, threshold=threshold))

    @property
    def fingerprint(self) -> str:
        """Covers all that decides what `find` returns."""
        numbers = hashlib.sha256(self.weights.marker.weights.tobytes()).hexdigest()
        return fingerprint_of([self.clues.clue_list.model_dump_json(), self.weights.description(), numbers])

    def find(self, sentences: Sequence[str]) -> list[Relation]:
        """The relations in one document, in the order of their clues."""
        weights = self.weights
        relations: dict[tuple[Span, Span], Relation] = {}
        for clue in self.clues.find(sentences):
            window = Window(sentences, clue)
            if not (window.has_room and weights.groups[clue.group_name]):
                continue
            score = round(weights.gate.probability(window), 3)
            if score >= weights.threshold and (marked := weights.marker.mark(window)):
                spans, certainty = marked
                cause, effect = (within_brackets(sentences[span.sentence], span, clue.span) for span in spans)
                if self._says_something(sentences, cause, clue) and self._says_something(sentences, effect, clue):
                    relations.setdefault((cause, effect), Relation(cause, effect, clue.term, score, certainty))
        return list(relations.values())

    def _says_something(self, sentences: Sequence[str], span: Span, clue: Clue) -> bool:
        sentence, start, end = span
        if sentence == clue.span.sentence and clue.span.start <= start and end <= clue.span.end:
            return False
        text = sentences[sentence][start:end]
        return text.lower() not in self.clues.placeholders and bool(_LETTER.search(text))


def load_clues(language: str, path: Path | None = None) -> ClueFinder:
    return ClueFinder(path or shipped_clues(language), whole_words=bool(writing_of(language).space))
