"""One interface to our own tokenizers and to those from the hub."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from causalbert.core.errors import ArtifactError
from causalbert.core.languages import writing_of
from causalbert.tokenizer import files
from causalbert.tokenizer.encoded import Encoded, Tokenized
from causalbert.tokenizer.rust_backend import open_definition
from causalbert.tokenizer.words import WordMarks, japanese_word_starts

__all__ = ["Encoded", "Tokenized", "Tokenizer"]

_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Backend(Protocol):
    vocabulary: dict[str, int]
    special_tokens: dict[str, str]
    special_ids: frozenset[int]
    separators_between: int
    fingerprint: str

    def encode(self, texts: Sequence[str]) -> Encoded: ...
    def encode_with_offsets(self, texts: Sequence[str]) -> list[Tokenized]: ...
    def save(self, folder: Path, max_length: int) -> None: ...


class Tokenizer:
    """Turns text into ids, and adds none of its own. A "[SEP]" or "[MASK]" in the text stays text."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        ids = {role: backend.vocabulary[token] for role, token in backend.special_tokens.items()}
        self.cls_id, self.sep_id, self.mask_id = ids["cls_token"], ids["sep_token"], ids["mask_token"]
        self.pad_id, self.unk_id = ids["pad_token"], ids["unk_token"]
        self.special_ids = backend.special_ids
        self.size = max(backend.vocabulary.values()) + 1
        """The highest id plus one: the rows that an embedding needs."""
        self.separators_between = backend.separators_between
        """Separators between the two segments of a pair: 1 for BERT, 2 for RoBERTa and XLM-R."""
        self.fingerprint = backend.fingerprint
        """A hash of all that decides the ids. Saving and loading leave it the same."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The tokenizer in a tokenizer's or a model's folder. Code in that folder is never run."""
        if not files.holds_tokenizer(folder):
            raise ArtifactError(
                f"{folder} holds no tokenizer: no {files.DEFINITION}, vocabulary or SentencePiece model. "
                "Give a folder that has one, or copy the tokenizer's files into this one."
            )
        config = files.read_config(folder)
        if files.needs_transformers(folder, config):
            # Imported here, because it takes seconds.
            from causalbert.tokenizer.transformers_backend import open_with_transformers

            return cls(open_with_transformers(folder))
        return cls(open_definition(folder, config))

    def save(self, folder: Path, max_length: int) -> None:
        """Writes the tokenizer's files, and no others, for a model that reads up to `max_length` tokens."""
        folder.mkdir(parents=True, exist_ok=True)
        self._backend.save(folder, max_length)

    def extends(self, other: Tokenizer) -> bool:
        """Whether each of `other`'s ids means the same token here, so that embeddings trained for it still fit."""
        return other._backend.vocabulary.items() <= self._backend.vocabulary.items()

    def require_readable(self, what: str, *, unknown: int, tokens: int) -> None:
        """Refuses text that is mostly unknown tokens, as text in another script is."""
        if 2 * unknown >= tokens:
            raise ArtifactError(
                f"The tokenizer does not fit {what}: {unknown:,} of its {tokens:,} tokens are unknown. "
                "Use a tokenizer or checkpoint for that language."
            )

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Fastest when given thousands of texts at once."""
        return self._backend.encode(_readable(texts))

    def encode_with_offsets(self, texts: Sequence[str]) -> list[Tokenized]:
        return self._backend.encode_with_offsets(_readable(texts))

    def word_starts(self, texts: Sequence[str], encoded: Encoded, language: str) -> NDArray[np.bool_]:
        """For each token of `encoded`, which is `encode(texts)`, whether it begins a word."""
        if language == "ja" and texts:
            starts = map(japanese_word_starts, _readable(texts), self.encode_with_offsets(texts), strict=True)
            return np.concatenate(list(starts))
        # Without spaces or a dictionary, a token is the best guess at a word.
        return self._word_marks.starts(encoded) if writing_of(language).space else np.ones(len(encoded.ids), np.bool_)

    @cached_property
    def _word_marks(self) -> WordMarks:
        return WordMarks(self._backend.vocabulary, self.size)


def _readable(texts: Sequence[str]) -> list[str]:
    """JSON can hold half of an emoji's surrogate pair, and UTF-8 cannot. Offsets stay as they were."""
    return [text if text.isascii() else _SURROGATE.sub("\ufffd", text) for text in texts]
