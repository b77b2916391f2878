"""Times corpus builds, a plain datatrove pipeline and every reader, and prints a Markdown table.

    python benchmarks/corpus_speed.py            # needs spaCy for the plain pipeline: pip install -e '.[bench]'
    python benchmarks/corpus_speed.py --scale    # instead: one and ten times the English text

A build is a fresh process with an empty cache, start-up included. A megabyte is 10^6 bytes of text as UTF-8.
--data is a folder with text/{en,ja}-{web,wiki}.jsonl.zst, a task to keep out in candidates/storylines/, and in formats/
one small file for each reader to time, whose name starts with "ja" if it is Japanese.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson
import pyarrow as pa

from causalbert.corpus_builders.cleaning import Cleaner
from causalbert.corpus_builders.readers.records import Page, Reading
from causalbert.corpus_builders.readers.sources import File
from causalbert.corpus_builders.readers.streams import numbered_lines
from causalbert.corpus_builders.recognizer.model import Recognizer

CLI = [sys.executable, "-c", "from causalbert.launch.cli import main; main()"]
READER_SECONDS = 1.5


@dataclass(frozen=True)
class Source:
    path: Path
    pages: int
    megabytes: float


def pages_of(*paths: Path) -> Iterator[dict]:

    return (orjson.loads(line) for path in paths for _, line in numbered_lines(path))


def write_source(path: Path, pages: Iterable[dict]) -> Source:

    count = size = 0
    with pa.output_stream(path, compression="zstd") as file:
        for page in pages:
            file.write(orjson.dumps(page) + b"\n")
            count, size = count + 1, size + len(page["text"].encode())
    return Source(path, count, size / 1e6)


def print_row(label: str, megabytes: float, cpu_seconds: float, wall: str = "", memory: str = "") -> None:
    cells = [label, f"{megabytes:,.0f}", f"{cpu_seconds:.1f}", f"{megabytes / cpu_seconds:.1f}", wall, memory]
    print(f"| {' | '.join(cells)} |", flush=True)


def time_command(label: str, source: Source, command: list) -> float:
    """Prints a row and returns the CPU seconds of all the command's processes. Memory is the largest one's peak."""
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed:\n{messages}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    peak_megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print_row(label, source.megabytes, cpu_seconds, f"{time.perf_counter() - start:.1f}", f"{peak_megabytes:.0f}")
    return cpu_seconds


def time_build(label: str, source: Source, kind: str, *options: str, workers: int = 1, cached: bool = False) -> float:
    workspace = source.path.parent / "workspace"
    if not cached:
        shutil.rmtree(workspace, ignore_errors=True)
    arguments = ["corpus", "build", kind, "--source", source.path, "--workspace", workspace, "--workers", str(workers)]
    return time_command(label, source, [*CLI, *arguments, *options])


def plain_pipeline(source: Path) -> None:
    """What one would write first: datatrove's reader and writer, spaCy's sentencizer, and the same recognizer."""
    import spacy
    from datatrove.data import Document
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import ParquetWriter

    def passages(documents, rank, world_size):
        nlp, recognizer = spacy.blank("en"), Recognizer.load("en")
        nlp.add_pipe("sentencizer")
        nlp.max_length = 10**7
        for document in documents:
            sentences, free = [one.text.strip() for one in nlp(document.text).sents], 0
            for relation in recognizer.find(sentences):
                if relation.cause.sentence >= free:
                    start = max(free, relation.cause.sentence - 3)
                    free = start + 7
                    yield Document("\n".join(sentences[start:free]), f"{document.id}#{start}")

    output = source.parent / "plain"
    steps = [JsonlReader(str(source.parent), glob_pattern=source.name), passages, ParquetWriter(str(output))]
    LocalPipelineExecutor(steps, logging_dir=str(output / "logs")).run()


def time_builds(data: Path, scratch: Path) -> float:
    """Returns how many times the plain pipeline's CPU time is ours."""
    web = write_source(scratch / "web.jsonl.zst", pages_of(data / "text/en-web.jsonl.zst"))
    plain = time_command("plain pipeline, English web", web, [sys.executable, __file__, "--plain", web.path])
    ours = time_build("`causal`, English web", web, "causal")
    time_build("then `pairs`, from the cache", web, "pairs", cached=True)
    time_build("then `web --match causal`, from the cache", web, "web", "--match", "causal", cached=True)
    time_build("`causal`, English web, 2 workers", web, "causal", workers=2)
    task = str(data / "candidates/storylines")
    time_build("`web`, English web", web, "web")
    time_build("`web --decontaminate`", web, "web", "--decontaminate", task)
    time_build("`web --dedup near`", web, "web", "--dedup", "near")
    wiki = write_source(scratch / "wiki.jsonl.zst", pages_of(data / "text/en-wiki.jsonl.zst"))
    time_build("`causal`, English Wikipedia", wiki, "causal")
    japanese = write_source(scratch / "ja.jsonl.zst", pages_of(*sorted(data.glob("text/ja-*"))))
    time_build("`causal`, Japanese Wikipedia and Wikinews", japanese, "causal", "--language", "ja")
    return plain / ours


def time_readers(data: Path) -> None:
    """Reading, cleaning and splitting in this process, over and over. Megabytes count the markup too."""

    for path in sorted((data / "formats").iterdir()):
        cleaner, size = Cleaner("ja" if path.name.startswith("ja") else "en", "none"), 0
        start = time.process_time()
        while time.process_time() - start < READER_SECONDS:
            for _, entry in File(path, path.name, 0, "").read(Reading()):
                if isinstance(entry, Page):
                    cleaner.sentences(entry, Counter())
                    size += len(entry.text.encode())
        print_row(f"reader: `{path.name}`", size / 1e6, time.process_time() - start)


def time_scale(data: Path, scratch: Path) -> None:
    for copies in (1, 10):
        # A number in every sentence keeps the copies from being dropped as duplicates.
        pages = (
            page | {"text": page["text"].replace(" ", f" {copy} ", 1).replace(". ", f" {copy}. ")}
            for copy in range(copies)
            for page in pages_of(*sorted(data.glob("text/en-*")))
        )
        source = write_source(scratch / "copies.jsonl.zst", pages)
        time_build(f"`causal`, all English text × {copies}, {source.pages:,} pages", source, "causal")
        time_build("then `web --match causal`", source, "web", "--match", "causal", cached=True)
        cache = sum(path.stat().st_size for path in (scratch / "workspace/cache").rglob("*"))
        print(f"The cache holds {cache / 1e6:,.0f} MB.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--plain", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plain:
        return plain_pipeline(arguments.plain)
    print("| Run | MB | CPU s | MB/s a core | Wall s | Peak memory, MB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.scale:
            return time_scale(arguments.data, Path(scratch))
        ratio = time_builds(arguments.data, Path(scratch))
    time_readers(arguments.data)
    return print(f"\nThe plain pipeline takes {ratio:.1f} times the CPU time.")


if __name__ == "__main__":
    main()
