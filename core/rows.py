"""One row of a user's file, and its values as people type them."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from causalbert.core.errors import InputError

FORMULA_SIGNS = tuple("=+-@＝＋－＠")
"""A spreadsheet runs a cell that starts with one. Japanese Excel takes the full-width signs too."""

_LONGEST_SHOWN = 100
_ANSWERS = {
    **dict.fromkeys(["1", "1.0", "1.00", "true", "yes", "y"], 1),
    **dict.fromkeys(["0", "0.0", "0.00", "false", "no", "n"], 0),
    # R and pandas write these for a missing value.
    **dict.fromkeys(["", "na", "n/a", "nan"], None),
}


@dataclass(frozen=True)
class Row:
    values: dict[str, Any]
    """Under a header, a column's name is in lower case up to any colon, and an empty cell is left out."""
    where: str
    """File and line, for messages."""
    lost_carriage_returns: bool = False
    """Whether a line ended in CR LF inside a cell. That is read as LF, which moves the characters after it."""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    @property
    def listed(self) -> str:
        """The names of the fields that it has, for messages."""
        return shortened(", ".join(name for name, value in self.values.items() if value is not None)) or "nothing"


def answer(row: Row, name: str, value: Any) -> int | None:
    """0 or 1, or None where nothing was said."""
    word = "" if value is None else unicodedata.normalize("NFKC", str(value)).strip().lower()
    if word not in _ANSWERS:
        raise row.error(f"`{name}` is {shown(value)}. It must be 1 or 0, yes or no, true or false, or empty.")
    return _ANSWERS[word]


def decoded(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def is_two_integers(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(type(one) is int for one in value)


def shown(value: Any) -> str:
    """A value in a message, which must stay short."""
    return shortened(repr(value))


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
