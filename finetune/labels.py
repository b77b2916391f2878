"""Candidates with their judgments and final label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from causalbert.core.errors import InputError
from causalbert.core.rows import Row, answer, shown
from causalbert.finetune.candidates import Candidate, judgments_of, name_in, our_name, read_candidates, votes_of


@dataclass(frozen=True)
class Labelled:
    candidate: Candidate
    judgments: dict[str, int]
    votes: tuple[int, int]
    """How many said no, and how many yes."""
    label: int

    @classmethod
    def of(cls, candidate: Candidate, judgments: dict[str, int]) -> Self:
        row, yes = candidate.row, sum(judgments.values())
        votes = (len(judgments) - yes, yes) if judgments else votes_of(row) or (0, 0)
        label = _label_in(row, "label")
        if label is None and not any(votes):
            raise row.error(f"it has no label, judgments or votes. It has: {row.listed}. See --columns.")
        return cls(candidate, judgments, votes, int(votes[1] > votes[0]) if label is None else label)

    @property
    def is_tie(self) -> bool:
        return self.votes[0] == self.votes[1] > 0

    @property
    def label_overrules_majority(self) -> bool:
        return any(self.votes) and self.label != (self.votes[1] > self.votes[0])

    @property
    def group(self) -> str | None:
        return name_in(self.candidate.row, "group")

    @property
    def cluster(self) -> str:
        """What keeps candidates together when data is split: their group, or without one, their text."""
        return self.group or self.candidate.text


def read_labelled(paths: Iterable[Path], columns: Sequence[str]) -> list[Labelled]:
    """Rows that each hold one annotator's judgment of the same candidate become one."""
    candidates: list[Candidate] = []
    for path in paths:
        if not (read := list(read_candidates(path, columns))):
            raise InputError(f"{path} holds no candidates.")
        candidates += read
    # Crowdsourcing exports often number the judgments, and not the candidates.
    ids = [name_in(one.row, "id") for one in candidates if {"id", "annotator"} <= one.row.values.keys()]
    ids_name_candidates = len(set(ids)) < len(ids)
    found: dict[object, tuple[Candidate, dict[str, int]]] = {}
    for candidate in candidates:
        row, judgments = candidate.row, judgments_of(candidate.row)
        has_id, is_one_judgment = "id" in row.values, "annotator" in row.values
        key: object = name_in(row, "id") or row.where
        if is_one_judgment and not (has_id and ids_name_candidates):
            key = candidate.content
        first, earlier = found.setdefault(key, (candidate, {}))
        if first is not candidate and not (is_one_judgment and first.content == candidate.content):
            differing = ", for another text or other spans" * is_one_judgment
            raise row.error(f"the id {shown(candidate.id)} is already used at {first.row.where}{differing}.")
        for name, read_value in (("label", _label_in), ("group", name_in)):
            if read_value(row, name) != read_value(first.row, name):
                hint = " If it is each annotator's own, add --columns judgment=label." * (name == "label")
                raise row.error(f"its `{name}` differs from the same candidate's at {first.row.where}.{hint}")
        if twice := earlier.keys() & judgments.keys():
            raise row.error(f"{min(twice)} has already judged this candidate, which starts at {first.row.where}.")
        earlier |= judgments
    return [Labelled.of(candidate, judgments) for candidate, judgments in found.values()]


def gold_labels(examples: Sequence[Labelled], score_field: str | None) -> list[int]:
    """What predictions are scored against."""
    if score_field is None:
        return [example.label for example in examples]
    labels = []
    for example in examples:
        row = example.candidate.row
        label = _label_in(row, our_name(score_field))
        if label is None:
            raise row.error(f"`{score_field}`, which --score-field names, is missing.")
        labels.append(label)
    return labels


def _label_in(row: Row, name: str) -> int | None:
    return answer(row, name, row.values.get(name))
