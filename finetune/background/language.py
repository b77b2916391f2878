"""All that retrieval knows of a corpus's language."""

import unicodedata
from collections.abc import Sequence

from causalbert.core.clues import Clue, ClueFinder, shipped_clues
from causalbert.core.errors import SettingsError
from causalbert.finetune.background.words import WORDS

_AMBIGUOUS_GROUPS = frozenset({"after", "purpose", "grievance", "since", "and-so"})
"""Their terms ("to", "after", "against") are mostly not causal, and here no recognizer sorts them out."""


class Language:
    def __init__(self, code: str) -> None:
        if code not in WORDS:
            raise SettingsError(f"Background can be retrieved in {', '.join(WORDS)}, and the corpus is in {code}.")
        self.words = WORDS[code]
        self._finder = ClueFinder(shipped_clues(code), whole_words=bool(self.words.space))
        self.clue_list = self._finder.clue_list

    def clues(self, sentences: Sequence[str]) -> list[Clue]:
        return [clue for clue in self._finder.find(sentences) if clue.group_name not in _AMBIGUOUS_GROUPS]


def normalized(text: str) -> str:
    """On one line, with one width of letters and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
