"""Keeps a task's dev and test sentences out of a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
from ahocorasick_rs import BytesAhoCorasick

from causalbert.core.artifacts import Artifact, Input, fingerprint_of
from causalbert.core.errors import InputError
from causalbert.core.folding import fold
from causalbert.core.tables import TABLE_SUFFIXES, read_rows
from causalbert.corpus_builders.chunks import Chunk, Mask, chunks_of, write_flags
from causalbert.corpus_builders.engine import Engine, Job
from causalbert.corpus_builders.repairs import repaired
from causalbert.corpus_builders.sentences import split_sentences

_DISTINCTIVE_CHARACTERS = 16
"""A shorter sentence turns up inside others by chance, so it counts only where it stands alone."""


@dataclass(frozen=True)
class HeldOut:
    """The folded sentences of dev and test files."""

    name: str
    sentences: frozenset[bytes]

    @classmethod
    def read(cls, references: Sequence[str], language: str) -> Self:
        paths = [Path(reference).expanduser() for reference in references]
        sentences = set()
        for file in (file for path in paths for file in _held_out_files(path)):
            for row in read_rows(file, required=("text",)):
                if not isinstance(text := row.values["text"], str):
                    raise row.error("`text` must be a string.")
                # Repaired as pages are, or an entity would hide the match. A list's "6." is nobody's sentence.
                found = split_sentences(repaired(text)[0], language)
                sentences |= {fold(sentence) for sentence in found if any(map(str.isalpha, sentence))}
        if not sentences:
            raise InputError(f"--decontaminate found no dev or test text in {', '.join(references)}.")
        return cls(", ".join(path.resolve().name for path in paths), frozenset(sentences))

    def as_input(self) -> Input:
        return Input(self.name, fingerprint_of(sorted(sentence.decode() for sentence in self.sentences)))

    def occurs_in(self, sentences: Sequence[str]) -> bool:
        lines = fold("\n".join(sentences)).split(b"\n")
        # The lines are joined because the task may have split its sentences otherwise than we do.
        return not self.sentences.isdisjoint(lines) or bool(self._distinctive.find_matches_as_indexes(b"".join(lines)))

    @cached_property
    def _distinctive(self) -> BytesAhoCorasick:
        return BytesAhoCorasick([one for one in self.sentences if len(one.decode()) >= _DISTINCTIVE_CHARACTERS])


def contaminated_pages(engine: Engine, pages: Artifact, held_out: HeldOut) -> Mask:
    def write(job: Job) -> dict[str, int]:
        job.map("Decontaminating", partial(_flag, held_out, job.folder), chunks_of(pages))
        return {}

    inputs = {"pages": pages.as_input(), "held out": held_out.as_input()}
    return Mask("contaminated", engine.stage("contaminated", {}, inputs, write).path)


def _flag(held_out: HeldOut, folder: Path, chunk: Chunk) -> None:
    pages = chunk.read(["sentences"])["sentences"].to_pylist()
    write_flags(folder, chunk, np.array([held_out.occurs_in(page) for page in pages], dtype=bool))


def _held_out_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"--decontaminate: there is no folder or file {path}.")
    if path.is_file():
        return [path]
    tables = [file for file in sorted(path.iterdir()) if file.suffix.lower() in TABLE_SUFFIXES]
    has_dev = any(file.name.lower().startswith("dev") for file in tables)
    # Without a dev file, fine-tuning splits its dev part from train.
    files = [file for file in tables if file.name.lower().startswith(("dev" if has_dev else "train", "test"))]
    if not files:
        raise InputError(f"--decontaminate: {path} has no dev* or test* file ending in {', '.join(TABLE_SUFFIXES)}.")
    return files
