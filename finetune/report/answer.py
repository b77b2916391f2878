"""The verdict in words, and what it does not cover."""

from collections.abc import Iterator, Sequence

from causalbert.core.cards import SAMPLE_NOTICE
from causalbert.finetune.report.blocks import Paragraph
from causalbert.finetune.report.contrasts import FACTORS
from causalbert.finetune.report.findings import Difference, Findings
from causalbert.finetune.report.pretraining import NOT_ON_RECORD
from causalbert.finetune.report.wording import between, counted, listed, points, signed

_MOST_NAMED = 3
_FEW_GROUPS = 10
_ACROSS = {"checkpoint": "between checkpoints", "method": "between methods", "background": "from background knowledge"}


def differences_of(tasks: Sequence[Findings]) -> list[Difference]:
    return [difference for task in tasks for difference in task.differences]


def opening(tasks: Sequence[Findings], caveats: Sequence[str]) -> list[Paragraph]:
    first, *others = answers(tasks)
    return [
        Paragraph(first, "answer"),
        *map(Paragraph, others),
        *(Paragraph(text, "warning") for text in warnings(tasks, caveats)),
    ]


def answers(tasks: Sequence[Findings]) -> list[str]:
    """A sentence on the checkpoints, one on the methods and one on background knowledge, for those that vary."""
    everything = differences_of(tasks)
    by_factor = ([one for one in everything if one.factor == factor] for factor in FACTORS)
    return [_answer(some, len(everything), len(tasks) > 1) for some in by_factor if some] or [_best_scores(tasks)]


def _answer(differences: Sequence[Difference], comparisons: int, name_data: bool) -> str:
    by_size = sorted(differences, key=lambda one: -abs(one.estimate.value))
    found = [one for one in by_size if one.estimate.differs(comparisons)]

    def where(one: Difference) -> str:
        return f" on {one.data}" if name_data else ""

    if not found:
        one = by_size[0]
        gap = f"the largest of {len(differences)} gaps" if by_size[1:] else "the gap"
        return (
            f"There is no detectable difference {_ACROSS[one.factor]}: {gap}, {one.first.label} against "
            f"{one.second.label}{where(one)}, is {signed(one.estimate.value)} points of average precision, "
            f"in an interval of {between(one.estimate.interval(comparisons))}."
        )
    wins: list[str] = []
    last_winner = None
    for one in found[:_MOST_NAMED]:
        winner, loser = (one.first, one.second) if one.estimate.value > 0 else (one.second, one.first)
        low, high = sorted(map(abs, one.estimate.interval(comparisons)))
        unit, interval = ("", "") if wins else (" points of average precision", "interval ")
        who = loser.label if winner is last_winner else f"{winner.label} beats {loser.label}{where(one)}"
        last_winner = winner
        wins.append(f"{who} by {points(abs(one.estimate.value))}{unit} ({interval}{points(low)} to {points(high)})")
    clauses = [listed(wins)]
    if unnamed := len(found) - len(wins):
        clauses.append(f"there is a difference in {counted(unnamed, 'more comparison')}")
    if others := len(differences) - len(found):
        clauses.append(f"there is no detectable difference in {counted(others, 'other comparison')}")
    return f"{'; '.join(clauses)}."


def _best_scores(tasks: Sequence[Findings]) -> str:
    best = [(task, max(task.rows, key=lambda row: row.mean("average_precision"))) for task in tasks]
    scores = [
        f"{row.label} has an average precision of {points(row.mean('average_precision'))} on {task.outcome.data} "
        f"(chance is {points(task.chance)})"
        for task, row in best
    ]
    return f"{listed(scores)}; no arms were compared."


def warnings(tasks: Sequence[Findings], caveats: Sequence[str]) -> list[str]:
    """Several tasks and methods share their checkpoints, and each thing is said once."""
    sample = [SAMPLE_NOTICE] * any(task.outcome.sample for task in tasks)
    return list(dict.fromkeys([*sample, *caveats, *_limits(tasks)]))


def _limits(tasks: Sequence[Findings]) -> Iterator[str]:
    differences = differences_of(tasks)
    for one in differences:
        if one.confounds:
            pair = f"{one.first.arm.checkpoint} and {one.second.arm.checkpoint}"
            differ = "may differ" if one.confounds == [NOT_ON_RECORD] else "differ"
            yield f"{pair} {differ} in more than their corpus: {listed(one.confounds)}."
        if len(lengths := one.first.lengths | one.second.lengths) > 1:
            yield (
                f"{one.first.label} and {one.second.label} read up to {listed([*map(str, sorted(lengths))])} tokens "
                f"of a candidate. If {one.data} has longer ones, give them all --max-length {min(lengths)}."
            )

    compared = [(one.factor, row) for one in differences for row in (one.first, one.second)]
    repeats = {row.arm.checkpoint: row.checkpoints for factor, row in compared if factor == "checkpoint"}
    if once := [label for label, count in repeats.items() if count == 1]:
        who = "Each arm" if len(once) == len(repeats) else f"{'Each of ' * (len(once) > 1)}{listed(once)}"
        yield f"{who} was pre-trained once, so the verdict speaks of these checkpoints, not of their corpora."
    replicates = {row.checkpoints if row.checkpoints > 1 else len(row.scores) for _, row in compared}
    if 1 in replicates:
        yield (
            "With one fine-tuning seed, the intervals leave out the spread between seeds, "
            "so the verdict speaks of these classifiers only. Use --seeds 3 or more."
        )
    if 2 in replicates:
        yield "Two seeds say little about the spread between seeds, so the intervals are rough. Use three or more."
    for task in tasks:
        data = task.outcome.data
        yield from (f"In {data}, {leak}" for leak in task.outcome.leaks)
        if task.differences and task.groups < _FEW_GROUPS:
            effect = "no difference can be detected" if task.groups == 1 else "its intervals are rough"
            yield f"The candidates of {data} are in only {counted(task.groups, 'group')}, so {effect}."
        if task.chance in (0, 1):
            yield f"The candidates of {data} all have the same label, so its scores mean nothing."
        if task.outcome.part == "dev":
            yield f"{data} has no test part. Its scores are on dev, and flatter any setting that was chosen on dev."
