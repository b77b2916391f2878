"""Turns candidates into sequences of tokens and roles, each followed by its background."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalbert.core.encoder.sequences import Integers, Sequences, offsets
from causalbert.core.errors import InputError
from causalbert.core.progress import say
from causalbert.finetune.background.index import Fragment
from causalbert.finetune.candidates import ROLES, Candidate
from causalbert.tokenizer.loading import Encoded, Tokenized, Tokenizer
from causalbert.tokenizer.spans import token_range

SCORED_AS_NEGATIVE = "count as not causal in the scores"
PARTS = ("before", "cause", "between", "effect", "after", "pattern", "answer", "clue")
"""Of the input, numbered from 1. Special tokens belong to none."""

_PART = {name: number for number, name in enumerate(PARTS, 1)}
_PART_OF_ROLE = np.array([_PART.get(role.partition("_")[0], _PART["between"]) for role in ROLES])
_MOST_UNFIT_SHARE = 0.05


@dataclass(frozen=True)
class CandidateEncoder:
    tokenizer: Tokenizer
    max_length: int

    def encode(
        self, candidates: Sequence[Candidate], backgrounds: Sequence[Sequence[Fragment]]
    ) -> tuple[Sequences, dict[int, str]]:
        """The sequences of those that the model can read, and by position, what is wrong with the others.

        Each token has its `roles` and `parts`. `bounds` [candidates, 4, 2] has each span's first token and its end.
        `windows` [candidates, 3] has the number of its text, and the first and the count of the text's tokens in it.
        """
        texts = list(dict.fromkeys(candidate.text for candidate in candidates))
        numbers = {text: number for number, text in enumerate(texts)}
        tokenized = dict(zip(texts, self.tokenizer.encode_with_offsets(texts), strict=True))
        fragment_rows = self._fragment_rows({fragment for background in backgrounds for fragment in background})
        rows, bounds, windows, problems = [], [], [], {}
        for number, (candidate, background) in enumerate(zip(candidates, backgrounds, strict=True)):
            try:
                row, spans, start = self._row(candidate, tokenized[candidate.text])
            except InputError as problem:
                problems[number] = str(problem)
                continue
            rows.append(self._joined(row, [fragment_rows[fragment] for fragment in background]))
            bounds.append(spans)
            windows.append((numbers[candidate.text], start, row.shape[1] - 2))
        ids, segments, roles, parts = np.concatenate([np.zeros((4, 0), np.int64), *rows], axis=1)
        lengths = np.array([row.shape[1] for row in rows], np.int64)
        read = np.zeros(len(ids), bool)
        read[offsets(lengths)[:-1]] = True
        per_token = {"ids": ids, "segments": segments, "read": read, "roles": roles, "parts": parts}
        places = {
            "bounds": np.array(bounds, np.int64).reshape(-1, 4, 2),
            "windows": np.array(windows, np.int64).reshape(-1, 3),
        }
        return Sequences(lengths, per_token, places), problems

    def _row(self, candidate: Candidate, tokens: Tokenized) -> tuple[Integers, Integers, int]:
        """Ids, segments, roles and parts as [4, tokens], the spans' bounds, and the window's start."""
        if 2 * (unknown := np.count_nonzero(tokens.ids == self.tokenizer.unk_id)) >= len(tokens.ids):
            raise InputError(
                f"{unknown} of its {len(tokens.ids)} tokens are unknown. Use a checkpoint for its language."
            )
        roles, bounds = np.zeros(len(tokens.ids), np.int64), np.zeros((len(ROLES), 2), np.int64)
        # The longest first, so that a span inside another keeps its role.
        for role, (start, end) in sorted(candidate.spans.items(), key=lambda item: item[1][0] - item[1][1]):
            covered = token_range(tokens.offsets, start, end)
            roles[covered.start : covered.stop] = ROLES.index(role)
            bounds[ROLES.index(role)] = covered.start, covered.stop
        for role, (start, end) in candidate.spans.items():
            if ROLES.index(role) not in roles:
                raise InputError(f"the span [{start}, {end}], {candidate.text[start:end]!r}, has no token of its own.")
        window = self._window(roles)
        row = np.zeros((4, window.stop - window.start + 2), np.int64)
        row[0, 0], row[0, 1:-1], row[0, -1] = self.tokenizer.cls_id, tokens.ids[window], self.tokenizer.sep_id
        row[2, 1:-1], row[3, 1:-1] = roles[window], _parts(roles[window])
        return row, np.maximum(bounds[1:] - window.start + 1, 0), window.start

    def _fragment_rows(self, fragments: Iterable[Fragment]) -> dict[Fragment, Integers]:
        """Each ends in a separator."""
        listed, rows = list(fragments), {}
        encoded = self.tokenizer.encode([fragment.text for fragment in listed]) if listed else Encoded.of_rows([])
        for fragment, start, length in zip(listed, encoded.starts, encoded.lengths, strict=True):
            row = rows[fragment] = np.zeros((4, length + bool(length)), np.int64)
            row[0], row[1] = self.tokenizer.sep_id, 1
            row[0, :length], row[3, :length] = encoded.ids[start : start + length], _PART[fragment.kind]
        return rows

    def _joined(self, row: Integers, fragments: Sequence[Integers]) -> Integers:
        """The background has only the room that the candidate leaves."""
        doubled = [row[:, -1:]] * (self.tokenizer.separators_between - 1)
        if not fragments or row.shape[1] + len(doubled) + 2 > self.max_length:
            return row
        joined = np.concatenate([row, *doubled, *fragments], axis=1)[:, : self.max_length]
        joined[0, -1], joined[3, -1] = self.tokenizer.sep_id, 0
        return joined

    def _window(self, roles: Integers) -> slice:
        """As much of the text as fits, with the spans in its middle."""
        room, marked = min(len(roles), self.max_length - 2), np.flatnonzero(roles)
        if not len(marked):
            return slice(0, room)
        first, needed = int(marked[0]), int(marked[-1] - marked[0]) + 1
        if needed > room:
            raise InputError(
                f"its spans stretch over {needed} tokens, and the model reads {room}, "
                "as --max-length or the checkpoint's training allows."
            )
        start = min(max(0, first - (room - needed) // 2), len(roles) - room)
        return slice(start, start + room)


def _parts(roles: Integers) -> Integers:
    parts, marked = _PART_OF_ROLE[roles], np.flatnonzero(roles)
    if len(marked):
        parts[: marked[0]], parts[marked[-1] + 1 :] = _PART["before"], _PART["after"]
    return parts


def report_unfit(candidates: Sequence[Candidate], problems: Mapping[int, str], consequence: str) -> None:
    """A few such candidates are named and counted. Many would make the results meaningless."""
    if problems:
        number, problem = next(iter(problems.items()))
        unseen = f"The model cannot read {len(problems):,} of {len(candidates):,} candidates"
        first = f"The first is at {candidates[number].row.where}: {problem}"
        if len(problems) > _MOST_UNFIT_SHARE * len(candidates):
            raise InputError(f"{unseen}. {first}")
        say(f"Warning: {unseen}, which {consequence}. {first}")
