"""What went into a comparison: its corpora, pre-training, fine-tuning and annotators."""

from collections.abc import Iterable, Sequence
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.finetune.agreement import percent
from causalbert.finetune.report.blocks import Block, Column, Paragraph, Table, filled_table
from causalbert.finetune.report.findings import Findings, Row
from causalbert.finetune.report.wording import short

_TUNED = ("epochs", "learning_rate", "batch_size")
_PAPER_KAPPA = 0.67


def by_checkpoint(tasks: Sequence[Findings]) -> dict[str, Row]:
    return {row.arm.checkpoint: row for task in tasks for row in task.rows}


def pretraining(tasks: Sequence[Findings]) -> list[Block]:
    rows = by_checkpoint(tasks)
    tokenizers = list(dict.fromkeys(row.pretraining.tokenizer for row in rows.values()))
    repeated = any(row.checkpoints > 1 for row in rows.values())

    def cells(label: str, row: Row) -> list[str]:
        run = row.pretraining
        return [
            label,
            run.start if any(other.pretraining.parents for other in rows.values()) and run.steps else "",
            ", ".join(run.corpora),
            str(row.checkpoints) * repeated,
            run.shape,
            f"#{tokenizers.index(run.tokenizer) + 1}, {short(run.vocabulary)}",
            *("" if count is None else short(count) for count in (run.sentences, run.steps, run.tokens, run.epochs)),
            percent(run.random_next_share),
        ]

    names = (Column(heading, "name") for heading in ("Checkpoint", "From", "Corpus"))
    numbers = map(Column, ("Seeds", "Size", "Tokenizer", "Sentences", "Steps", "Tokens", "Epochs", "Random next"))
    note = (
        "Of each checkpoint's last run. Size is layers × width. Tokenizers with the same number are identical. "
        "Random next is the share of next-sentence pairs that were random."
    )
    return [filled_table([*names, *numbers], [cells(*one) for one in rows.items()]), Paragraph(note, "aside")]


def corpora(artifacts: Sequence[Artifact]) -> list[Block]:
    def cells(corpus: Artifact) -> list[str]:
        counts, dropped = corpus.counts, corpus.counts.get("dropped", {})
        commonest = sorted(dropped, key=lambda reason: -dropped[reason])[:2]
        return [
            corpus.name,
            *(corpus.settings.get(name, "") for name in ("kind", "language")),
            *(f"{counts[name]:,}" if counts.get(name) else "" for name in ("documents", "sentences", "relations")),
            ", ".join(f"{reason.replace('_', ' ')} ({short(dropped[reason])})" for reason in commonest),
        ]

    columns = [
        *(Column(heading, "name") for heading in ("Corpus", "Kind", "Language")),
        *map(Column, ("Documents", "Sentences", "Relations")),
        Column("Most dropped", "name"),
    ]
    return [filled_table(columns, [cells(corpus) for corpus in artifacts])] if artifacts else []


def tuned(classifier: Artifact) -> dict[str, Any]:
    """What it was trained with, which a search may have chosen."""
    values = classifier.settings | classifier.counts.get("tuning", {})
    return {name: values.get(name) for name in _TUNED}


def finetuning(task: Findings) -> list[Block]:
    def cells(row: Row) -> list[str]:
        classifiers = [classifier for run in row.arm.runs for classifier in run.classifiers]
        return [
            row.label,
            *(_span(tuned(one)[name] for one in classifiers) for name in _TUNED),
            _span(one.counts.get("threshold") for one in classifiers),
        ]

    columns = [Column("Arm", "name"), *map(Column, ("Epochs", "Learning rate", "Batch size", "Threshold"))]
    rows = [cells(row) for row in task.rows]
    if rows[1:] and all(row[1:] == rows[0][1:] for row in rows):
        rows = [["All", *rows[0][1:]]]
    return [filled_table(columns, rows)]


def _span(values: Iterable[Any]) -> str:
    known = sorted(value for value in values if value is not None)
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (*known[:1], *known[-1:])))


def annotators(task: Findings) -> list[Block]:
    if task.agreement is None:
        return []
    summary = Paragraph(f"Training data: {task.agreement} The paper's data has a kappa of {_PAPER_KAPPA}.")
    note = "Against the others: how often they oppose the other annotators' majority, where there is one."
    if learner := next((row for row in task.rows if row.unreliability), None):
        note += f" The unreliability is what the arm {learner.label} learned."
    headings, rows = task.agreement.with_unreliability(learner.unreliability if learner else {}).table()
    columns = [Column(headings[0], "name"), *map(Column, headings[1:])]
    return [summary, Table(columns, rows), Paragraph(note, "aside")] if rows else [summary]
