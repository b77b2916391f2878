"""Small real corpora, tokenizers and runs for the tests to work on."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from causalbert.core.artifacts import Identity
from causalbert.core.errors import ArtifactError
from causalbert.core.shards import SCHEMA
from causalbert.core.workspace import Workspace

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "launch" / "sample"


def sample_documents():
    lines = (SAMPLE / "web.jsonl").read_text(encoding="utf-8").splitlines()
    return [[f"{sentence}." for sentence in json.loads(line)["text"].rstrip(".").split(". ")] for line in lines]


def write_corpus(root, name, documents, kind="web", language="en"):
    def write(folder):
        rows = [{"id": str(number), "source": "test", "sentences": one} for number, one in enumerate(documents)]
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), folder / "00000.parquet")
        return {"documents": len(documents), "sentences": sum(map(len, documents))}

    identity = Identity("corpus", {"kind": kind, "language": language, "documents": len(documents)})
    return Workspace(root).produce(name, identity, write, overwrite=True)


def metrics(root, name):
    return [json.loads(line) for line in (root / "runs" / name / "metrics.jsonl").read_text().splitlines()]


TINY = {"corpus": "web", "size": "tiny", "steps": 6, "batch_size": 7, "max_length": 32, "learning_rate": 1e-3}


def tiny_settings(root, **changes):
    """A run of a second or so. A change to None brings back the default."""
    settings = {"workspace": root, "precision": "fp32", "log_every": 1, "eval_size": 20, **TINY, **changes}
    if "from" in settings:
        del settings["size"]
    return {name: value for name, value in settings.items() if value is not None}


def pretrain_tiny(root, **changes):
    from causalbert.pretrain.settings import PretrainSettings
    from causalbert.pretrain.training import pretrain

    return pretrain(PretrainSettings.parse(tiny_settings(root, **changes)))


def plan_tiny(root, **changes):
    from causalbert.pretrain.plan import Plan
    from causalbert.pretrain.settings import PretrainSettings

    return Plan.of(PretrainSettings.parse(tiny_settings(root, **changes)))


def pretrain_command(root, launcher=None, **changes):
    arguments = flags(**tiny_settings(root, **changes))
    if launcher is None:
        return [sys.executable, str(ROOT / "pretrain" / "run.py"), *arguments]
    return launch_command(launcher, "pretrain/run.py", *arguments)


def weights_of(root, name, folder="model"):
    from safetensors.torch import load_file

    return load_file(root / "runs" / name / folder / "model.safetensors")


def padded(batch, pad_id=0):
    """A batch of sequences as stock transformers takes it."""
    import torch

    tokens, columns = batch.per_token, {}
    columns["input_ids"], columns["token_type_ids"] = (tokens["ids"], pad_id), (tokens["segments"], 0)
    columns["attention_mask"] = (np.ones_like(tokens["ids"]), 0)
    if "labels" in tokens:
        columns["labels"] = (np.where(tokens["label_weights"] > 0, tokens["labels"], -100), -100)
    return {
        name: torch.nn.utils.rnn.pad_sequence(torch.tensor(values).split(batch.lengths.tolist()), True, padding)
        for name, (values, padding) in columns.items()
    }


def flags(**settings):
    words = []
    for name, value in settings.items():
        words += [
            f"--{name.replace('_', '-')}",
            *([] if value is True else value if isinstance(value, list) else [value]),
        ]
    return [str(word) for word in words]


def launch_command(launcher_flags, script, *arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--main_process_port", port, *launcher_flags]
    return [str(word) for word in (*launcher, ROOT / script, *arguments)]


def environment(**extra):
    # DeepSpeed looks for ninja on the PATH, and the tests may run in an environment that was not activated.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return os.environ | {"PATH": path, "GLOO_SOCKET_IFNAME": loopback, **extra}


def run(command, **options):
    """Runs a command that must succeed, and returns what it said."""
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout + done.stderr


def hub_model(hub_id):
    try:
        return Workspace(ROOT / "no-workspace").find("model", hub_id).paths[0]
    except ArtifactError:
        pytest.skip(f"{hub_id} cannot be downloaded here")


DDP = ["--multi_gpu", "--num_processes", 2]


def zero(stage, *more):
    pytest.importorskip("deepspeed")
    return ["--use_deepspeed", "--zero_stage", stage, "--num_processes", 2, "--gradient_accumulation_steps", 1, *more]
