"""The candidates on which two arms disagree most."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

import numpy as np

from causalbert.finetune.candidates import Candidate
from causalbert.finetune.report.blocks import Block, Example, Heading
from causalbert.finetune.report.findings import Findings, Row

_EACH_WAY = 3
_CONTEXT_CHARACTERS = 120


def disagreements(task: Findings) -> list[Block]:
    """Of the comparison with the largest gap, in both directions, so that the choice flatters neither arm."""
    if not task.differences:
        return []
    widest = max(task.differences, key=lambda one: abs(one.estimate.value))
    blocks: list[Block] = []
    for right, wrong in ((widest.first, widest.second), (widest.second, widest.first)):
        if examples := list(_only_one_is_right(task, right, wrong)):
            blocks += [Heading(f"{right.label} is right, and {wrong.label} is wrong", 4), *examples]
    return blocks


def _only_one_is_right(task: Findings, right: Row, wrong: Row) -> Iterator[Example]:
    """In most of their runs."""
    labels, seen = task.outcome.labels, set[str]()
    ours, theirs = (np.mean([run.probabilities for run in row.arm.runs], axis=0) for row in (right, wrong))
    hits, other_hits = (np.mean([run.predicted == labels for run in row.arm.runs], axis=0) for row in (right, wrong))
    for at in sorted(np.flatnonzero((hits > 0.5) & (other_hits < 0.5)), key=lambda at: -abs(ours[at] - theirs[at])):
        example = task.outcome.examples[at]
        if len(seen) < _EACH_WAY and example.candidate.text not in seen:
            seen.add(example.candidate.text)
            votes = f", with {example.votes[1]} of {sum(example.votes)} votes for causal" * any(example.votes)
            yield Example(
                _marked(example.candidate),
                f"{'Causal' if labels[at] else 'Not causal'}{votes}. "
                f"Mean probability: {right.label} {ours[at]:.2f}, {wrong.label} {theirs[at]:.2f}.",
            )


def _marked(candidate: Candidate) -> list[tuple[str, Literal["cause", "effect"] | None]]:
    sides: list[Literal["cause", "effect"] | None] = [None] * len(candidate.text)
    # The shorter of two overlapping spans is marked last, so that both show.
    for role, (start, end) in sorted(candidate.spans.items(), key=lambda item: item[1][0] - item[1][1]):
        sides[start:end] = ["cause" if role.startswith("cause") else "effect"] * (end - start)
    pieces = groupby(zip(candidate.text, sides, strict=True), key=lambda pair: pair[1])
    return [(_shortened("".join(character for character, _ in piece)), side) for side, piece in pieces]


def _shortened(text: str) -> str:
    if len(text) <= 3 * _CONTEXT_CHARACTERS:
        return text
    return f"{text[:_CONTEXT_CHARACTERS]} […] {text[-_CONTEXT_CHARACTERS:]}"
