"""Draws the sentences that a tokenizer learns from, in memory that does not grow with the corpus."""

import numpy as np
import pyarrow.compute as pc

from causalbert.core.artifacts import Artifact
from causalbert.core.shards import read_batches

MAX_SENTENCE_CHARACTERS = 1000


def sample_sentences(corpus: Artifact, count: int, seed: int) -> list[str]:
    """A uniform sample without replacement, or all of a smaller corpus. Overlong sentences are cut."""
    total = corpus.counts["sentences"]
    chosen = np.sort(np.random.default_rng(seed).choice(total, min(count, total), replace=False, shuffle=False))
    sample, passed = [], 0
    for batch in read_batches(corpus, ["sentences"]):
        sentences = batch.column("sentences").flatten()
        first, last = np.searchsorted(chosen, [passed, passed + len(sentences)])
        drawn = sentences.take(chosen[first:last] - passed)
        sample += pc.utf8_slice_codeunits(drawn, 0, MAX_SENTENCE_CHARACTERS).to_pylist()
        passed += len(sentences)
    return sample
