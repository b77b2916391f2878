"""An inverted index from terms to the numbers of texts. No result depends on how tantivy laid out its segments."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import tantivy
from tantivy import Occur, Query

_HEAP_BYTES = 64_000_000
_NUMBERS, _SHUFFLE = 2**40, 679_535_556_991
"""Multiplying by an odd number shuffles the numbers, so that the first matches are a sample of the whole corpus."""
_UNSHUFFLE = pow(_SHUFFLE, -1, _NUMBERS)


class SearchWriter:
    def __init__(self, folder: Path, *, positions: bool) -> None:
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("terms", tokenizer_name="whitespace", index_option="position" if positions else "freq")
        schema.add_integer_field("draw", fast=True)
        folder.mkdir()
        self._writer = tantivy.Index(schema.build(), str(folder)).writer(_HEAP_BYTES, num_threads=1)

    def add(self, number: int, terms: Sequence[str]) -> None:
        document = tantivy.Document()
        document.add_text("terms", " ".join(terms))
        document.add_integer("draw", number * _SHUFFLE % _NUMBERS)
        self._writer.add_document(document)

    def finish(self) -> None:
        self._writer.commit()
        self._writer.wait_merging_threads()


class Search:
    """Queries are put together from terms, so no text is ever parsed as query syntax."""

    def __init__(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        index.config_reader("manual")  # Or a thread would keep watching for changes.
        self._schema, self._searcher = index.schema, index.searcher()

    def sample(self, terms: Sequence[str], limit: int) -> list[int]:
        """Of the texts with all these terms."""
        return self._sample(self._all_of(terms), limit)

    def sample_near(self, first: str, second: str, between: int, limit: int) -> list[int]:
        """Of the texts in which two terms stand close, in either order."""
        swap = 2
        return self._sample(Query.phrase_query(self._schema, "terms", [first, second], between + swap), limit)

    def best(self, required: Sequence[str], scored: Sequence[str], limit: int) -> list[int]:
        """Of the texts with all the `required` terms, those with the highest BM25 for the `scored` ones."""
        query = Query.const_score_query(self._all_of(required), 0)
        # Nested in twos, because a longer sum of floats would be rounded in an order that differs by segment.
        for term in scored:
            query = Query.boolean_query([(Occur.Must, query), (Occur.Should, self._term(term))])
        # Tantivy breaks ties by segment, so take all that tie for the last place, and break them here.
        taken = 4 * limit
        hits = self._searcher.search(query, taken, count=False).hits
        while len(hits) == taken and hits[-1][0] == hits[limit - 1][0]:
            hits = self._searcher.search(query, taken := 8 * taken, count=False).hits
        draws = cast(list[int], self._searcher.fast_field_values("draw", [address for _, address in hits]))
        ranked = sorted((-score, draw) for (score, _), draw in zip(hits, draws, strict=True))
        return [draw * _UNSHUFFLE % _NUMBERS for _, draw in ranked[:limit]]

    def _sample(self, query: Query, limit: int) -> list[int]:
        hits = self._searcher.search(query, limit, count=False, order_by_field="draw").hits
        return [draw * _UNSHUFFLE % _NUMBERS for draw, _ in hits]

    def _all_of(self, terms: Sequence[str]) -> Query:
        return Query.boolean_query([(Occur.Must, self._term(term)) for term in terms])

    def _term(self, term: str) -> Query:
        return Query.term_query(self._schema, "terms", term, "freq")
