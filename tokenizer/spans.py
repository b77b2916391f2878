"""From character spans to tokens."""

import numpy as np
from numpy.typing import NDArray


def token_range(offsets: NDArray[np.integer], start: int, end: int) -> range:
    """The tokens that overlap the characters from `start` up to `end`, given one text's `offsets` [tokens, 2].

    It is empty where the span holds only what the tokenizer drops, such as spaces. Several tokens can share one
    character (the bytes of an emoji, or "㍿" after NFKC), and then all of them are in the range.
    """
    overlapping = np.flatnonzero(np.maximum(offsets[:, 0], start) < np.minimum(offsets[:, 1], end))
    return range(overlapping[0], overlapping[-1] + 1) if overlapping.size else range(0)
