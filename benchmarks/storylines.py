"""How much of crowd's gain over vanilla comes from reading the spans, and how much from the judgments.

    python benchmarks/storylines.py DATA

DATA holds Crowdsourcing-StoryLines as candidates, whose ids start with their topic's number. Both methods get a
search of the same size, by cross-validation over the topics of train and dev. It resumes where it was stopped.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace
from causalbert.finetune.comparison import Entry, run_entries
from causalbert.finetune.metrics import score
from causalbert.finetune.settings import CompareSettings
from causalbert.finetune.significance import paired_difference
from causalbert.finetune.splits import Splits
from causalbert.tokenizer.checkpoint import Checkpoint

# Four trials each. An epoch of crowd costs a tenth of vanilla's, so vanilla's search has the more time.
GRIDS = {
    "vanilla": {"search_epochs": [1, 3], "search_rates": [5e-5, 1.5e-4]},
    "crowd": {"search_epochs": [3, 4], "search_rates": [7e-5, 1e-4]},
}
STEPS = [("vanilla", "judgments"), ("crowd", "label"), ("crowd", "votes"), ("crowd", "judgments")]


def reduced(row, keep):
    """A candidate that is grouped by its topic, and keeps only so much of its judgments."""
    judgments = row.pop("judgments")
    yes = sum(judgments.values())
    kept = {"judgments": judgments, "votes": [len(judgments) - yes, yes], "label": int(2 * yes > len(judgments))}
    return row | {"group": row["id"].partition("_")[0], keep: kept[keep]}


def prepare(source, folder, keep):
    folder.mkdir(parents=True, exist_ok=True)
    for path in source.glob("*.jsonl"):
        rows = (reduced(json.loads(line), keep) for line in path.read_text().splitlines())
        (folder / path.name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def run(arguments, method, keep, tuning):
    data = prepare(arguments.data, arguments.workspace / "data" / keep, keep)
    settings = CompareSettings(
        name=keep, workspace=arguments.workspace, checkpoints=arguments.checkpoint, data=data, **tuning
    )
    checkpoint = Checkpoint.open(Workspace(arguments.workspace), arguments.checkpoint)
    entry = Entry(checkpoint.input.name, checkpoint, method, None)
    return run_entries(settings, Splits.read(data, []), [entry], Processes())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--checkpoint", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--workspace", type=Path, default=Path("workspace/storylines"))
    parser.add_argument("--only", choices=["vanilla", "crowd"], help="Train one method's runs, and report nothing.")
    arguments = parser.parse_args()

    outcomes = {}
    for method in [arguments.only] if arguments.only else ["vanilla", "crowd"]:
        outcome = outcomes[method, "judgments"] = run(
            arguments, method, "judgments", {"search": True, "search_folds": 3, **GRIDS[method]}
        )
        chosen = outcome.arms[0].runs[0].classifiers[0].counts["tuning"]
        for keep in ("label", "votes") if method == "crowd" else ():
            outcomes[method, keep] = run(arguments, method, keep, chosen)
    if arguments.only:
        return

    # Test has too few topics to resample, so the intervals resample its documents.
    documents = [example.candidate.id.rpartition("_")[0] for example in outcome.examples]
    experts = [example.candidate.row.values["expert"] for example in outcome.examples]
    probabilities = {step: np.array([one.probabilities for one in outcomes[step].arms[0].runs]) for step in STEPS}
    for before, step in zip([None, *STEPS], STEPS, strict=False):
        line = f"{step[0]} on {step[1]}:"
        for against, labels in (("majority", outcome.labels.tolist()), ("expert", experts)):
            scores = [100 * score(labels, one, 0.5).average_precision for one in probabilities[step]]
            line += f" {np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f} against the {against};"
        print(line, gain(outcome.labels, probabilities[step], probabilities[before], documents) if before else "")
    for name, after, before in (("judgments", STEPS[3], STEPS[1]), ("everything", STEPS[3], STEPS[0])):
        print(f"From {name}:", gain(outcome.labels, probabilities[after], probabilities[before], documents))


def gain(labels, after, before, documents):
    estimate = paired_difference(labels, after, before, groups=documents)
    low, high = estimate.interval(1)
    return f"gain {100 * estimate.value:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]"


if __name__ == "__main__":
    main()
