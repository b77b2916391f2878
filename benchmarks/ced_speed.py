"""Training a critical error detector beside transformers.Trainer, on the same model and batches, in turns.

    python benchmarks/ced_speed.py --data DIR [--pair en-de] [--checkpoint HUB_ID] [--steps N] [--rounds N]

The peer pads each batch to its longest, and has the same precision, a fused AdamW and our allocator setting. Ours
trains the embedding rows of the whole training file, not only those of the timed batches.
"""

import argparse
from itertools import islice
from pathlib import Path

import torch
import transformers
from finetune_speed import our_seconds, race
from trainer_peer import padded_batch, trainer_seconds

from causalbert.core.training.cpu import keep_freed_memory
from causalbert.finetune.critical_errors.settings import TrainSettings
from causalbert.finetune.critical_errors.task import Task
from causalbert.finetune.critical_errors.training import open_inputs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pair", default="en-de")
    parser.add_argument("--checkpoint", default=TrainSettings.model_fields["checkpoint"].default)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    keep_freed_memory()

    settings = TrainSettings(name="speed", data=arguments.data, pairs=arguments.pair, checkpoint=arguments.checkpoint)
    task = Task.of(settings, *open_inputs(settings))
    fit, checkpoint = task.fit(), task.checkpoint
    firsts = [batch for batch, _ in islice(fit.epochs.batches(0), arguments.steps)]
    labelled = (batch.with_per_sequence(labels=batch.per_sequence["targets"]) for batch in firsts)
    batches = [
        padded_batch(one, checkpoint.tokenizer.pad_id, checkpoint.config.type_vocab_size > 1) for one in labelled
    ]
    segments = sum(map(len, firsts))
    runners = {
        "transformers.Trainer": lambda: segments / trainer_seconds(checkpoint.folder, batches),
        "causalbert": lambda: segments / our_seconds(fit, arguments.steps),
    }
    result = race(f"Segments a second, with {torch.get_num_threads()} threads", runners, arguments.rounds)
    real = sum(batch.tokens for batch in firsts) / sum(batch["input_ids"].numel() for batch in batches)
    print(result, f"{1 - real:.0%} of the peer's tokens are padding.", sep="\n")


if __name__ == "__main__":
    main()
