"""A task's scores, and the differences between its arms."""

from collections import Counter
from collections.abc import Callable, Sequence

from causalbert.finetune.metrics import HEADINGS
from causalbert.finetune.outcome import Arm
from causalbert.finetune.report import paper
from causalbert.finetune.report.blocks import Block, Column, Paragraph, Strong, Table, Whisker, filled_table, section
from causalbert.finetune.report.findings import Difference, Findings, Row
from causalbert.finetune.report.wording import between, counted, listed, points, signed
from causalbert.finetune.significance import CONFIDENCE

_PAPER_COLUMNS = [Column("Row", "name", paper.BAND), *(Column(one, band=paper.BAND) for one in ("R", "P", "F1", "AP"))]


def about(task: Findings) -> Paragraph:
    outcome = task.outcome
    where = "By cross-validation on" if outcome.part == "cross-validation" else f"On the {outcome.part} part of"
    runs = sorted({len(row.scores) for row in task.rows})
    seeds = f"mean ± standard deviation of {' or '.join(map(str, runs))} runs" if runs != [1] else "one run of each"
    shared = [
        f"the {factor} {values.pop()}"
        for factor in ("checkpoint", "method")
        if len(values := {getattr(arm, factor) for arm in outcome.arms}) == 1
    ]
    backgrounds = sorted({arm.background for arm in outcome.arms if arm.background})
    silent = [row.label for row in task.rows if not any(run.predicted.any() for run in row.arm.runs)]
    return Paragraph(
        f"{where} {outcome.data}, against its {outcome.against} field{f', with {listed(shared)}' * bool(shared)}; "
        f"{seeds}. {outcome.labels.sum():,} of {len(outcome.labels):,} candidates are positive, "
        f"so chance has an average precision of {points(task.chance)}."
        + f" BK is background knowledge from {listed(backgrounds)}." * bool(backgrounds)
        + f" No candidate passes the threshold of {listed(silent)}, so only the ranking tells." * bool(silent)
    )


def scores(rows: Sequence[Row], in_paper: Callable[[Arm], paper.PaperRow | None] = lambda _: None) -> Table:
    def cell(row: Row, name: str) -> str:
        spread, means = row.spread(name), [other.mean(name) for other in rows]
        text = points(row.mean(name)) + ("" if spread is None else f" ± {points(spread)}")
        return Strong(text) if row.mean(name) == max(means) > min(means) else text

    return filled_table(
        [Column("Arm", "name"), *map(Column, HEADINGS.values()), *_PAPER_COLUMNS],
        [
            [row.label, *(cell(row, name) for name in HEADINGS), *map(str, in_paper(row.arm) or [""] * 5)]
            for row in rows
        ],
    )


def scores_beside_the_paper(task: Findings) -> list[Block]:
    """As in Table 4 where methods share a checkpoint, and as in Table 5 where checkpoints share a method."""
    rows, arms = task.rows, {(row.arm.checkpoint, row.arm.method) for row in task.rows}
    methods_of, checkpoints_of = Counter(one for one, _ in arms), Counter(one for _, one in arms)
    methods = [row for row in rows if methods_of[row.arm.checkpoint] > 1 or len(methods_of) == 1]
    checkpoints = [row for row in rows if checkpoints_of[row.arm.method] > 1 or row not in methods]
    if checkpoints == rows:
        methods = []
    blocks: list[Block] = []
    for title, table, some, in_paper in (
        (
            "Methods",
            "Tables 4 and 5" if any(row.arm.background for row in methods) else "Table 4",
            methods,
            paper.by_method,
        ),
        ("Checkpoints", "Table 5", checkpoints, paper.by_checkpoint),
    ):
        note = [Paragraph(paper.NOTE.format(table=table), "aside")] * any(in_paper(row.arm) for row in some)
        blocks += section(title, 3, [scores(some, in_paper), *note] if some else [])
    return blocks


def differences(task: Findings, comparisons: int) -> list[Block]:
    if not task.differences:
        return []
    edge = max(abs(end) for one in task.differences for end in one.estimate.interval(comparisons)) or 1

    def row(one: Difference) -> list[str | Whisker]:
        estimate, (low, high) = one.estimate, one.estimate.interval(comparisons)
        inner = estimate.interval()
        significant = sum(test.p_value < 1 - CONFIDENCE for test in one.mcnemar)
        return [
            f"{one.first.label} vs {one.second.label}",
            signed(estimate.value),
            between((low, high)),
            Whisker(estimate.value / edge, (inner[0] / edge, inner[1] / edge), (low / edge, high / edge)),
            Strong("better" if low > 0 else "worse") if estimate.differs(comparisons) else "not detectable",
            f"{significant} of {len(one.mcnemar)}",
        ]

    columns = [
        Column("Comparison", "name"),
        Column("Points"),
        Column("Interval"),
        Column("Thick: before correction" * (comparisons > 1), "drawing"),
        Column("Verdict", "name"),
        Column("McNemar"),
    ]
    corrected = f", corrected for the report's {comparisons} comparisons" * (comparisons > 1)
    note = (
        f"Differences in average precision. The {CONFIDENCE:.0%} intervals cover the draw of the candidates, in "
        f"{counted(task.groups, 'group')}, and of the seeds{corrected}. McNemar counts the pairs of runs whose "
        "accuracy differs by the paper's test, at 0.05; it ignores groups and seeds, and gives no verdict."
    )
    return [Table(columns, [row(one) for one in task.differences]), Paragraph(note, "aside")]
