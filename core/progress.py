"""Messages and progress bars. They go to standard error, from the first process only."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

# Besides the controls proper, those that reverse the text's direction, and lone surrogates, which cannot be encoded.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def is_launched() -> bool:
    """Whether `accelerate launch` started this process."""
    return "ACCELERATE_DYNAMO_BACKEND" in os.environ


# The launcher puts a pipe between standard error and the terminal, so there the bar needs standard output.
_ONLY_STDOUT_IS_A_TERMINAL = is_launched() and os.isatty(1) and not os.isatty(2)
# Messages quote users' text, which must never be read as markup.
console = Console(stderr=not _ONLY_STDOUT_IS_A_TERMINAL, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match.group())[1:-1], text)


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if is_first_process():
        console.print(printable(message))


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} seconds"


@contextmanager
def progress_bar(title: str, total: float | None, done: float = 0) -> Iterator[Callable[[float, str], None]]:
    """Yields `show(done, status)`. The bar is drawn on terminals only, and leaves nothing behind."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        TimeRemainingColumn(),
    )
    hidden = not (console.is_terminal and is_first_process())
    with Progress(*columns, console=console, transient=True, disable=hidden, speed_estimate_period=300) as bar:
        task = bar.add_task(printable(title), total=total, completed=int(done), status="")
        yield lambda done, status: bar.update(task, completed=done, status=printable(status))
