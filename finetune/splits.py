"""A task's train, dev and test parts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

from causalbert.core import folding
from causalbert.core.artifacts import Input, fingerprint_of, sha256_of
from causalbert.core.errors import InputError
from causalbert.core.tables import TABLE_SUFFIXES
from causalbert.finetune.agreement import Agreement, agreement
from causalbert.finetune.labels import Labelled, read_labelled

_PARTS = ("train", "dev", "test")
_DEV_SHARE = 0.1


@dataclass(frozen=True)
class Splits:
    input: Input
    train: list[Labelled]
    scored: dict[str, list[Labelled]]
    """The dev part, and then the test part if there is one."""
    notes: list[str]
    """What the user should know about the data."""

    @classmethod
    def read(cls, folder: Path, columns: Sequence[str]) -> Self:
        if not folder.is_dir():
            raise InputError(f"--data {folder} is not a folder. It should hold train*, dev* and test* files.")
        tables = sorted(path for path in folder.iterdir() if path.suffix.lower() in TABLE_SUFFIXES)
        files = {part: [path for path in tables if path.name.lower().startswith(part)] for part in _PARTS}
        if not files["train"]:
            raise InputError(f"{folder} has no train* file ending in {', '.join(TABLE_SUFFIXES)}.")
        parts = {part: read_labelled(paths, columns) for part, paths in files.items() if paths}
        train, notes = parts.pop("train"), _unread_files(folder, files)
        if "dev" not in parts:
            train, dev = _split_off_dev(train, f"{folder} has no dev file, and train")
            parts = {"dev": dev, **parts}
            notes.append(f"{folder} has no dev file, so {len(dev):,} training candidates were split off by group.")
        _require_both_labels(train, str(folder))
        notes.append(_understood(train))
        if len({example.label for example in parts["dev"]}) < 2:
            notes.append("Warning: dev has one label only, so no threshold can be tuned on it, and 0.5 stands.")
        if "test" in parts and len({example.label for example in parts["test"]}) < 2:
            notes.append("Warning: test has one label only, so its scores say little.")
        for name, part in {"train": train, **parts}.items():
            notes += _repeats(name, part)
        for earlier, later in combinations({"train": train, **parts}.items(), 2):
            notes += _overlaps(*earlier, *later)
        hashes = {part: list(map(sha256_of, paths)) for part, paths in files.items()}
        found = Input(
            folder.resolve().name, fingerprint_of(hashes), tuple(path for paths in files.values() for path in paths)
        )
        return cls(found, train, parts, notes)

    @property
    def reported_part(self) -> str:
        return list(self.scored)[-1]

    @cached_property
    def agreement(self) -> Agreement | None:
        """On the training candidates."""
        return agreement(self.train)

    def folds(self, count: int) -> list[tuple[list[Labelled], list[Labelled]]]:
        """Train and dev together, dealt by group: for each fold, the candidates outside it and those in it."""
        examples = [*self.train, *self.scored["dev"]]
        if (groups := len({example.cluster for example in examples})) < count:
            raise InputError(f"{self.input.name} has {groups} groups in train and dev, too few for {count} folds.")
        fold_of = _deal(examples, count)
        return [
            (
                [example for example in examples if fold_of[example.cluster] != fold],
                [example for example in examples if fold_of[example.cluster] == fold],
            )
            for fold in range(count)
        ]

    def cross_validation(self, count: int | None) -> list[Self]:
        """Each fold as a test part. Its dev part comes from outside it, so that nothing is chosen on the fold."""
        if not count:
            return [self]
        splits = []
        for number, (outside, fold) in enumerate(self.folds(count), 1):
            train, dev = _split_off_dev(outside, f"What is outside fold {number}")
            splits.append(self.rearranged(f"fold {number} of {count}", train, {"dev": dev, "test": fold}))
        return splits

    def rearranged(self, how: str, train: list[Labelled], scored: dict[str, list[Labelled]]) -> Self:
        _require_both_labels(train, f"{self.input.name}, {how},")
        fingerprint = fingerprint_of([self.input.fingerprint, how])
        found = replace(self.input, name=f"{self.input.name}, {how}", fingerprint=fingerprint)
        return type(self)(found, train, scored, [])

    @property
    def half_of_dev(self) -> list[Labelled]:
        """The same groups for every run and seed."""
        fold_of = _deal(self.scored["dev"], 2)
        return [example for example in self.scored["dev"] if fold_of[example.cluster] == 0]

    def counts(self) -> dict[str, Any]:
        return {
            name: {
                "candidates": len(part),
                "positive": sum(example.label for example in part),
                "ties": sum(example.is_tie for example in part),
            }
            for name, part in {"train": self.train, **self.scored}.items()
        }


def _unread_files(folder: Path, files: dict[str, list[Path]]) -> list[str]:
    read = {path for paths in files.values() for path in paths}
    looks_like_data = (path for path in folder.iterdir() if path.name.lower().startswith((*_PARTS, "val", "eval")))
    unread = ", ".join(sorted(path.name for path in looks_like_data if path not in read))
    rule = f"A name must start with {', '.join(_PARTS)}, and end in {', '.join(TABLE_SUFFIXES)}."
    return [f"Warning: not read: {unread}. {rule}"] if unread else []


def _understood(train: list[Labelled]) -> str:
    """A column that was not recognised shows here."""
    with_spans = sum(bool(example.candidate.spans) for example in train)
    spans = f"{with_spans:,} with spans" if with_spans else "none with a cause and an effect, so texts are judged whole"
    annotators = len({name for example in train for name in example.judgments})
    positive = sum(example.label for example in train)
    return f"Training on {len(train):,} candidates: {positive:,} positive, {spans}. Annotators: {annotators:,}."


def _require_both_labels(train: list[Labelled], where: str) -> None:
    if len({example.label for example in train}) < 2:
        raise InputError(f"Every training candidate in {where} has the label {train[0].label}. Both are needed.")


def _split_off_dev(examples: list[Labelled], what: str) -> tuple[list[Labelled], list[Labelled]]:
    """By a hash, so that every run and seed has the same dev."""
    groups = sorted({example.cluster for example in examples}, key=fingerprint_of)
    if len(groups) < 2:
        raise InputError(f"{what} has only one group to split a dev part from. Add a dev file, or more groups.")
    in_dev = set(groups[: max(1, round(len(groups) * _DEV_SHARE))])
    return [one for one in examples if one.cluster not in in_dev], [one for one in examples if one.cluster in in_dev]


def _deal(examples: list[Labelled], count: int) -> dict[str, int]:
    """Each group's fold. The largest go first, each to the emptiest fold, which keeps the folds even."""
    sizes, filled, fold_of = Counter(example.cluster for example in examples), [0] * count, {}
    for group in sorted(sizes, key=lambda group: (-sizes[group], fingerprint_of(group))):
        fold = fold_of[group] = filled.index(min(filled))
        filled[fold] += sizes[group]
    return fold_of


def _repeats(name: str, part: list[Labelled]) -> list[str]:
    """As where a copy of a file lies beside it."""
    firsts: dict[object, Labelled] = {}
    again = [one for one in part if firsts.setdefault(one.candidate.content, one) is not one]
    return [
        f"Warning: {len(again):,} of {len(part):,} {name} candidates repeat an earlier one, and count again. "
        f"The first is at {one.candidate.row.where}."
        for one in again[:1]
    ]


def leaks_of(folds: Sequence[Splits]) -> list[str]:
    """What training has seen of the reported candidates. It names no file, since a report is for sharing."""
    parts, counts = [fold.scored[fold.reported_part] for fold in folds], Counter[str]()
    for fold, part in zip(folds, parts, strict=True):
        counts.update({how: len(found) for how, found in _seen_before(fold.train, part).items()})
    return [_leak(count, sum(map(len, parts)), "scored", how, "train") for how, count in counts.items() if count]


def _overlaps(seen_name: str, seen: list[Labelled], name: str, part: list[Labelled]) -> list[str]:
    return [
        f"Warning: {_leak(len(found), len(part), name, how, seen_name)} The first is at {found[0].candidate.row.where}."
        for how, found in _seen_before(seen, part).items()
        if found
    ]


def _seen_before(seen: list[Labelled], part: list[Labelled]) -> dict[str, list[Labelled]]:
    contents, groups = {one.candidate.content for one in seen}, {one.group for one in seen} - {None}
    texts = set(map(folding.fold, {one.candidate.text for one in seen}))
    others = [one for one in part if one.candidate.content not in contents]
    return {
        "are": [one for one in part if one.candidate.content in contents],
        "have a text that is": [one for one in others if folding.fold(one.candidate.text) in texts],
        "have a group that is": [one for one in part if one.group in groups],
    }


def _leak(count: int, total: int, name: str, how: str, seen_name: str) -> str:
    return f"{count:,} of {total:,} {name} candidates {how} also in {seen_name}, which flatters the scores."
