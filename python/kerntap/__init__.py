"""Marks a Python program's phases for kerntap, and loads traces. docs/python.md is the manual."""

from kerntap._installation import KerntapError
from kerntap._marks import pause, resume
from kerntap._marks import range as range
from kerntap._trace import Trace, TraceWarning, load

# `range` is left out, so that a star import does not hide the built-in one.
__all__ = ["KerntapError", "Trace", "TraceWarning", "load", "pause", "resume"]
