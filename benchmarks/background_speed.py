"""The cost of indexing a corpus and of retrieving from it, in CPU seconds, and how many candidates get each fragment.

python benchmarks/background_speed.py CORPUS_FOLDER CANDIDATES.jsonl [--copies 10] [--tokenizer HUB_ID]
"""

import argparse
import json
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from tokenizers import Tokenizer

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.shards import shard_paths
from causalbert.core.workspace import Workspace
from causalbert.finetune.background.index import Index
from causalbert.finetune.candidates import read_candidates


def repeated(workspace: Workspace, corpus: Artifact, copies: int) -> Artifact:
    """Each copy's pages count as new ones."""

    def write(folder: Path) -> dict[str, int]:
        for path in shard_paths(corpus):
            table = pq.read_table(path)
            for copy in range(copies):
                pages = pa.array(table["page"].to_numpy() ^ np.uint64(copy))
                pq.write_table(table.drop(["page"]).append_column("page", pages), folder / f"{copy}-{path.name}")
        return {name: corpus.counts[name] * copies for name in ("documents", "sentences")}

    return workspace.produce("repeated", Identity("corpus", corpus.settings), write)


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def watch_memory(megabytes: list[float]) -> None:
    """Without mapped files, which the system takes back when it needs the room."""
    while True:
        memory = psutil.Process().memory_info()
        megabytes.append((memory.rss - getattr(memory, "shared", 0)) / 1e6)
        time.sleep(0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("candidates", type=Path)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--tokenizer", default="google-bert/bert-base-multilingual-cased")
    options = parser.parse_args()
    candidates, megabytes = list(read_candidates(options.candidates)), list[float]()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        corpus = repeated(workspace, Artifact.read(options.corpus), options.copies)
        threading.Thread(target=watch_memory, args=[megabytes], daemon=True).start()
        index, building = timed(lambda: Index.of(workspace, corpus))
        figures = {"sentences": corpus.counts["sentences"], "build_s": building, "peak_mb": max(megabytes)}
        figures["disk_mb"] = sum(path.stat().st_size for path in (workspace.root / "cache").rglob("*")) / 1e6
        for name in ("first_per_s", "again_per_s"):
            found, seconds = timed(lambda: index.fragments(candidates))
            figures[name] = len(candidates) / seconds
    for kind in ("pattern", "clue", "answer"):
        figures[f"{kind}_%"] = 100 * np.mean([any(one.kind == kind for one in some) for some in found])
    figures["any_%"] = 100 * np.mean([bool(some) for some in found])
    texts = [" ".join(one.text for one in some) for some in found if some]
    tokenizer = Tokenizer.from_pretrained(options.tokenizer)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lengths = list(map(len, tokenizer.encode_batch(texts, add_special_tokens=False)))
    figures |= {"median_tokens": np.median(lengths), "p95_tokens": np.percentile(lengths, 95)}
    print(json.dumps({name: round(float(value), 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
