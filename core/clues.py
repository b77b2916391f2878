"""Clue lists, and the search that finds their terms in a document."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from pathlib import Path
from typing import Literal, NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from causalbert.core.errors import InputError, SettingsError
from causalbert.core.settings import Fraction
from causalbert.core.yaml_files import parse_yaml

_CHOICE = re.compile(r"\(([^()]*)\)")
_TERM = re.compile(r"(?P<before>\^?[^][()^]*?)(?:\[(?P<clue>[^][()^]+)\](?P<after>[^][()^]*))?")
_BEFORE_WORD, _AFTER_WORD = " \n(—", " ,"


class ClueGroup(BaseModel):
    """Terms that behave alike. The weights know a group by its name, so a new term in it needs no training."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    order: Literal["cause-effect", "effect-cause"]
    """The order where the clue stands between the two. Where both are on one side of it, they come the other way."""
    previous_sentence: bool = False
    """Whether the first of the two may be in the sentence before."""
    needs_other_clue: bool = False
    """For terms so common that they count only in a sentence with another clue."""
    least_certainty: Fraction = 0
    """A relation is dropped where the CRF gives its exact spans a lower probability than this."""
    terms: list[str] = Field(min_length=1)


class ClueList(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    groups: dict[str, ClueGroup] = Field(min_length=1)
    ignore: list[str] = []
    """Phrases that hold a term and are no clue."""
    denials: list[str] = []
    """Phrases that cancel every later clue in their sentence."""
    placeholders: list[str] = []
    """Words that are too empty to be a cause or an effect."""


class Span(NamedTuple):
    """Characters `start` to `end` (exclusive) of one of a document's sentences."""

    sentence: int
    start: int
    end: int


class Clue(NamedTuple):
    """One term, where it stands in a document."""

    span: Span
    term: str
    group_name: str
    group: ClueGroup


class _Pattern(NamedTuple):
    lead: int
    """Characters of context in front of the term."""
    term: str
    group_name: str
    group: ClueGroup


class ClueFinder:
    def __init__(self, path: Path, *, whole_words: bool) -> None:
        self.clue_list = _read_clue_list(path)
        self.placeholders = frozenset(map(str.lower, self.clue_list.placeholders))
        patterns: dict[str, _Pattern | None] = {}
        for name, group in self.clue_list.groups.items():
            for text, lead, term in _spellings(group.terms, f"{path}, group {name}", whole_words):
                patterns.setdefault(text, _Pattern(lead, term, name, group))
        patterns |= {text: None for text, _, _ in _spellings(self.clue_list.ignore, f"{path}, ignore", whole_words)}
        denials = {text: None for text, _, _ in _spellings(self.clue_list.denials, f"{path}, denials", whole_words)}
        patterns |= denials
        self._patterns = list(patterns.values())
        self._denials = {number for number, text in enumerate(patterns) if text in denials}
        self._automaton = AhoCorasick(list(patterns), MatchKind.LeftmostLongest, False, Implementation.DFA)

    def find(self, sentences: Sequence[str]) -> list[Clue]:
        """A document's clues in order. Of overlapping terms, the first wins, and then the longest."""
        matches = self._automaton.find_matches_as_indexes(lower("\n".join(["", *sentences])))
        if not matches:
            return []
        starts = list(accumulate([len(sentence) + 1 for sentence in sentences], initial=1))
        clues, denied = [], None
        for number, position, end in matches:
            if number in self._denials:
                denied = bisect_right(starts, end - 1) - 1
            elif pattern := self._patterns[number]:
                lead, term, name, group = pattern
                sentence = bisect_right(starts, position + lead) - 1
                start = position + lead - starts[sentence]
                if sentence != denied:
                    clues.append(Clue(Span(sentence, start, start + len(term)), term, name, group))
        with_other_clue = {clue.span.sentence for clue in clues if not clue.group.needs_other_clue}
        return [clue for clue in clues if clue.span.sentence in with_other_clue]


def shipped_clues(language: str) -> Path:
    return Path(__file__).parent / "data" / f"clues-{language}.yaml"


def _read_clue_list(path: Path) -> ClueList:
    try:
        return ClueList.model_validate(parse_yaml(path.read_bytes(), path.name))
    except (OSError, SettingsError) as error:
        raise InputError(f"Cannot read clues from {path}: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f", {key}" for key in problem["loc"])
        raise InputError(
            f"{path}{place}: {problem['msg']}. A clue list is YAML, such as\n"
            "groups:\n  because: {order: effect-cause, terms: [because, seeing that]}"
        ) from None


def _spellings(terms: Sequence[str], where: str, whole_words: bool) -> Iterator[tuple[str, int, str]]:
    """Each string to search for, how far into it the clue starts, and the clue."""
    for written in terms:
        for choice in product(*(part.split("|") for part in _CHOICE.split(lower(written)))):
            parts = _TERM.fullmatch("".join(choice))
            if not parts or not (parts["clue"] or parts["before"].lstrip("^")).strip():
                raise InputError(f"{where}: {written!r} is not a term. The full form is ^(one|other) [clue] context.")
            before = parts["before"].replace("^", "\n")
            term, after = parts["clue"] or before.lstrip("\n"), parts["after"] or ""
            text = before + term + after if parts["clue"] else before
            # The automaton knows no word boundaries, and checking each hit of "so" in Python would be slow.
            prefixes = _BEFORE_WORD if whole_words and text[0].isalnum() else [""]
            suffixes = _AFTER_WORD if whole_words and text[-1].isalnum() else [""]
            for prefix, suffix in product(prefixes, suffixes):
                yield prefix + text + suffix, len(prefix) + len(text) - len(term) - len(after), term


def lower(text: str) -> str:
    """With plain spaces, and of the same length: İ is the one letter whose lower case is longer."""
    return text.replace("İ", "I").replace("\N{NO-BREAK SPACE}", " ").lower()
