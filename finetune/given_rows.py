"""Rows that a Python program passes, in the form that a file's rows have."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from causalbert.core.errors import InputError
from causalbert.core.rows import Row


def given_rows(rows: Iterable[Mapping[str, Any]], noun: str) -> Iterator[Row]:
    if isinstance(rows, Mapping | str):
        raise InputError(f"predict takes a list of {noun}s. Put a single one in brackets.")
    return (Row(_plain(values), f"{noun.title()} {number}") for number, values in enumerate(rows, 1))


def _plain(value: Any) -> Any:
    """Rows from pandas and datasets hold NumPy's arrays and numbers."""
    if isinstance(value, Mapping):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(one) for one in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
