"""Streams a Hugging Face data set through `datasets`, pinned to one commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalbert.core.errors import InputError
from causalbert.core.hub import could_be_hub_id
from causalbert.corpus_builders.readers.formats import FORMATS
from causalbert.corpus_builders.readers.records import Entry, Reading, page_from_fields
from causalbert.corpus_builders.readers.streams import COMPRESSED_SUFFIXES

_FILE_SUFFIXES = (
    ".txt",
    ".xml",
    *COMPRESSED_SUFFIXES,
    *(end for one in FORMATS.values() for end in one.suffixes),
)


def could_be_id(reference: str) -> bool:
    """A mistyped local path is not sent to the hub."""
    looks_local = Path(reference.partition("/")[0]).exists() or reference.lower().endswith(_FILE_SUFFIXES)
    return could_be_hub_id("corpus", reference) and not looks_local


@dataclass(frozen=True)
class Shard:
    dataset_id: str
    config: str | None
    split: str
    version: str
    index: int
    size: int = 2**20
    """Unknown before it is read. At this size, workers do not download the same shard to share its cleaning."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.dataset_id, self.config, self.split, str(self.index))))

    @property
    def location(self) -> str:
        return self.name

    def read(self, reading: Reading) -> Iterator[tuple[str, Entry]]:
        from datasets.exceptions import DatasetsError

        with _streamed(self.dataset_id, self.config, self.split, self.version) as dataset:
            # Pictures and sound beside the text would be decoded, by packages that may be missing.
            rows = (dataset.decode(False) if dataset.features else dataset).shard(dataset.num_shards, self.index)
        number = 0
        try:
            for fields in rows:
                yield "hub", page_from_fields(fields, reading.text_field, "row", number := number + 1)
        except (ValueError, DatasetsError) as error:
            raise InputError(f"{self.name}, after row {number}: {error}") from None


def shards(dataset_id: str, config: str | None, split: str) -> list[Shard]:
    from datasets.exceptions import DatasetsError
    from huggingface_hub import dataset_info
    from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]  # of whichever httpx the hub uses

    try:
        commit = str(dataset_info(dataset_id).sha)
        with _streamed(dataset_id, config, split, commit) as dataset:
            count = dataset.num_shards
    except (OSError, ValueError, RuntimeError, HTTPError, DatasetsError) as error:
        raise InputError(
            f"--source {dataset_id}: there is no such file, and the hub gave no such data set. {str(error).strip()}"
        ) from None
    return [Shard(dataset_id, config, split, commit, index) for index in range(count)]


@contextmanager
def _streamed(dataset_id: str, config: str | None, split: str, commit: str) -> Iterator[Any]:
    """Making a stream imports torch wherever it is installed, which would cost each worker seconds."""
    import datasets

    has_torch, datasets.config.TORCH_AVAILABLE = datasets.config.TORCH_AVAILABLE, False
    try:
        yield datasets.load_dataset(dataset_id, config, split=split, revision=commit, streaming=True)
    finally:
        datasets.config.TORCH_AVAILABLE = has_torch
