"""The first cached stage: a source's pages, read, cleaned and split into sentences."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import InputError
from causalbert.core.progress import say
from causalbert.corpus_builders.chunks import (
    PAGE_SCHEMA,
    Chunk,
    batched_by,
    digest,
    summed,
    write_chunk,
    write_index,
)
from causalbert.corpus_builders.cleaning import Cleaner
from causalbert.corpus_builders.engine import Engine, Job, load, save
from causalbert.corpus_builders.readers.formats import FORMATS
from causalbert.corpus_builders.readers.records import Damage, Entry, Page, Reading, Skipped
from causalbert.corpus_builders.readers.sources import Part, Sources
from causalbert.corpus_builders.settings import BuildSettings
from causalbert.corpus_builders.writing import describe_drops

SMALLEST_CHUNK, LARGEST_CHUNK = 2**20, 2**24
"""In characters of raw text. Between these, a chunk's size follows the source's, so that all workers have some."""

_CHUNKS_WANTED = 16
_ENTRY_OVERHEAD = 200
_USUAL_EXPANSION = 4
_FAULTS_LISTED = 10
_RECORDED = ("language", "language_filter", "format", "text_field", "skip_damaged")


def read_pages(engine: Engine, sources: Sources, settings: BuildSettings) -> Artifact:
    def write(job: Job) -> dict[str, Any]:
        total = sum(part.size for part in sources.parts)
        chunk_size = min(max(total // _CHUNKS_WANTED, SMALLEST_CHUNK), LARGEST_CHUNK)
        reading = Reading(settings.text_field, settings.format, alone=len(sources.parts) == 1)
        cleaner = Cleaner(settings.language, settings.language_filter)
        reader = _Reader(reading, cleaner, settings.skip_damaged, chunk_size, job.folder, job.scratch)
        lanes = list(_lanes(sources.parts, chunk_size, max(total, 1) / job.workers))
        results = job.map(f"Reading with {job.workers} workers", reader.read, lanes)
        reports = sorted((report for lane in results for report in lane), key=lambda report: report.chunk.path.name)
        write_index(job.folder, (report.chunk for report in reports))
        dropped = summed(report.drops for report in reports)
        damage = [fault for report in reports for fault in report.damage][:_FAULTS_LISTED]
        if not any(report.chunk.rows for report in reports):
            hint = f" Check --language (now {settings.language})." if "other_language_page" in dropped else ""
            hint += f" {damage[0]}" if damage else ""
            raise InputError(f"{sources.name} has no usable text.{hint}{describe_drops(dropped)}")
        return {"pages_read": summed(report.formats for report in reports), "dropped": dropped, "damage": damage}

    recorded = {name: getattr(settings, name) for name in _RECORDED}
    pages = engine.stage("pages", recorded, {"source": sources.as_input()}, write)
    guessed = {name: one.guessed_page for name, one in FORMATS.items() if one.guessed_page}
    for name, count in pages.counts["pages_read"].items():
        if not settings.format and name in guessed:
            others = ", ".join(f"{other} ({page})" for other, page in guessed.items() if other != name)
            say(f"Read plain text as {count:,} pages, each {guessed[name]}. If not, give --format {others}.")
    return pages


@dataclass(frozen=True)
class _Lane:
    """One worker's turn at a group of files. A compressed file cannot be entered in the middle, so all the lanes of a
    group read it through, which is cheap, and take turns at cleaning its chunks, which is not."""

    group: int
    parts: list[Part]
    turn: int
    turns: int


def _lanes(parts: Sequence[Part], chunk_size: int, bytes_per_worker: float) -> Iterator[_Lane]:
    for number, group in enumerate(batched_by(parts, lambda part: part.size, chunk_size)):
        size = sum(part.size for part in group)
        turns = max(1, min(math.ceil(size / bytes_per_worker), size * _USUAL_EXPANSION // chunk_size))
        yield from (_Lane(number, group, turn, turns) for turn in range(turns))


@dataclass
class _Report:
    chunk: Chunk
    formats: Counter[str] = field(default_factory=Counter)
    drops: Counter[str] = field(default_factory=Counter)
    damage: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Reader:
    reading: Reading
    cleaner: Cleaner
    skip_damaged: bool
    chunk_size: int
    folder: Path
    scratch: Path

    def read(self, lane: _Lane) -> list[_Report]:
        reports = []
        for number, entries in enumerate(batched_by(self._entries(lane.parts), _size, self.chunk_size)):
            if number % lane.turns == lane.turn:
                # Kept for each chunk, so that a build resumes inside a file, and with any number of workers.
                name = f"{lane.group:07}-{number:07}"
                if not (report := self.scratch / f"{name}.report").exists():
                    save(report, self._clean(entries, self.folder / f"{name}.parquet"))
                reports.append(load(report))
        return reports

    def _entries(self, parts: Sequence[Part]) -> Iterator[tuple[Part, str, Entry]]:
        for part in parts:
            for format_name, entry in part.read(self.reading):
                if isinstance(entry, Damage) and not self.skip_damaged:
                    raise InputError(f"{part.location}, {entry}\nTo keep what can be read, add --skip-damaged.")
                yield part, format_name, entry

    def _clean(self, entries: Sequence[tuple[Part, str, Entry]], path: Path) -> _Report:
        report = _Report(Chunk(path, 0, 0))
        pages: list[dict[str, Any]] = []
        for part, format_name, entry in entries:
            if isinstance(entry, Damage):
                report.drops["damaged_record"] += 1
                report.damage = [*report.damage, f"{part.name}, {entry}"][:_FAULTS_LISTED]
                continue
            report.formats[format_name] += 1
            if isinstance(entry, Skipped):
                report.drops[f"{entry.reason}_page"] += 1
            elif sentences := self.cleaner.sentences(entry, report.drops):
                key = digest(sentences)
                origin = {"id": entry.id or f"{part.name}:{entry.position}", "source": entry.source or part.name}
                pages.append(
                    {
                        **origin,
                        "url": entry.url,
                        "sentences": sentences,
                        "page": key,
                        "key": key,
                        "page_row": len(pages),
                    }
                )
        report.chunk = write_chunk(path, pages, PAGE_SCHEMA)
        return report


def _size(item: tuple[Part, str, Entry]) -> int:
    entry = item[2]
    return _ENTRY_OVERHEAD + (len(entry.text) if isinstance(entry, Page) else 0)
