"""Times the way to a run's first step, and a late resume's way to its next, on a corpus of the paper's size.

    python benchmarks/pretrain_startup.py --corpus causal [--sentences 20000000] [--size base]

The corpus is repeated to that size, in a temporary workspace. Times are of the whole command, from its start to the
step's row in metrics.jsonl. For the late resume, a checkpoint's step and cursor are moved on by hand.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.shards import shard_paths
from causalbert.core.workspace import Workspace


def repeat(corpus: Artifact, sentences: int, workspace: Workspace) -> Artifact:
    copies = -(-sentences // corpus.counts["sentences"])

    def write(folder: Path) -> dict[str, int]:
        for copy in range(copies):
            for shard in shard_paths(corpus):
                (folder / f"{copy:05}-{shard.name}").symlink_to(shard.resolve())
        return {name: copies * corpus.counts[name] for name in ("documents", "sentences")}

    return workspace.produce("large", Identity("corpus", corpus.settings), write)


def time_next_step(command: list[str], log: Path) -> str:
    """Runs until one more step is logged, then has the run save and stop."""
    logged, began = log.stat().st_size if log.exists() else 0, time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    while not (log.exists() and log.stat().st_size > logged):
        if process.poll() is not None:
            sys.exit(f"This failed: {' '.join(command)}")
        time.sleep(0.02)
    seconds = time.perf_counter() - began
    process.terminate()
    peak_kib = os.wait4(process.pid, 0)[2].ru_maxrss
    return f"{seconds:6.1f} s, peak resident memory {peak_kib / 2**20:.2f} GiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--workspace", type=Path, default=Path("workspace"))
    parser.add_argument("--sentences", type=int, default=20_000_000)
    parser.add_argument("--size", nargs="+", default=["tiny", "base"])
    given = parser.parse_args()

    with TemporaryDirectory() as root:
        workspace = Workspace(Path(root))
        corpus = repeat(Workspace(given.workspace).open("corpus", given.corpus), given.sentences, workspace)
        print(f"{corpus.counts['sentences']:,} sentences in {corpus.counts['documents']:,} documents")
        run = workspace.folder("run", "large")
        command = [sys.executable, "-m", "causalbert.pretrain.run", "--workspace", root, "--corpus", "large"]
        command += ["--log-every", "1", "--size"]
        print(f"cold: tokenizer, token cache, first step {time_next_step([*command, 'tiny'], run / 'metrics.jsonl')}")
        for size in given.size:
            shutil.rmtree(run)
            print(f"{size}: first step   {time_next_step([*command, size], run / 'metrics.jsonl')}")
            path = max(run.glob("checkpoints/step-*/progress.json"))
            saved = json.loads(path.read_text())
            saved["progress"] |= {"step": 850_000, "cursor": [[7, 50, 1000]]}
            path.write_text(json.dumps(saved))
            print(f"{size}: step 850,001 {time_next_step([*command, size], run / 'metrics.jsonl')}")


if __name__ == "__main__":
    main()
