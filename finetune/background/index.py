"""The text fragments that Kadowaki et al. join to a candidate: binary patterns, why-answers and clue sentences."""

import sqlite3
from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from threading import Lock
from typing import Literal, Self

from causalbert.core.artifacts import Artifact, Identity, fingerprint_of
from causalbert.core.errors import ArtifactError
from causalbert.core.workspace import Workspace
from causalbert.finetune.background.building import build_index
from causalbert.finetune.background.language import Language
from causalbert.finetune.background.origins import OwnPages, candidate_names
from causalbert.finetune.background.retrieval import Pattern, Quote, Retrieval, pattern_rank
from causalbert.finetune.background.store import Store
from causalbert.finetune.background.topics import topic_of
from causalbert.finetune.candidates import Candidate

RULES_VERSION = 1
"""Raise it with any change to what is retrieved, so that no classifier gets fragments unlike those it learned from."""

_PATTERNS, _QUOTES = 3, 2
_CACHED_PAGES, _CACHED_TEXTS = 512, 2048


@dataclass(frozen=True)
class Fragment:
    kind: Literal["pattern", "answer", "clue"]
    text: str


class Index:
    fingerprint: str
    """Covers the corpus and the rules of retrieval."""

    def __init__(self, built: Artifact, language: Language) -> None:
        self.fingerprint, self._language, self._lock = built.fingerprint, language, Lock()
        try:
            store = Store(built.path)
            self._retrieval = Retrieval(built.path, language, store)
        except (sqlite3.Error, ValueError) as error:
            raise ArtifactError(f"Cannot open {built.path}: {error}\nDelete it, and it will be built again.") from None
        self._own_pages = lru_cache(_CACHED_TEXTS)(partial(OwnPages, lru_cache(_CACHED_PAGES)(store.page)))

    @classmethod
    def of(cls, workspace: Workspace, corpus: Artifact) -> Self:
        """Builds the index in the workspace's cache, or reuses it."""
        language = Language(corpus.settings["language"])
        rules = {"version": RULES_VERSION, "clues": fingerprint_of(language.clue_list.model_dump_json())}
        identity = Identity("background", rules, {"corpus": corpus.as_input()})
        return cls(workspace.cached(identity, partial(build_index, corpus, language)), language)

    def fragments(self, candidates: Sequence[Candidate]) -> list[list[Fragment]]:
        """Each list starts with the best of every kind, as a long one is cut from the end. It may be empty."""
        with self._lock:  # Threads may not share the store's connection.
            return [self._fragments(candidate) for candidate in candidates]

    def _fragments(self, candidate: Candidate) -> list[Fragment]:
        topic = topic_of(candidate, self._language)
        if topic is None:
            return []
        own, retrieval = self._own_pages(candidate.text, candidate_names(candidate)), self._retrieval
        patterns = [Fragment("pattern", one.text) for one in _most_frequent(retrieval.patterns(topic.heads), own)]
        quoted: set[str] = set()
        clues = (Fragment("clue", text) for text in _new(retrieval.clue_sentences(topic.heads), own, quoted))
        answers = (Fragment("answer", text) for text in _new(retrieval.answers(topic), own, quoted))
        # A kind that has nothing leaves its room to the other.
        turns = filter(None, (next(kind, None) for kind in (clues, answers) * _QUOTES))
        return [*patterns[:1], *islice(turns, _QUOTES), *patterns[1:]]


def _most_frequent(patterns: Iterable[Pattern], own: OwnPages) -> list[Pattern]:
    """Counted without the candidate's own pages. That only lowers a rank, so the rest need not be recounted."""
    best: list[Pattern] = []
    for pattern in patterns:
        if len(best) >= _PATTERNS and pattern_rank(best[_PATTERNS - 1]) < pattern_rank(pattern):
            break
        if pages := {page for page in pattern.pages if page not in own}:
            insort(best, Pattern(pattern.text, pages), key=pattern_rank)
    return best[:_PATTERNS]


def _new(quotes: Iterable[Quote], own: OwnPages, quoted: set[str]) -> Iterator[str]:
    for quote in quotes:
        if quoted.isdisjoint(quote.sentences) and quote.page not in own:
            quoted.update(quote.sentences)
            yield quote.text
