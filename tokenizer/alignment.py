"""Finds tokens in their text, for tokenizers that give no offsets."""

import unicodedata
from collections.abc import Sequence
from functools import cache


def align(text: str, pieces: Sequence[str | None]) -> list[tuple[int, int]]:
    """The characters of `text` that each piece came from, however the tokenizer normalized or lowercased them.

    None stands for a piece whose spelling was lost. Such pieces, and any that can't be found, share the characters
    between their neighbours.
    """
    folded = "".join(map(_fold, text))
    origins = [index for index, character in enumerate(text) for _ in _fold(character)]

    def in_text(start: int, end: int) -> tuple[int, int]:
        if start == end:
            position = origins[start] if start < len(origins) else len(text)
            return position, position
        last = origins[end - 1] + 1
        while last < len(text) and _is_mark(text[last]):
            last += 1
        return origins[start], last

    return [in_text(start, end) for start, end in _locate(folded, pieces)]


def _locate(folded: str, pieces: Sequence[str | None]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    position = lost = 0
    for piece in pieces:
        wanted = "".join(map(_fold, piece or ""))
        # Each lost piece stands for one character at least.
        found = -1 if piece is None else folded.find(wanted, position + lost)
        if found < 0:
            lost += 1
            continue
        spans += [*_share(position, found, lost), (found, found + len(wanted))]
        position, lost = found + len(wanted), 0
    return spans + _share(position, len(folded), lost)


def _share(start: int, end: int, count: int) -> list[tuple[int, int]]:
    length = end - start
    return [(start + length * index // count, start + length * (index + 1) // count) for index in range(count)]


@cache
def _fold(character: str) -> str:
    """What is left of a character under any usual normalization: no width, case, mark, space or control."""
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(part for part in parts if not unicodedata.category(part).startswith(("Mn", "Z", "Cc", "Cf")))


def _is_mark(character: str) -> bool:
    """True for an accent or a voicing mark that is written as a character of its own, as in ｶﾞ."""
    return unicodedata.category(unicodedata.normalize("NFKD", character)[0]) == "Mn"
