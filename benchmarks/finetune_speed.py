"""Fine-tuning beside transformers.Trainer, and predicting beside a batched pipeline, in turns in one process.

    python benchmarks/finetune_speed.py --data DIR [--checkpoint HUB_ID] [--steps N] [--rounds N]

The peers get the same model, the same batches and bf16, and gain from our allocator setting. They have no role
embeddings to add. The pipeline gets its texts in the file's order, and again sorted, which spares it most padding.
"""

import argparse
import statistics
import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers
from trainer_peer import now, padded_batch, trainer_seconds

from causalbert.core.training.cpu import keep_freed_memory
from causalbert.core.training.processes import DTYPES, Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.classifier import Classifier
from causalbert.finetune.fitting import Epochs
from causalbert.finetune.learning import fit_for, tuned_inputs
from causalbert.finetune.settings import FinetuneSettings
from causalbert.finetune.splits import Splits
from causalbert.finetune.task import Task
from causalbert.tokenizer.checkpoint import Checkpoint


def our_seconds(fit, steps):
    """The real loop over the first batches of the whole task, twice. The second pass is timed."""
    asked = []

    class FirstBatchesTwice(Epochs):
        def batches(self, done, cursor=None):
            for _ in range(2):
                for batch in islice(Epochs.batches(self, 0), steps):
                    asked.append(now())
                    yield batch
            asked.append(now())
            yield batch

    FirstBatchesTwice.steps = 2 * steps + 1
    with tempfile.TemporaryDirectory() as scratch:
        replace(fit, epochs=FirstBatchesTwice(**vars(fit.epochs))).run(Processes(), Path(scratch))
    return asked[-1] - asked[-1 - steps]


def second_pass_seconds(predict):
    predict()
    began = now()
    predict()
    return now() - began


def race(title, runners, rounds):
    """Each runner returns its candidates a second."""
    speeds = np.array([[run() for run in runners.values()] for _ in range(rounds)])
    medians = [statistics.median(column) for column in speeds.T]
    lines = (
        f"  {name:<24}{one:>9,.1f}/s  {one / medians[0]:5.2f}x" for name, one in zip(runners, medians, strict=True)
    )
    return "\n".join([title, *lines])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--checkpoint", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--methods", nargs="+", default=["vanilla", "crowd"])
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--candidates", type=int, default=1000, help="How many to predict.")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    keep_freed_memory()

    checkpoint, splits = (
        Checkpoint.open(Workspace(Path("workspace")), arguments.checkpoint),
        Splits.read(arguments.data, []),
    )
    shared = {"name": "speed", "checkpoint": arguments.checkpoint, "data": arguments.data}
    tasks = {
        method: Task.of(FinetuneSettings(method=method, **shared), checkpoint, splits)
        for method in dict.fromkeys(["vanilla", *arguments.methods])
    }
    fits = {method: fit_for(task, task.tuning) for method, task in tasks.items()}
    firsts = {
        method: [batch for batch, _ in islice(fit.epochs.batches(0), arguments.steps)] for method, fit in fits.items()
    }
    counts = {method: sum(one.items.tokens if one.items else len(one) for one in firsts[method]) for method in fits}
    batches = [padded_batch(batch, checkpoint.tokenizer.pad_id) for batch in firsts["vanilla"]]
    trainers = {"transformers.Trainer": lambda: counts["vanilla"] / trainer_seconds(checkpoint.folder, batches)}
    for method, fit in fits.items():
        trainers[method] = lambda method=method, fit=fit: counts[method] / our_seconds(fit, arguments.steps)

    rows = [example.candidate.row.values for example in splits.train[: arguments.candidates]]
    texts, processes = [row["text"] for row in rows], Processes()
    pipeline = transformers.pipeline(
        "text-classification",
        str(checkpoint.folder),
        dtype=DTYPES[processes.choose_precision(None)],
        device=processes.device,
        batch_size=32 if processes.device.type == "cpu" else 256,
    )
    predictors = {
        name: lambda given=given: len(rows) / second_pass_seconds(lambda: pipeline(given, truncation=True))
        for name, given in {"pipeline": texts, "pipeline, texts sorted": sorted(texts, key=len)}.items()
    }
    for method, fit in fits.items():
        weights = fit.model(fit.config, fit.pretrained).state_dict()
        classifier = Classifier(tuned_inputs(tasks[method], tasks[method].tuning), weights)
        predictors[method] = lambda one=classifier: len(rows) / second_pass_seconds(lambda: one.predict(rows))

    results = [race("Training", trainers, arguments.rounds), race("Predicting", predictors, arguments.rounds)]
    print(f"Candidates a second, on {processes.device.type} with {torch.get_num_threads()} threads", *results, sep="\n")


if __name__ == "__main__":
    main()
