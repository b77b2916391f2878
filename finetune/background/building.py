"""Streams a corpus into the text store and two inverted indexes: of all sentences, and of causal passages."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.core.folding import fold
from causalbert.core.progress import progress_bar, say
from causalbert.core.shards import PASSAGE_SENTENCES, read_batches
from causalbert.finetune.background.language import Language, normalized
from causalbert.finetune.background.origins import page_key, row_names
from causalbert.finetune.background.search import SearchWriter
from causalbert.finetune.background.store import Passage, StoreWriter

SENTENCES, PASSAGES = "sentences", "passages"
HAS_CLUE = "<clue>"
"""A term of every sentence with a clue. No text yields it."""

_BATCH_ROWS = 128


def build_index(corpus: Artifact, language: Language, folder: Path) -> Mapping[str, int]:
    say(f"Indexing {corpus.name} for background knowledge.")
    builder = _Builder(corpus, language, folder)
    with progress_bar(f"Indexing {corpus.name}", corpus.counts["documents"]) as show:
        for batch in read_batches(corpus, rows=_BATCH_ROWS):
            for row in batch.select([name for name in batch.schema.names if name != "relations"]).to_pylist():
                builder.add(row)
            show(builder.counts["documents"], "")
        builder.finish()
    return builder.counts


class _Builder:
    def __init__(self, corpus: Artifact, language: Language, folder: Path) -> None:
        self.counts: Counter[str] = Counter()
        self._language, self._store = language, StoreWriter(folder)
        self._sentences = SearchWriter(folder / SENTENCES, positions=True)
        self._passages = SearchWriter(folder / PASSAGES, positions=False)
        self._is_mined = corpus.settings["kind"] in ("causal", "pairs")
        self._is_imported = corpus.settings.get("imported", False)

    def add(self, row: Mapping[str, Any]) -> None:
        sentences, page = row["sentences"], page_key(row, imported=self._is_imported)
        # A pair's two phrases lack the wording that joins them, which its context has.
        if (context := row.get("context")) and context != self._language.words.space.join(sentences):
            sentences = [context]
        sentences = [normalized(sentence) for sentence in sentences]
        self._store.add_document(page, row_names(row), fold("\n".join(sentences)))
        self.counts["documents"] += 1
        for start in range(0, len(sentences), PASSAGE_SENTENCES):
            self._add_passage(Passage(page, sentences[start : start + PASSAGE_SENTENCES]))

    def finish(self) -> None:
        for writer in (self._sentences, self._passages, self._store):
            writer.finish()

    def _add_passage(self, passage: Passage) -> None:
        number = self.counts["passages"]
        self._store.add_passage(number, passage)
        with_clue = {clue.span.sentence for clue in self._language.clues(passage.sentences)}
        terms = [self._language.words.terms(sentence) for sentence in passage.sentences]
        for at, own in enumerate(terms):
            self._sentences.add(number * PASSAGE_SENTENCES + at, [*own, HAS_CLUE] if at in with_clue else own)
        if with_clue or self._is_mined:
            self._passages.add(number, list(chain.from_iterable(terms)))
            self.counts["causal_passages"] += 1
        self.counts.update(passages=1, sentences=len(terms), clue_sentences=len(with_clue))
