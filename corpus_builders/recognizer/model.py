"""Finds causes and effects on either side of a clue term."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from causalbert.core.artifacts import fingerprint_of
from causalbert.corpus_builders.recognizer.relations import Relation, Span

_CLUES = {
    "en": r" (?:(?P<cause_follows>because of|because|due to|caused by)|led to|resulted in|causes) ",
    "ja": r"(?:のため、|ため、|ので、|により、|が原因で)",
}


@dataclass(frozen=True)
class Recognizer:
    clues: re.Pattern[str]

    @classmethod
    def load(cls, language: str, weights: Path | None = None, clues: Path | None = None) -> Self:
        terms = "|".join(map(re.escape, clues.read_text("utf-8").splitlines())) if clues else _CLUES[language]
        return cls(re.compile(terms))

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.clues.pattern)

    def find(self, sentences: Sequence[str]) -> list[Relation]:
        """The relations in one document."""
        relations = []
        for index, sentence in enumerate(sentences):
            if (clue := self.clues.search(sentence)) and clue.start() > 0 and clue.end() < len(sentence) - 1:
                before, after = Span(index, 0, clue.start()), Span(index, clue.end(), len(sentence) - 1)
                cause, effect = (after, before) if clue.lastgroup else (before, after)
                relations.append(Relation(cause, effect, clue.group().strip(), 1.0))
        return relations
