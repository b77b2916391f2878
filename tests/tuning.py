"""Quick fine-tuning runs on the bundled sample."""

import json

from causalbert.core.workspace import Workspace
from causalbert.finetune.learning import fit_for
from causalbert.finetune.settings import FinetuneSettings
from causalbert.finetune.splits import Splits
from causalbert.finetune.task import Task
from causalbert.finetune.training import finetune
from causalbert.tokenizer.checkpoint import Checkpoint
from support import SAMPLE

DATA = SAMPLE / "candidates"
QUICK = {"data": DATA, "epochs": 1, "learning_rate": 1e-3, "precision": "fp32"}


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def probabilities(folder):
    return [row["probability"] for row in rows_of(folder / "test_predictions.jsonl")]


def tune(root, checkpoint, name="it", **changes):
    return finetune(FinetuneSettings(name=name, workspace=root, checkpoint=checkpoint, **QUICK | changes))


def changed_data(folder, change, parts=("train", "dev", "test")):
    folder.mkdir()
    for path in DATA.glob("*.jsonl"):
        rows = [change(row) if path.stem in parts else row for row in rows_of(path)]
        (folder / path.name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def task_of(checkpoint, data=DATA, **settings):
    settings = FinetuneSettings(name="it", checkpoint=checkpoint, **QUICK | {"data": data} | settings)
    opened = Checkpoint.open(Workspace(checkpoint.parent), str(checkpoint), packed_only=False)
    return Task.of(settings, opened, Splits.read(data, []))


def start_of(task):
    """The starting model, without dropout, and the first batch."""
    fit = fit_for(task, task.tuning)
    return fit.model(fit.config, fit.pretrained).eval(), next(fit.epochs.batches(0))[0]
