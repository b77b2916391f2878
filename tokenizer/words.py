"""Which tokens begin a word. Whole-word masking hides a word's tokens together."""

import string
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalbert.core.errors import SettingsError
from causalbert.tokenizer.encoded import Encoded, Tokenized

CONTINUATION, SENTENCEPIECE_SPACE, _BYTE_LEVEL_SPACE = "##", "▁", "Ġ"
_BYTE_LEVEL_BLANKS = "ĠĊĉč"  # How a byte-level vocabulary spells space, newline, tab and carriage return.


class WordMarks:
    """Word starts in a language with spaces, read from the marks in a vocabulary. As in BERT, punctuation is a word."""

    def __init__(self, vocabulary: dict[str, int], size: int) -> None:
        def table(holds: Callable[[str], bool]) -> NDArray[np.bool_]:
            flags = np.zeros(size, np.bool_)
            flags[[token_id for token, token_id in vocabulary.items() if token and holds(token)]] = True
            return flags

        mark = _commonest_mark(vocabulary)
        if mark == CONTINUATION:
            self._opens = table(lambda token: not token.startswith(CONTINUATION))
            self._closes = self._is_blank = np.zeros(size, np.bool_)
            return
        # Beyond ASCII, a byte-level token's characters stand for bytes, and only look like punctuation.
        byte_level = mark == _BYTE_LEVEL_SPACE
        blanks = _BYTE_LEVEL_BLANKS if byte_level else SENTENCEPIECE_SPACE

        def is_punctuation(character: str) -> bool:
            return character in string.punctuation or (not byte_level and unicodedata.category(character)[0] == "P")

        self._opens = table(lambda token: token[0] in blanks or is_punctuation(token[0]))
        self._closes = table(lambda token: is_punctuation(token[-1]))
        self._is_blank = table(lambda token: not token.strip(blanks))

    def starts(self, encoded: Encoded) -> NDArray[np.bool_]:
        starts = self._opens[encoded.ids]
        previous = encoded.ids[:-1]
        # A mark that is a token by itself has already begun the word that follows it.
        starts[1:] = (starts[1:] | self._closes[previous]) & ~self._is_blank[previous]
        starts[encoded.starts[encoded.lengths > 0]] = True
        return starts


def _commonest_mark(vocabulary: dict[str, int]) -> str:
    """A vocabulary without any marks counts as WordPiece, in which every unmarked token begins a word."""
    prefixes = Counter(token[:2] if token.startswith(CONTINUATION) else token[:1] for token in vocabulary)
    return max((CONTINUATION, SENTENCEPIECE_SPACE, _BYTE_LEVEL_SPACE), key=lambda mark: prefixes[mark])


def japanese_word_starts(text: str, tokens: Tokenized) -> NDArray[np.bool_]:
    """A token begins a word where MeCab begins one. A token that straddles two words joins them."""
    begins_word = np.zeros(len(text) + 1, np.bool_)
    begins_word[japanese_word_offsets(text)] = True
    word_of_character = begins_word.cumsum()
    first, last = tokens.offsets[:, 0], np.maximum(tokens.offsets[:, 1] - 1, tokens.offsets[:, 0])
    starts = np.ones(len(first), np.bool_)
    starts[1:] = word_of_character[first[1:]] > word_of_character[last[:-1]]
    return starts


def japanese_word_offsets(text: str) -> list[int]:
    """Where each word begins, counting the spaces before it as its own."""
    offsets, position = [], 0
    # MeCab would stop reading at a NUL.
    for word in _tagger().parse(text.replace("\0", " ")).split():
        offsets.append(position)
        position = text.index(word, position) + len(word)
    return offsets


@cache
def _tagger() -> Any:
    try:
        import fugashi
        import unidic_lite  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        raise SettingsError(
            "Finding Japanese words needs fugashi and unidic-lite. Run: pip install fugashi unidic-lite"
        ) from None
    # Named outright, or another installed dictionary would change the words.
    dictionary = Path(unidic_lite.DICDIR)
    return fugashi.GenericTagger(f'-Owakati -d "{dictionary}" -r "{dictionary / "mecabrc"}"')
