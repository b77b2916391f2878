"""Says where in a recipe a mistake lies."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from causalbert.core.errors import CausalBertError, StoppedError

_FLAG = re.compile(r"(?<![\w/-])--(?!overwrite)([a-z][a-z-]*)")


@contextmanager
def at(where: str) -> Iterator[None]:
    """The commands name a setting by its flag, and a recipe has it as a key."""
    try:
        yield
    except StoppedError:
        raise
    except CausalBertError as error:
        lines = (line if "causalbert " in line else _FLAG.sub(r"`\1`", line) for line in str(error).splitlines())
        raise type(error)(f"{where}: " + "\n".join(lines)) from None


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """For the end of a message."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(unknown, list(known), n=1))
