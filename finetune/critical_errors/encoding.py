"""Turns segments into sequences: [CLS] source [SEP] translation [SEP], with a feature's tokens placed by id."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from causalbert.core.encoder.sequences import Integers, Sequences, offsets
from causalbert.core.progress import say
from causalbert.finetune.critical_errors.design import Design
from causalbert.finetune.critical_errors.features import FEATURES, SIDES, Values, entity_counts
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.spacing import unspaced
from causalbert.tokenizer.loading import Tokenized, Tokenizer
from causalbert.tokenizer.spans import token_range

_TOKENS_TO_JUDGE_BY = 200


def encode(part: Part, values: Values, design: Design, tokenizer: Tokenizer) -> Sequences:
    """Each says whether it `is_cut`."""
    sides = []
    for side in SIDES:
        texts = (_without_spaces if design.unspaced else Tokenizer.encode_with_offsets)(tokenizer, part.texts(side))
        if len(ids := np.concatenate([text.ids for text in texts])) >= _TOKENS_TO_JUDGE_BY:
            unknown = int(np.count_nonzero(ids == tokenizer.unk_id))
            tokenizer.require_readable(f"the {side}s of {part.pair}", unknown=unknown, tokens=len(ids))
        if design.token_ids and side in values:
            sides.append([_marked(text, value, design) for text, value in zip(texts, values[side], strict=True)])
        else:
            sides.append([text.ids.astype(np.int64) for text in texts])
    sequences = framed(list(zip(*sides, strict=True)), tokenizer, design.max_length)
    if cut := int(sequences.per_sequence["is_cut"].sum()):
        say(
            f"Warning: {cut:,} of {len(part):,} segments of {part.pair} have over {design.max_length} tokens. "
            "Their ends are cut off, and an error there goes unseen."
        )
    if design.counts:
        counts = [list(map(entity_counts, values.get(side) or [[]] * len(part))) for side in SIDES]
        sequences = sequences.with_per_sequence(counts=np.hstack(counts).astype(np.float32))
    return sequences


def framed(rows: Sequence[Sequence[Integers]], tokenizer: Tokenizer, max_length: int) -> Sequences:
    """Rows of one or two texts, between the special tokens. The longer text is the first to lose its end."""
    between = [tokenizer.sep_id] * tokenizer.separators_between
    joined, segments, is_cut = [], [], []
    for first, *others in rows:
        room = max_length - 2 - len(between) * len(others)
        wanted = sum(map(len, others))
        is_cut.append(len(first) + wanted > room)
        first = first[: max(room - wanted, room // 2)]
        start = np.concatenate(([tokenizer.cls_id], first, [tokenizer.sep_id]))
        rest = [np.concatenate((between[1:], one[: room - len(first)], [tokenizer.sep_id])) for one in others]
        joined.append(np.concatenate([start, *rest]).astype(np.int64))
        segments.append(np.arange(len(joined[-1])) >= len(start))
    lengths = np.array([len(row) for row in joined], np.int64)
    read = np.zeros(lengths.sum(), bool)
    read[offsets(lengths)[:-1]] = True
    per_token = {"ids": np.concatenate(joined), "segments": np.concatenate(segments).astype(np.int64), "read": read}
    return Sequences(lengths, per_token, {"is_cut": np.array(is_cut)})


def _without_spaces(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Tokenized]:
    """Offsets still count in the text as it was given, as those of its entities do."""
    joined, places = zip(*map(unspaced, texts), strict=True)
    restored = []
    for given, text, stood_at in zip(texts, tokenizer.encode_with_offsets(joined), places, strict=True):
        starts, ends = np.array([*stood_at, len(given)]), np.array([-1, *stood_at]) + 1
        restored.append(Tokenized(text.ids, np.column_stack([starts[text.offsets[:, 0]], ends[text.offsets[:, 1]]])))
    return restored


def _marked(text: Tokenized, value: Any, design: Design) -> Integers:
    assert design.feature
    kind, ids = FEATURES[design.feature].kind, design.token_ids
    marks: list[tuple[int, int]] = []
    if kind == "entities":
        for start, end, name in sorted(value):
            if f"[{name}]" in ids and (tokens := token_range(text.offsets, start, end)):
                marks += [(tokens.start, ids[f"[{name}]"]), (tokens.stop, ids[f"[/{name}]"])]
    elif token := design.cuts.leading_token(kind, value):
        marks.append((0, ids[token]))
    places, tokens_there = np.array(marks, np.int64).reshape(-1, 2).T
    return np.insert(text.ids.astype(np.int64), places, tokens_there)
