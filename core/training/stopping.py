"""Turns SIGTERM and Ctrl-C into a request to save and stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, Self

from torch import Tensor, nn

from causalbert.core.encoder.model import Layer
from causalbert.core.progress import is_launched

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StepAbandonedError(Exception):
    """A step was given up before it had changed anything."""


class StopRequest:
    def __init__(self) -> None:
        self._signalled = False
        self._previous: dict[int, Any] = {}
        # A launcher that is killed passes no signal on, and would leave the run going unseen.
        self._launcher = os.getppid() if is_launched() else None

    def __bool__(self) -> bool:
        return self._signalled or self._launcher not in (None, os.getppid())

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._note) for number in _SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextmanager
    def abandoning_steps(self, model: nn.Module) -> Iterator[None]:
        """Gives up a step between two layers. `accelerate launch` kills a lone process five seconds after a signal,
        and a step on the CPU can take longer than that."""

        def check(*_: object) -> None:
            if self:
                raise StepAbandonedError

        def after_layer(layer: nn.Module, inputs: object, output: Tensor) -> None:
            if layer.training:
                check()
                output.register_hook(check)

        with ExitStack() as hooks:
            for layer in model.modules():
                if isinstance(layer, Layer):
                    hooks.enter_context(layer.register_forward_hook(after_layer))
            yield

    def _note(self, number: int, frame: FrameType | None) -> None:
        self._signalled = True
