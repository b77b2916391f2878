"""A candidate: a text, the spans that may be a cause and its effect, and what people made of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from causalbert.core.errors import InputError, SettingsError
from causalbert.core.rows import Row, answer, decoded, is_two_integers, shown
from causalbert.core.spans import Span, read_span
from causalbert.core.tables import column_name, field_name, read_rows

ROLES = ("other", "cause_argument", "cause_predicate", "effect_argument", "effect_predicate")
"""A token's role is its index here."""

LONGEST_TEXT = 100_000
"""In characters. A model reads about 2,000."""

_MOST_VOTES = 1_000_000
_TWO_SPANS = {"cause": "cause_predicate", "effect": "effect_predicate"}
_JUDGMENT_COLUMN = "judgment:"
_JUDGED = ("label", "judgments", "votes", "annotator", "judgment")
_FIELDS = ("id", "text", *_TWO_SPANS, *ROLES[1:], *_JUDGED, "group", "background")
_OFTEN_EMPTY = (*ROLES[1::2], "judgments", "votes", "group", "background")
_MISSING = ("NA", "N/A", "n/a", "NaN", "nan")
"""As R and pandas write it. A cause, an effect or an annotator may really be called so."""


@dataclass(frozen=True)
class Candidate:
    id: str | int
    text: str
    spans: dict[str, Span]
    """By role. Without any, the whole text is the candidate."""
    row: Row = field(repr=False)

    @classmethod
    def of(cls, row: Row, number: int) -> Self:
        text, name = text_in(row, "text"), row.values.get("id")
        if not isinstance(name, str | int):
            name = str(number if name is None else name)
        return cls(name, text, _spans(row, text), row)

    @property
    def has_arguments(self) -> bool:
        return bool(self.spans.keys() - _TWO_SPANS.values())

    @property
    def content(self) -> tuple[str, frozenset[tuple[str, Span]]]:
        return self.text, frozenset(self.spans.items())


def read_candidates(path: Path, columns: Sequence[str] = ()) -> Iterator[Candidate]:
    """Streams a file. `columns` holds entries such as "text=sentence". A row without an id gets its number."""
    spelled = str if path.suffix.lower() == ".jsonl" else column_name
    theirs = {our_name(ours): spelled(name) for ours, _, name in (entry.partition("=") for entry in columns)}
    for ours in theirs:
        if ours not in _FIELDS and not ours.startswith(_JUDGMENT_COLUMN):
            raise SettingsError(
                f"--columns cannot map {ours!r}. The fields are {', '.join(_FIELDS)} and judgment:NAME."
            )
    unseen, replaced = set(theirs.values()), {*theirs, *map(our_name, theirs.values())}
    for number, row in enumerate(read_rows(path, required=[theirs.get("text", "text")]), 1):
        unseen -= row.values.keys()
        kept = {ours: value for ours, value in _under_our_names(row).items() if ours not in replaced}
        renamed = {ours: row.values[name] for ours, name in theirs.items() if name in row.values}
        values = {name: value for name, value in (kept | renamed).items() if not _is_missing(name, value)}
        yield Candidate.of(replace(row, values=values), number)
    if unseen:
        raise InputError(f"--columns names `{min(unseen)}`, and no row of {path} has it.")


def our_name(heading: str) -> str:
    """What a candidate's row calls a column or a key."""
    name = field_name(heading)
    return name.replace("judgement", "judgment", 1) if name.startswith("judgement") else name


def _under_our_names(row: Row) -> dict[str, Any]:
    theirs: dict[str, str] = {}
    for name in row.values:
        if theirs.setdefault(our_name(name), name) != name:
            raise row.error(f"{shown(theirs[our_name(name)])} and {shown(name)} name the same field. Keep one.")
    return {ours: row.values[name] for ours, name in theirs.items()}


def _is_missing(name: str, value: Any) -> bool:
    return value is None or (name in _OFTEN_EMPTY and value in _MISSING)


def text_in(row: Row, name: str) -> str:
    text = row.values.get(name)
    if not isinstance(text, str) or not text.strip():
        raise row.error(f"`{name}` must be some text, and is {shown(text)}.")
    _require_within_limit(row, name, len(text))
    return text


def name_in(row: Row, name: str) -> str | None:
    """An id, a group or an annotator. 7, " 7" and 7.0 are one, as pandas makes floats of a column with gaps."""
    value = row.values.get(name)
    written = "" if value is None else str(value).strip()
    return (whole if (whole := written.removesuffix(".0")).isdecimal() else written) or None


def judgments_of(row: Row) -> dict[str, int]:
    """From a `judgments` object, from `judgment:NAME` columns, or from one `annotator` and `judgment`."""
    values = row.values
    given = decoded(values.get("judgments")) or {}
    if not isinstance(given, dict):
        raise row.error(f'`judgments` is {shown(given)}. It must name each annotator, as in {{"A": 1, "B": 0}}.')
    columns = {
        name.removeprefix(_JUDGMENT_COLUMN): values[name] for name in values if name.startswith(_JUDGMENT_COLUMN)
    }
    if "judgment" in values:
        if not (annotator := name_in(row, "annotator")):
            raise row.error("there is a `judgment`, and no `annotator` who made it.")
        columns[annotator] = values["judgment"]
    answers = {name: answer(row, f"judgment:{name}", value) for name, value in (given | columns).items()}
    return {name: value for name, value in answers.items() if value is not None}


def votes_of(row: Row) -> tuple[int, int] | None:
    votes = decoded(row.values.get("votes"))
    if votes is None:
        return None
    if not is_two_integers(votes) or min(votes) < 0 or max(votes) > _MOST_VOTES:
        raise row.error(f"`votes` is {shown(votes)}. It must be two counts up to {_MOST_VOTES:,}, [no, yes].")
    return votes[0], votes[1]


def background_of(row: Row) -> list[str] | None:
    """None where the row has none. One text will do for a list of one."""
    given = decoded(row.values.get("background"))
    texts = [given] if isinstance(given, str) else given
    if texts is not None and not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise row.error(f"`background` is {shown(given)}. It must be a list of texts.")
    _require_within_limit(row, "background", sum(map(len, texts or [])))
    return texts


def _require_within_limit(row: Row, name: str, length: int) -> None:
    if length > LONGEST_TEXT:
        raise row.error(f"`{name}` has {length:,} characters, and the limit is {LONGEST_TEXT:,}. Give a passage of it.")


def _spans(row: Row, text: str) -> dict[str, Span]:
    given = [name for name in (*_TWO_SPANS, *ROLES[1:]) if row.values.get(name) not in (None, "")]
    if any(name in _TWO_SPANS for name in given) and any(name in ROLES for name in given):
        raise row.error(
            f"it has {', '.join(given)}. Give either cause and effect, or the four arguments and predicates."
        )
    spans = {_TWO_SPANS.get(name, name): read_span(row, text, name, row.values[name]) for name in given}
    if spans and not set(_TWO_SPANS.values()) <= set(spans):
        raise row.error(f"it has {', '.join(given)} only. Both a cause and an effect are needed, or neither.")
    if len(set(spans.values())) < len(spans):
        raise row.error(f"two of {', '.join(given)} are the same span.")
    return spans
