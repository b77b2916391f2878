"""Lets one sequence stand for all of a text's candidates, where the encoder reads a text without its spans."""

from collections import defaultdict

import numpy as np

from causalbert.core.encoder.sequences import Sequences, offsets, ranges

_MOST_TOKENS = 2**32


def by_text(candidates: Sequences) -> Sequences:
    """One sequence for each distinct run of tokens. Its items are the candidates, and `members` has their positions."""
    ids, starts = candidates.per_token["ids"], offsets(candidates.lengths)
    alike: dict[bytes, list[int]] = defaultdict(list)
    for number in range(len(candidates)):
        alike[ids[starts[number] : starts[number + 1]].tobytes()].append(number)
    counts = np.array([len(numbers) for numbers in alike.values()], np.int64)
    members = np.array([number for numbers in alike.values() for number in numbers], np.int64)
    texts = candidates.take(members[offsets(counts)[:-1]])
    per_item = {name: values[members] for name, values in candidates.per_sequence.items()}
    per_token = {name: texts.per_token[name] for name in ("ids", "segments")} | {"read": np.ones(texts.tokens, bool)}
    return Sequences(texts.lengths, per_token, items=Sequences(counts, per_item | {"members": members}))


def by_text_for_training(candidates: Sequences) -> Sequences:
    """With `weights`, and with `mentions`, the tokens at which a span of any of a text's candidates starts."""
    texts = by_text(candidates)
    assert texts.items
    # Backgrounds and windows can spread a text over several sequences, so its tokens are numbered as one run.
    bounds, (text, start, count) = texts.items.per_token["bounds"], texts.items.per_token["windows"].T
    origins, firsts = text * _MOST_TOKENS + start, offsets(texts.items.lengths)[:-1]
    mentioned = (origins[:, None] + bounds[..., 0])[bounds[..., 1] > bounds[..., 0]]
    in_window = ranges(0, texts.lengths) <= np.repeat(count[firsts], texts.lengths)
    mentions = np.isin(ranges(origins[firsts], texts.lengths), mentioned) & in_window
    # A text with many candidates is still one text, and must not drown the others.
    items = texts.items.with_per_token(weights=np.bincount(text)[text] ** -0.5)
    return Sequences(texts.lengths, {**texts.per_token, "mentions": mentions}, items=items)
