"""Encodes each distinct word once. Text repeats its words so much that little is left for the tokenizer to do."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalbert.tokenizer.encoded import Encoded

_MAX_CHARACTERS = 4_000_000
_ID_BYTES = np.dtype(np.int32).itemsize


class WordCache:
    """Only for tokenizers whose ids for "a b" are those for "a" and then those for "b"."""

    def __init__(self, encode: Callable[[Sequence[str]], Encoded], max_characters: int = _MAX_CHARACTERS) -> None:
        self._encode = encode
        self._max_characters = max_characters
        self._ids: dict[str, bytes] = {}
        self._characters = 0

    def encode(self, texts: Sequence[str]) -> Encoded:
        split = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
        words = split.flatten().dictionary_encode()
        distinct = self._look_up(words.dictionary.to_pylist())
        ids_of_distinct = pa.LargeListArray.from_arrays(np.append(distinct.starts, distinct.ids.size), distinct.ids)
        ids_of_words = ids_of_distinct.take(words.indices)
        text_bounds = ids_of_words.offsets.to_numpy()[split.offsets.to_numpy()]
        return Encoded(ids_of_words.flatten().to_numpy().copy(), np.diff(text_bounds))

    def _look_up(self, words: list[str]) -> Encoded:
        if self._characters > self._max_characters:
            # The common words are back after one batch, so a cleverer eviction would gain little.
            self._ids, self._characters = {}, 0
        known = self._ids
        self._learn([word for word in words if word not in known], known)
        rows = [known[word] for word in words]
        return Encoded(np.frombuffer(b"".join(rows), np.int32), np.fromiter(map(len, rows), np.int64) // _ID_BYTES)

    def _learn(self, words: list[str], known: dict[str, bytes]) -> None:
        encoded = self._encode(words)
        packed, bounds = encoded.ids.tobytes(), [0, *(np.cumsum(encoded.lengths) * _ID_BYTES).tolist()]
        known.update((word, packed[bounds[index] : bounds[index + 1]]) for index, word in enumerate(words))
        self._characters += sum(map(len, words))
