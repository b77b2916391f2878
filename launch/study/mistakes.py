"""Says where in a recipe a mistake lies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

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
        message = "\n".join(lines)
        raise type(error)(message if message.startswith(f"{where}, line") else f"{where}: {message}") from None
