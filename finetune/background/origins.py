"""Where a corpus row comes from, and whether that is a candidate's own document."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from xxhash import xxh3_64_intdigest

from causalbert.core.folding import fold
from causalbert.core.shards import page_group
from causalbert.finetune.background.store import Page
from causalbert.finetune.candidates import Candidate

_PLACE_IN_PAGE = re.compile(r"#\d+$")
_SENTENCE_END = re.compile(r"[.!?。．！？\n]")
_TREEBANK_BRACKET = re.compile(r"-[LR][RSC]B-", re.IGNORECASE)
_DISTINCTIVE_BYTES = 20
"""Of folded text: about four English words or seven Japanese characters. Less than that is shared by chance."""
_STRETCH_BYTES = 40
"""A long sentence is looked for in stretches, so that it is still known after an edit or a cut."""


def page_key(row: Mapping[str, Any], *, imported: bool) -> int:
    """What the rows of one page share. An imported row's `page` covers that row alone, so it is of no use."""
    page = None if imported else row.get("page")
    name = page or row.get("url") or (row["source"], _PLACE_IN_PAGE.sub("", row["id"]))
    return xxh3_64_intdigest(repr(name).encode()) >> 1  # SQLite's integers are signed.


def row_names(row: Mapping[str, Any]) -> list[str]:
    """All that a candidate may call a corpus row's document."""
    names = [_PLACE_IN_PAGE.sub("", row["id"]), row["source"], row["source"].rpartition("/")[2], row.get("url")]
    return [name for name in dict.fromkeys([*names, row.get("page") and page_group(row["page"])]) if name]


def candidate_names(candidate: Candidate) -> frozenset[str]:
    # Not `candidate.id`, which for a row without one is its place in the file.
    given = (candidate.row.values.get(field) for field in ("id", "group", "url"))
    names = {str(name).strip() for name in given if name is not None}
    return frozenset(names | {_PLACE_IN_PAGE.sub("", name) for name in names})


class OwnPages:
    """The keys of the pages that may be a candidate's document. Each page is examined when it is first asked for."""

    def __init__(self, read_page: Callable[[int], Page], text: str, names: frozenset[str]) -> None:
        text = _TREEBANK_BRACKET.sub("", html.unescape(text))
        sentences = [fold(sentence) for sentence in _SENTENCE_END.split(text)]
        self._read_page, self._names, self._folded = read_page, names, b"".join(sentences)
        distinctive = [sentence for sentence in sentences if len(sentence) >= _DISTINCTIVE_BYTES]
        self._stretches = {stretch for one in distinctive or [self._folded] for stretch in _stretches(one)}
        self._verdicts: dict[int, bool] = {}

    def __contains__(self, key: int) -> bool:
        if key not in self._verdicts:
            self._verdicts[key] = self._is_own(self._read_page(key))
        return self._verdicts[key]

    def _is_own(self, page: Page) -> bool:
        sentences = page.folded.split(b"\n")
        # Joined, because the corpus may have split the text otherwise than the candidate's makers did.
        joined = b"".join(sentences)
        return (
            not self._names.isdisjoint(page.names)
            or any(stretch in joined for stretch in self._stretches)
            or any(len(one) >= _DISTINCTIVE_BYTES for one in filter(self._folded.__contains__, sentences))
        )


def _stretches(sentence: bytes) -> Iterator[bytes]:
    for start in range(0, len(sentence) - _STRETCH_BYTES, _STRETCH_BYTES):
        yield sentence[start : start + _STRETCH_BYTES]
    yield sentence[-_STRETCH_BYTES:]
