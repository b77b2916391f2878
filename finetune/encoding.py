"""Turns candidates into sequences of tokens and roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalbert.core.encoder.sequences import Integers, Sequences, offsets
from causalbert.core.errors import InputError
from causalbert.core.progress import say
from causalbert.finetune.candidates import ROLES, Candidate
from causalbert.tokenizer.loading import Tokenized, Tokenizer
from causalbert.tokenizer.spans import token_range

SCORED_AS_NEGATIVE = "count as not causal in the scores"

_TOKENS_TO_JUDGE_BY = 50
_MOST_UNFIT_SHARE = 0.05


@dataclass(frozen=True)
class CandidateEncoder:
    tokenizer: Tokenizer
    max_length: int

    def encode(self, candidates: Sequence[Candidate]) -> tuple[Sequences, dict[int, str]]:
        """The sequences of those whose spans the model can see, and by position, what is wrong with the others."""
        texts = list(dict.fromkeys(candidate.text for candidate in candidates))
        tokenized = dict(zip(texts, self.tokenizer.encode_with_offsets(texts), strict=True))
        every_id = np.concatenate([tokens.ids for tokens in tokenized.values()])
        if len(every_id) >= _TOKENS_TO_JUDGE_BY:
            unknown = int(np.count_nonzero(every_id == self.tokenizer.unk_id))
            self.tokenizer.require_readable(
                f"the text from {candidates[0].row.where} on", unknown=unknown, tokens=len(every_id)
            )
        rows, problems = [np.zeros((2, 0), np.int64)], {}
        for number, candidate in enumerate(candidates):
            try:
                rows.append(self._ids_and_roles(candidate, tokenized[candidate.text]))
            except InputError as problem:
                problems[number] = str(problem)
        ids, roles = np.concatenate(rows, axis=1)
        lengths = np.array([row.shape[1] for row in rows[1:]], np.int64)
        read = np.zeros(len(ids), bool)
        read[offsets(lengths)[:-1]] = True
        return Sequences(lengths, {"ids": ids, "segments": np.zeros_like(ids), "read": read, "roles": roles}), problems

    def _ids_and_roles(self, candidate: Candidate, tokens: Tokenized) -> Integers:
        roles = np.zeros(len(tokens.ids), np.int64)
        # The longest first, so that a span inside another keeps its role.
        for role, (start, end) in sorted(candidate.spans.items(), key=lambda item: item[1][0] - item[1][1]):
            covered = token_range(tokens.offsets, start, end)
            roles[covered.start : covered.stop] = ROLES.index(role)
        for role, (start, end) in candidate.spans.items():
            if ROLES.index(role) not in roles:
                raise InputError(f"the span [{start}, {end}], {candidate.text[start:end]!r}, has no token of its own.")
        window = self._window(roles)
        row = np.zeros((2, window.stop - window.start + 2), np.int64)
        row[0, 0], row[0, 1:-1], row[0, -1] = self.tokenizer.cls_id, tokens.ids[window], self.tokenizer.sep_id
        row[1, 1:-1] = roles[window]
        return row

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


def report_unfit(candidates: Sequence[Candidate], problems: Mapping[int, str], consequence: str) -> None:
    """A few such candidates are named and counted. Many would make the results meaningless."""
    if problems:
        number, problem = next(iter(problems.items()))
        unseen = f"The model cannot see the spans of {len(problems):,} of {len(candidates):,} candidates"
        first = f"The first is at {candidates[number].row.where}: {problem}"
        if len(problems) > _MOST_UNFIT_SHARE * len(candidates):
            raise InputError(f"{unseen}. {first}")
        say(f"Warning: {unseen}, which {consequence}. {first}")
