"""How far annotators agree with each other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from causalbert.core.progress import printable
from causalbert.finetune.labels import Labelled

ANNOTATORS_FILE = "annotators.json"
_MOST_LISTED = 10


@dataclass(frozen=True, kw_only=True)
class Annotator:
    load: int
    """The candidates that they judged."""
    positive_rate: float
    disagreement_rate: float | None
    """With the others' majority, on the candidates where the others have one. None if they never do."""
    learned_unreliability: float | None = None
    """A classifier's mean probability that they are outvoted. For ru, that is given that someone is."""


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """A coefficient is None where it has no meaning: nothing was judged twice, or all judgments are the same."""

    candidates: int
    """Those with judgments or votes."""
    judgments: int
    fleiss_kappa: float | None
    """Only where every candidate has the same number of judgments."""
    krippendorff_alpha: float | None
    annotators: dict[str, Annotator]
    """The busiest first. Empty where there are only vote counts."""

    def with_unreliability(self, learned: Mapping[str, float]) -> Self:
        annotators = {
            name: replace(one, learned_unreliability=learned.get(name)) for name, one in self.annotators.items()
        }
        return replace(self, annotators=annotators)

    @property
    def summary(self) -> str:
        named = {"Fleiss' kappa": self.fleiss_kappa, "Krippendorff's alpha": self.krippendorff_alpha}
        found = " and ".join(f"{name} is {value:.2f}" for name, value in named.items() if value is not None)
        people = f" by {len(self.annotators):,} annotators" if len(self.annotators) > 1 else ""
        return (
            f"{found or 'Agreement cannot be measured'}, "
            f"over {self.judgments:,} judgments of {self.candidates:,} candidates{people}."
        )

    def __str__(self) -> str:
        return self.summary + f" The {_MOST_LISTED} busiest are listed." * (len(self.annotators) > _MOST_LISTED)

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings, and a row for each of the busiest annotators."""
        learned = any(one.learned_unreliability is not None for one in self.annotators.values())
        headings = ["Annotator", "Judgments", "Positive", "Against the others", *["Learned unreliability"] * learned]
        rows = [
            [
                name,
                f"{one.load:,}",
                *map(percent, (one.positive_rate, one.disagreement_rate, one.learned_unreliability)),
            ]
            for name, one in list(self.annotators.items())[:_MOST_LISTED]
        ]
        return headings, [row[: len(headings)] for row in rows]

    def __rich__(self) -> Group:
        headings, rows = self.table()
        table = Table(headings[0], *(Column(one, justify="right") for one in headings[1:]))
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return Group(Text(str(self)), *[table] * bool(self.annotators))


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def agreement(examples: Sequence[Labelled]) -> Agreement | None:
    """None without judgments or votes."""
    votes = np.array([example.votes for example in examples if any(example.votes)], dtype=float)
    if not len(votes):
        return None
    sizes = votes.sum(axis=1)
    paired = votes[sizes > 1]
    alpha = _krippendorff_alpha(paired) if paired.sum(axis=0).all() else None
    kappa = None
    if alpha is not None and (sizes == sizes[0]).all():
        # The two differ only in that kappa draws its chance pairs with replacement.
        kappa = 1 - (1 - alpha) * float(sizes.sum() / (sizes.sum() - 1))
    return Agreement(
        candidates=len(votes),
        judgments=int(sizes.sum()),
        fleiss_kappa=kappa,
        krippendorff_alpha=alpha,
        annotators=_annotators(examples),
    )


def _krippendorff_alpha(votes: NDArray[np.float64]) -> float:
    """`votes` is [candidates, 2], with two or more in each row."""
    no, yes = votes.T
    observed = (no * yes / (no + yes - 1)).sum()
    return float(1 - observed / (no.sum() * yes.sum() / (votes.sum() - 1)))


def _annotators(examples: Sequence[Labelled]) -> dict[str, Annotator]:
    load, positive, compared, against = (Counter[str]() for _ in range(4))
    for example in examples:
        for name, judgment in example.judgments.items():
            with_them, against_them = example.votes[judgment] - 1, example.votes[1 - judgment]
            load[name] += 1
            positive[name] += judgment
            compared[name] += with_them != against_them
            against[name] += with_them < against_them
    return {
        name: Annotator(
            load=load[name],
            positive_rate=positive[name] / load[name],
            disagreement_rate=against[name] / compared[name] if compared[name] else None,
        )
        for name in sorted(load, key=lambda name: (-load[name], name))
    }
