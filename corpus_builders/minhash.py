"""MinHash over runs of bytes, not words, so that it needs no word splitter and works on unspaced Japanese."""

import numpy as np

from causalbert.core.folding import fold
from causalbert.corpus_builders.chunks import Keys

# Pages with Jaccard similarity s share a band with probability 1 - (1 - s^8)^14: 5% at 0.5, 77% at 0.75, 99% at 0.85.
BANDS, _HASHES_PER_BAND = 14, 8
_SHINGLE_WORDS = 3  # of 8 bytes each: about five English words, or eight Japanese characters
_SHINGLES_AT_ONCE = 2048

# The legacy generator's stream is frozen, so the keys are the same under every NumPy.
_random = np.random.RandomState(0)
_WORD_FACTORS = _random.randint(2**63, size=_SHINGLE_WORDS, dtype=np.uint64) * 2 + 1
_BAND_FACTORS = _random.randint(2**63, size=(BANDS, _HASHES_PER_BAND), dtype=np.uint64) * 2 + 1
_PERMUTATIONS = _random.randint(2**31, size=(BANDS * _HASHES_PER_BAND, 1), dtype=np.uint32) * 2 + 1


def band_keys(text: str) -> Keys:
    """One key for each band. Near-duplicates are likely to share at least one."""
    data = fold(text).ljust(8 * _SHINGLE_WORDS)
    count = len(data) - 8 * _SHINGLE_WORDS + 1
    words = np.ndarray((_SHINGLE_WORDS, count), dtype="<u8", buffer=data, strides=(8, 1))  # overlapping views
    shingles = np.zeros(count, dtype=np.uint64)
    for word, factor in zip(words, _WORD_FACTORS, strict=True):
        shingles = (shingles ^ word) * factor
        shingles ^= shingles >> 32
    hashes = shingles.astype(np.uint32)
    slabs = (hashes[start : start + _SHINGLES_AT_ONCE] for start in range(0, count, _SHINGLES_AT_ONCE))
    signature = np.min([(_PERMUTATIONS * slab).min(axis=1) for slab in slabs], axis=0)
    keys: Keys = (signature.reshape(BANDS, _HASHES_PER_BAND) * _BAND_FACTORS).sum(axis=1)
    return keys
