"""What a tokenizer returns. No special tokens are added: whoever builds a sequence places them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Encoded:
    """Many texts, end to end."""

    ids: NDArray[np.int32]
    """[tokens of all texts]"""
    lengths: NDArray[np.int64]
    """[texts] Tokens in each text, which may be 0."""

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[int]]) -> Self:
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), np.fromiter(map(len, rows), np.int64))

    @property
    def starts(self) -> NDArray[np.int64]:
        """[texts] Where each text begins in `ids`."""
        return np.cumsum(self.lengths) - self.lengths


@dataclass(frozen=True)
class Tokenized:
    """One text."""

    ids: NDArray[np.int32]
    """[tokens]"""
    offsets: NDArray[np.int32]
    """[tokens, 2] Start and end in characters of the original text, end exclusive."""

    @classmethod
    def of_lists(cls, ids: Sequence[int], offsets: Sequence[tuple[int, int]]) -> Self:
        return cls(np.array(ids, np.int32), np.fromiter(chain.from_iterable(offsets), np.int32).reshape(-1, 2))
