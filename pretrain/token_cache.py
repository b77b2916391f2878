"""A corpus as token ids in memory-mapped files, made once for each corpus and tokenizer."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from causalbert.core.artifacts import Artifact, Identity, Input
from causalbert.core.encoder.sequences import Integers
from causalbert.core.errors import ArtifactError
from causalbert.core.progress import progress_bar
from causalbert.core.shards import read_batches
from causalbert.core.workspace import Workspace
from causalbert.tokenizer.loading import Tokenizer


@dataclass(frozen=True)
class TokenCache:
    name: str
    holds_pairs: bool
    """Whether every document is [cause, effect]."""
    ids: NDArray[Any]
    sentence_starts: Integers
    """Into `ids`, with the end of the last. No sentence is empty."""
    document_starts: Integers
    """Into `sentence_starts`, with the end of the last. No document is empty."""
    word_starts: NDArray[np.bool_] | None
    unigram_entropy: float
    """In nats: the MLM loss of a model that knows how common each token is, and nothing else."""

    @classmethod
    def of(cls, corpus: Artifact, tokenizer: Tokenizer, workspace: Workspace, *, words: bool) -> Self:
        """Word starts are found only on request, because in Japanese that takes longer than tokenizing."""
        inputs = {"corpus": corpus.as_input(), "tokenizer": Input("tokenizer", tokenizer.fingerprint)}
        identity = Identity("tokens", {"word_starts": words}, inputs)
        cache = workspace.cached(identity, lambda folder: _write(folder, corpus, tokenizer, words))
        counts = cache.counts
        return cls(
            name=corpus.name,
            holds_pairs=_holds_pairs(corpus),
            ids=_mapped(cache.path / "ids.bin", counts["dtype"], counts["tokens"]),
            sentence_starts=_mapped(cache.path / "sentence_starts.bin", "int64", counts["sentences"] + 1),
            document_starts=_mapped(cache.path / "document_starts.bin", "int64", counts["documents"] + 1),
            word_starts=_mapped(cache.path / "word_starts.bin", "bool", counts["tokens"]) if words else None,
            unigram_entropy=counts["unigram_entropy"],
        )

    @property
    def documents(self) -> int:
        return len(self.document_starts) - 1


def _holds_pairs(corpus: Artifact) -> bool:
    return bool(corpus.settings["kind"] == "pairs")


def _mapped(path: Path, dtype: str, size: int) -> NDArray[Any]:
    if not path.exists() or path.stat().st_size != size * np.dtype(dtype).itemsize:
        raise ArtifactError(f"{path} is damaged. Delete {path.parent}, and it will be made again.")
    return np.asarray(np.memmap(path, dtype, mode="r"))


def _write(folder: Path, corpus: Artifact, tokenizer: Tokenizer, words: bool) -> dict[str, Any]:
    dtype = "uint16" if tokenizer.size <= 2**16 else "uint32"
    frequencies, counts, documents_read = np.zeros(tokenizer.size, np.int64), Counter[str](), 0
    with ExitStack() as stack:
        names = ("ids", "sentence_starts", "document_starts", *["word_starts"] * words)
        files = {name: stack.enter_context((folder / f"{name}.bin").open("wb")) for name in names}
        show = stack.enter_context(progress_bar(f"Tokenizing {corpus.name}", corpus.counts["documents"]))

        def append(name: str, values: NDArray[Any]) -> None:
            files[name].write(values.data)

        append("sentence_starts", np.zeros(1, np.int64))
        append("document_starts", np.zeros(1, np.int64))
        rows = max(1, 20_000 * corpus.counts["documents"] // corpus.counts["sentences"])
        for batch in read_batches(corpus, ["sentences"], rows):
            column: pa.ListArray = batch["sentences"]
            texts = column.flatten().to_pylist()
            encoded = tokenizer.encode(texts)
            owners = np.repeat(np.arange(len(column)), column.value_lengths().to_numpy())
            kept = encoded.lengths > 0
            if _holds_pairs(corpus):
                kept &= np.bincount(owners[kept], minlength=len(column))[owners] == 2
            kept_tokens, sizes = np.repeat(kept, encoded.lengths), np.unique_counts(owners[kept]).counts
            ids = encoded.ids[kept_tokens].astype(dtype)

            append("ids", ids)
            append("sentence_starts", counts["tokens"] + np.cumsum(encoded.lengths[kept], dtype=np.int64))
            append("document_starts", counts["sentences"] + np.cumsum(sizes, dtype=np.int64))
            if words:
                append("word_starts", tokenizer.word_starts(texts, encoded, corpus.settings["language"])[kept_tokens])
            frequencies += np.bincount(ids, minlength=tokenizer.size)
            counts.update(tokens=len(ids), sentences=int(kept.sum()), documents=len(sizes))
            counts.update(sentences_without_tokens=int((~kept).sum()))
            documents_read += len(column)
            show(documents_read, "")
    tokenizer.require_readable(
        f"the corpus {corpus.name}", unknown=int(frequencies[tokenizer.unk_id]), tokens=counts["tokens"]
    )
    shares = frequencies[frequencies > 0] / counts["tokens"]
    return {**counts, "dtype": dtype, "unigram_entropy": float(-(shares * np.log(shares)).sum())}
