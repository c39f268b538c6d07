"""A trace as a frame and arrays. The command does all the reading."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerntap import _installation

# A program that only marks its phases must not load these, nor the BLAS that comes with them.
if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

Filter = int | float | str | Iterable[int | str]

#: The filters that give rows with other keys than a launch's, and how to ask for only such rows.
_OTHER_ROWS = {"events": "--events=jit", "builds": "--builds"}

#: The keys whose columns are numeric even where no row has a value.
_NUMBERS = re.compile(
    r"(.*_)?(ns|bytes|flops|id)|[pt]id|[mnk]|batch|rank|device|parent|level|height|registers"
    r"|stream|graph|queue|max_group_size|preferred_multiple"
)


class TraceWarning(UserWarning):
    """The trace lacks something, or a filter's name matches nothing."""


def _flags(filters: Mapping[str, Filter]) -> Iterator[str]:
    for key, values in filters.items():
        for value in (
            values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        ):
            # With an equals sign, a value that begins with a dash stays a value.
            yield f"--{key.rstrip('_').replace('_', '-')}={value}"


def _lines(*words: str | Path, quiet: bool = False) -> Generator[bytes, None, None]:
    """What the command prints. Unless `quiet`, its remarks become warnings."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as errors:
        command = [_installation.command(), *words]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
            yield from process.stdout or ()
        errors.seek(0)
        remarks = [line.removeprefix("kerntap: ").rstrip() for line in errors]
    if process.returncode != 0:
        raise _installation.KerntapError("\n".join(remarks) or f"status {process.returncode}")
    for remark in () if quiet else remarks:
        warnings.warn(remark, TraceWarning, stacklevel=3)


def _column(key: str, values: list[Any]) -> Any:
    """Whole numbers stay exact beside unknown ones, which a plain frame would make floats."""
    import pandas as pd

    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int} and max(filter(None, values), default=0) >= 2**63:
        return pd.array(values, dtype="UInt64")
    if kinds == {int} or (not kinds and _NUMBERS.fullmatch(key)):
        return pd.array(values, dtype="Int64")
    if kinds == {bool}:
        return pd.array(values, dtype="boolean")
    return pd.Series(values, dtype=float if kinds <= {int, float} and kinds else object)


class Dumps(Mapping[str, "NDArray[Any]"]):
    """Each label's values, read when they are asked for."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        sites = json.loads(b"".join(_lines("dump", trace.path, "--format=json", quiet=True)))
        self._labels = dict.fromkeys(site["label"] for site in sites)

    def __getitem__(self, label: str) -> NDArray[Any]:
        if label not in self._labels:
            raise KeyError(label)
        return self._trace.dump(label)

    def __contains__(self, label: object) -> bool:
        return label in self._labels

    def __iter__(self) -> Iterator[str]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)


class Trace:
    """What `load` gives. Filters are the command's options: `last=20` is `--last 20`."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        where = [] if path is None else [Path(path).absolute()]
        #: What `kerntap report --format json` prints.
        self.report: dict[str, Any] = json.loads(
            b"".join(_lines("report", *where, "--format=json"))
        )
        self.path = where[0] if where else Path(self.report["trace"]).absolute()

    def __repr__(self) -> str:
        return f"<kerntap.Trace {self.path}: {self.report['launches']:,} launches>"

    @cached_property
    def launches(self) -> pd.DataFrame:
        """A row for each launch, with the keys of `kerntap log` as columns."""
        return self.log()

    @cached_property
    def dumps(self) -> Mapping[str, NDArray[Any]]:
        """An array for each label, shaped as `kerntap dump --npy` writes it."""
        return Dumps(self)

    def log(self, **filters: Filter) -> pd.DataFrame:
        """The launches that pass the filters."""
        import pandas as pd

        kinds = [[], *([flag] for key, flag in _OTHER_ROWS.items() if filters.get(key))]
        columns: dict[str, list[Any]] = {key: [] for kind in kinds for key in self._keys(*kind)}
        texts: dict[str, str] = {}
        lines = _lines("log", self.path, "--format=jsonl", *_flags(filters), quiet=not filters)
        for launch in map(json.loads, lines):
            for key, values in columns.items():
                value = launch.get(key)
                values.append(texts.setdefault(value, value) if isinstance(value, str) else value)
        return pd.DataFrame({key: _column(key, values) for key, values in columns.items()})

    def _keys(self, *flags: str) -> list[str]:
        with closing(_lines("log", self.path, "--format=csv", *flags)) as table:
            return next(table).decode().strip().split(",")

    def dump(self, label: str, **filters: Filter) -> NDArray[Any]:
        """The values of a label that pass the filters."""
        import numpy as np

        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "values.npy")
            flags = _flags({"label": label, "npy": str(file), **filters})
            list(_lines("dump", self.path, *flags, quiet=True))
            values: NDArray[Any] = np.load(file)
        return values


def load(trace: str | os.PathLike[str] | None = None) -> Trace:
    """Opens a trace, by default the latest. Any loss in it is a TraceWarning."""
    return Trace(trace)
