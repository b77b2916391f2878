"""Turns SIGTERM and Ctrl-C into a request to save and stop after the current step."""

import os
import signal
import threading
from types import FrameType
from typing import Any, Self

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopRequest:
    def __init__(self) -> None:
        self._signalled = False
        self._previous: dict[int, Any] = {}
        # For one process, `accelerate launch` passes no signal on: it dies, and would leave the run going unseen.
        self._launcher = os.getppid() if "ACCELERATE_DYNAMO_BACKEND" in os.environ else None

    def __bool__(self) -> bool:
        return self._signalled or self._launcher not in (None, os.getppid())

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._note) for number in _SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self._signalled = True
