"""The peer of the fine-tuning benchmarks: `transformers.Trainer`, with dynamic padding, on batches that we choose."""

import tempfile
import time

import torch
from padding import padded_inputs
from transformers import AutoModelForSequenceClassification, Trainer, TrainerCallback, TrainingArguments

from causalbert.core.training.processes import Processes


def padded_batch(batch, pad_id, with_segments=False):
    labels = torch.tensor(batch.per_sequence["labels"]).long()
    return padded_inputs(batch, pad_id=pad_id, segments=with_segments) | {"labels": labels}


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class Stopwatch(TrainerCallback):
    def __init__(self):
        self.ends = []

    def on_step_end(self, args, state, control, **_):
        self.ends.append(now())


def trainer_seconds(folder, batches):
    """Trains on the padded batches twice, and times the second pass, when every shape is warm."""
    processes, stopwatch = Processes(), Stopwatch()
    model = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=2, attn_implementation="sdpa")
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch,
            num_train_epochs=2,
            per_device_train_batch_size=1,  # one ready batch
            bf16=processes.choose_precision(None) == "bf16",
            use_cpu=processes.device.type == "cpu",
            optim="adamw_torch_fused",
            weight_decay=0.01,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
            remove_unused_columns=False,
            dataloader_pin_memory=processes.device.type == "cuda",
        )
        Trainer(model, arguments, lambda ready: ready[0], batches, callbacks=[stopwatch]).train()
    return stopwatch.ends[-1] - stopwatch.ends[len(batches) - 1]
