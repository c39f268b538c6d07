"""Ranges and pauses, over the C interface in kerntap/trace.h."""

import ctypes
import inspect
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import cache
from typing import Any, Self, TypeVar

from kerntap import _installation

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _recorder() -> ctypes.PyDLL:
    # Its calls are short, so they keep the interpreter's lock.
    return ctypes.PyDLL(str(_installation.recorder()))


class range(ContextDecorator):
    """Names all that this thread launches inside it, as a context manager or a decorator.

    One object may be entered again, and on several threads. Untraced, it does nothing.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'a range needs a name, as in kerntap.range("step"), not {name!r}')
        self._name = name.replace("\0", "\\0").encode(errors="backslashreplace")

    def __enter__(self) -> Self:
        _recorder().kerntap_range_begin(self._name, None)
        return self

    def __exit__(self, *_exception: object) -> None:
        _recorder().kerntap_range_end(None)

    def __call__(self, function: Function) -> Function:
        kinds = (
            inspect.isgeneratorfunction,
            inspect.iscoroutinefunction,
            inspect.isasyncgenfunction,
        )
        if any(is_kind(function) for is_kind in kinds):
            raise TypeError(
                f"{function!r} returns before its work is done, so the range would be empty;"
                " use `with kerntap.range(...)` between its yields or awaits"
            )
        return super().__call__(function)


def pause() -> None:
    """Stops recording on all threads of this process. Pauses do not nest."""
    _recorder().kerntap_pause()


def resume() -> None:
    """Records again, also after `kerntap run --paused`."""
    _recorder().kerntap_resume()
