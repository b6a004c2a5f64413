"""Long work: its time limit, its progress, and its pause of the garbage collector."""

import gc
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cpn_dt.errors import Error

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


class OutOfTime(Exception):
    """Raised by `checkpoint`; whoever set the limit catches it."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    if seconds is not None and not seconds >= 0:
        raise Error(f"the time limit is {seconds}; give a number of seconds, 0 or more")
    end = math.inf if seconds is None else time.monotonic() + seconds
    token = _deadline.set(min(end, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def checkpoint() -> None:
    if time.monotonic() >= _deadline.get():
        raise OutOfTime


@contextmanager
def reporting(listener: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def progress(message: str) -> None:
    if listener := _listener.get():
        listener(message)


@contextmanager
def bulk() -> Iterator[None]:
    """Pause the cycle collector, which would rescan millions of new acyclic objects."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
