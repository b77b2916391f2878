"""Streams a Hugging Face data set through `datasets`, pinned to one commit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalbert.core.errors import InputError
from causalbert.core.hub import could_be_hub_id
from causalbert.corpus_builders.readers.records import Entry, Reading, page_from_fields

_FILE_SUFFIX = re.compile(r"\.(jsonl?|parquet|txt|xml|warc|wet|csv|tsv|gz|bz2|xz|zst)$", re.IGNORECASE)


def could_be_id(reference: str) -> bool:
    """A mistyped local path is not sent to the hub."""
    looks_local = Path(reference.partition("/")[0]).exists() or _FILE_SUFFIX.search(reference)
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

        dataset = _stream(self.dataset_id, self.config, self.split, self.version)
        number = 0
        try:
            for fields in dataset.shard(dataset.num_shards, self.index):
                yield "hub", page_from_fields(fields, reading.text_field, "row", number := number + 1)
        except (ValueError, DatasetsError) as error:
            raise InputError(f"{self.name}, after row {number}: {error}") from None


def shards(dataset_id: str, config: str | None, split: str) -> list[Shard]:
    from datasets.exceptions import DatasetsError
    from huggingface_hub import dataset_info
    from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]  # of whichever httpx the hub uses

    try:
        commit = str(dataset_info(dataset_id).sha)
        count = _stream(dataset_id, config, split, commit).num_shards
    except (OSError, ValueError, RuntimeError, HTTPError, DatasetsError) as error:
        raise InputError(
            f"--source {dataset_id}: there is no such file, and the hub gave no such data set. {str(error).strip()}"
        ) from None
    return [Shard(dataset_id, config, split, commit, index) for index in range(count)]


def _stream(dataset_id: str, config: str | None, split: str, commit: str) -> Any:
    from datasets import load_dataset

    return load_dataset(dataset_id, config, split=split, revision=commit, streaming=True)
