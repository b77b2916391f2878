"""The cached stages that tag pages with the recognizer, once, and cut passages or pairs from what it found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from causalbert.core.artifacts import Artifact, Input
from causalbert.core.errors import InputError
from causalbert.core.languages import LANGUAGES
from causalbert.corpus_builders.chunks import Chunk, Mask, chunks_of, summed, write_chunk, write_index, write_table
from causalbert.corpus_builders.engine import Engine, Job
from causalbert.corpus_builders.kinds import MINED_KINDS, RELATION
from causalbert.corpus_builders.recognizer.model import Recognizer
from causalbert.corpus_builders.selection import surviving

_FIELDS = attrgetter(*RELATION.names)


@dataclass(frozen=True)
class Tagger:
    """Names a recognizer, so that each worker can load its own."""

    language: str
    weights: Path | None
    clues: Path | None
    fingerprint: str

    @classmethod
    def of(cls, language: str, weights: Path | None, clues: Path | None) -> Self:
        weights, clues = (path and path.absolute() for path in (weights, clues))
        return cls(language, weights, clues, Recognizer.load(language, weights, clues).fingerprint)

    def as_input(self) -> Input:
        name = ", ".join(path.name for path in (self.weights, self.clues) if path) or "built in"
        return Input(name, self.fingerprint)

    def tag(self, duplicates: Sequence[Mask], folder: Path, chunk: Chunk) -> tuple[int, Counter[str]]:
        drops: Counter[str] = Counter()
        wanted = surviving(np.ones(chunk.rows, dtype=bool), duplicates, chunk, "page", drops)
        pages = chunk.read(["sentences"])["sentences"].to_pylist()
        find = _loaded(self).find
        found = [find(page) if keep else [] for page, keep in zip(pages, wanted, strict=True)]
        drops["no_causality_page"] = int(wanted.sum()) - sum(map(bool, found))
        column = pa.array([list(map(_FIELDS, page)) for page in found], pa.list_(RELATION))
        write_table(folder / chunk.path.name, pa.table({"relations": column}))
        return sum(map(len, found)), drops


@lru_cache(maxsize=2)
def _loaded(tagger: Tagger) -> Recognizer:
    recognizer = Recognizer.load(tagger.language, tagger.weights, tagger.clues)
    if recognizer.fingerprint != tagger.fingerprint:
        raise InputError("The recognizer's clues or weights changed during the build. Repeat the command.")
    return recognizer


def tag_pages(engine: Engine, pages: Artifact, duplicates: Sequence[Mask], tagger: Tagger) -> Artifact:
    """For each chunk of pages, a file of the same name and rows that holds their relations."""

    def write(job: Job) -> dict[str, Any]:
        results = list(job.map("Tagging", partial(tagger.tag, duplicates, job.folder), chunks_of(pages)))
        return {"relations": sum(found for found, _ in results), "dropped": summed(drops for _, drops in results)}

    inputs = {"pages": pages.as_input(), "recognizer": tagger.as_input()}
    return engine.stage("relations", {"without": [mask.reason for mask in duplicates]}, inputs, write)


def mine(engine: Engine, kind: str, pages: Artifact, relations: Artifact) -> Artifact:
    def write(job: Job) -> dict[str, Any]:
        cut = partial(_mine_chunk, kind, LANGUAGES[pages.settings["language"]].space, relations.path, job.folder)
        results = list(job.map("Mining", cut, chunks_of(pages)))
        write_index(job.folder, (chunk for chunk, _ in results))
        return {"dropped": summed(drops for _, drops in results)}

    return engine.stage(kind, {}, {"relations": relations.as_input()}, write)


def _mine_chunk(kind: str, space: str, tags: Path, folder: Path, chunk: Chunk) -> tuple[Chunk, Counter[str]]:
    drops: Counter[str] = Counter()
    relations = chunk._replace(path=tags / chunk.path.name).read()["relations"].to_pylist()
    pages = chunk.read().filter(pa.array(map(bool, relations), pa.bool_())).to_pylist()
    documents = [
        document
        for page in pages
        for document in MINED_KINDS[kind].mine(page, relations[page["page_row"]], space, drops)
    ]
    return write_chunk(folder / chunk.path.name, documents, MINED_KINDS[kind].schema), drops
