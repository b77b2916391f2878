"""Times the commands around pre-training, on an input and on a tenth of it.

    python benchmarks/commands_speed.py --source TEXT --data DIR [--sentences 250000]

DIR holds candidates as JSON Lines. The model is `tiny`, so that what is timed is the work around it. Each command has a
process of its own. "In Python" is the call of its function, without the interpreter's start and the imports.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from causalbert.core.cards import table

PRETRAIN = "--corpus causal --tokenizer words --steps 1 --short-fraction 0"
FINETUNE = "--checkpoint first --data task --method vanilla --epochs 1"
JOBS = {
    "Tokenizer training": ("tokenizer train", "words --corpus causal --vocab-size 8000"),
    "Token cache, one step and saving": ("pretrain", f"{PRETRAIN} --size tiny --max-length 128 --name first"),
    "The same with a full cache": ("pretrain", f"{PRETRAIN} --size tiny --max-length 128 --name second"),
    "One epoch of fine-tuning, with scoring": ("finetune", f"plain {FINETUNE}"),
    "The same after a search of two trials": ("finetune", f"searched {FINETUNE} --search --search-rates 1e-4 3e-4"),
    "The same with indexing and retrieval": ("finetune", f"informed {FINETUNE} --background causal"),
    "Predicting the training file": ("predict", "task/train.jsonl --classifier plain --output labels.jsonl"),
}
SAVING = ("pretrain", f"{PRETRAIN} --size base --max-length 32 --batch-size 2 --eval-size 2 --name base")

_TIMED_CALL = """
import pkgutil, sys, time
from causalbert.launch.cli import COMMANDS, run_command
pkgutil.resolve_name("causalbert." + COMMANDS[sys.argv[1]].function)
began = time.perf_counter()
run_command(sys.argv[1], sys.argv[2:])
open("seconds", "w").write(str(time.perf_counter() - began))
"""


def timed(folder: Path, command: str, arguments: list[str]) -> list[str]:
    """The whole command's seconds, its function's seconds, and its peak memory."""
    with (folder / "log").open("w") as log:
        began = time.perf_counter()
        words = [sys.executable, "-c", _TIMED_CALL, command, *arguments]
        _, status, usage = os.wait4(subprocess.Popen(words, cwd=folder, stdout=log, stderr=log).pid, 0)
    whole = time.perf_counter() - began
    if status:
        sys.exit(f"causalbert {command} failed:\n{(folder / 'log').read_text()}")
    return [f"{whole:.1f} s", f"{float((folder / 'seconds').read_text()):.1f} s", f"{usage.ru_maxrss / 2**20:.1f} GiB"]


def prepare(folder: Path, given: argparse.Namespace, divisor: int) -> None:
    (folder / "task").mkdir(parents=True)
    for file in given.data.glob("*.jsonl"):
        lines = file.read_bytes().splitlines(keepends=True)
        (folder / "task" / file.name).write_bytes(b"".join(lines[: len(lines) // divisor]))
    source = ["--source", str(given.source.resolve()), "--max-sentences", str(given.sentences // divisor)]
    timed(folder, "corpus build", ["causal", *source])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sentences", type=int, default=250_000)
    given = parser.parse_args()

    with TemporaryDirectory() as root:
        small, large = Path(root, "small"), Path(root, "large")
        prepare(small, given, 10)
        prepare(large, given, 1)
        rows = [
            [title, *timed(small, command, flags.split()), *timed(large, command, flags.split())]
            for title, (command, flags) in JOBS.items()
        ]
        rows.append(["Starting and saving BERT-base", *timed(small, SAVING[0], SAVING[1].split()), "", "", ""])
    print(table(["Job", "A tenth: command", "In Python", "Memory", "Whole: command", "In Python", "Memory"], rows))


if __name__ == "__main__":
    main()
