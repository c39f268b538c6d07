"""Finds the command and the recorder that were installed with this module."""

from functools import cache
from pathlib import Path


class KerntapError(Exception):
    """The command refused, or is not there. The message has the cause."""


@cache
def prefix() -> Path:
    """The nearest folder above the module that has the command: a virtual environment, or /usr."""
    for folder in Path(__file__).resolve().parents:
        if (folder / "bin/kerntap").is_file():
            return folder
    raise KerntapError(f"no folder above {__file__} has bin/kerntap; install kerntap with pip")


def command() -> Path:
    return prefix() / "bin/kerntap"


def recorder() -> Path:
    for folder in ("lib", "lib64", "lib/x86_64-linux-gnu"):
        if (library := prefix() / folder / "libkerntap_trace.so.1").is_file():
            return library
    raise KerntapError(f"{prefix()} has no lib/libkerntap_trace.so.1; install kerntap again")
