"""Makes a data frame from the command's columnar stream.

The command's src/output/columnar.hpp describes the stream. No Python code here runs for each row.
"""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: How many values are remembered, so that later batches share their objects.
_MOST_REMEMBERED = 100_000


def _read_json(stream: IO[bytes]) -> Any:
    """The next line's value, or None at the end."""
    line = stream.readline()
    return json.loads(line) if line else None


def _objects(values: list[Any]) -> NDArray[Any]:
    """`np.array` would make lists of equal length into a second axis."""
    return np.fromiter(values, object, len(values))


class _Array:
    """Whole numbers, which stay as small as the stream has them until they are needed."""

    def __init__(self, stream: IO[bytes], layout: dict[str, int]) -> None:
        self.size, known, width = layout["size"], layout["known"], layout["width"]
        self._least = np.int64(layout["least"])
        self._distances: NDArray[Any] = np.broadcast_to(np.uint8(0), known)
        if width > 0:
            self._distances = np.frombuffer(stream.read(known * width), f"u{width}")
        self.is_constant = width == 0 and known == self.size
        self.unknown = np.frombuffer(stream.read(self.size), bool) if known < self.size else None

    def expand(self) -> NDArray[np.int64]:
        """Gives 0 for each unknown number."""
        known: NDArray[np.int64] = self._distances.astype(np.int64)
        known += self._least
        if self.unknown is None:
            return known
        numbers = np.zeros(self.size, np.int64)
        numbers[~self.unknown] = known
        return numbers


@dataclass
class _Piece:
    """One batch's part of a column."""

    rows: slice
    values: _Array
    indexes: _Array | None  #: Each row's index into `values`, unless it has one for each row.
    pool: NDArray[Any]
    is_real: bool
    is_unsigned: bool

    def spread(self, values: NDArray[Any], column: NDArray[Any]) -> None:
        """Copies an item for each of `self.values` to the rows that have that value."""
        if self.values.is_constant:
            column[self.rows] = values[:1]
        elif self.indexes is None:
            column[self.rows] = values
        else:
            column[self.rows] = values.take(self.indexes.expand())


def _object_column(pieces: list[_Piece], size: int) -> NDArray[Any]:
    column = np.empty(size, object)
    for piece in pieces:
        piece.spread(piece.pool.take(piece.values.expand()), column)
    return column


def _real_column(pieces: list[_Piece], size: int) -> NDArray[np.float64]:
    column = np.full(size, np.nan)
    for piece in pieces:
        numbers = piece.values.expand()
        reals = numbers.view(np.float64) if piece.is_real else numbers.astype(np.float64)
        if piece.values.unknown is not None:
            reals[piece.values.unknown] = np.nan
        piece.spread(reals, column)
    return column


def _whole_column(pieces: list[_Piece], size: int, is_truth: bool) -> Any:
    """Whole numbers stay exact beside unknown ones, which a plain array would make floats."""
    numbers = np.zeros(size, np.int64)  # It takes no memory until it is written to.
    unknown = np.ones(size, bool)
    for piece in pieces:
        piece.spread(piece.values.expand(), numbers)
        if piece.values.unknown is None:
            unknown[piece.rows] = False
        else:
            piece.spread(piece.values.unknown, unknown)
    if is_truth:
        return pd.arrays.BooleanArray(numbers.astype(bool), unknown)
    is_unsigned = any(piece.is_unsigned for piece in pieces)
    return pd.arrays.IntegerArray(numbers.view(np.uint64) if is_unsigned else numbers, unknown)


def _column(kind: str, pieces: list[_Piece], size: int) -> Any:
    if kind == "object":
        return _object_column(pieces, size)
    if kind == "real" or any(piece.is_real for piece in pieces):
        return _real_column(pieces, size)
    return _whole_column(pieces, size, is_truth=kind == "truth")


def _read_pool(stream: IO[bytes], batch: dict[str, Any], seen: dict[bytes, Any]) -> NDArray[Any]:
    """None, then the batch's values, and then its lists, last first. `seen` has earlier values."""
    lines = stream.read(batch["pool"]).splitlines()
    if len(seen) > _MOST_REMEMBERED:
        seen.clear()
    new = [line for line in lines if line not in seen]
    seen.update(zip(new, json.loads(b"[%b]" % b",".join(new)), strict=True))
    pool = [None, *map(seen.__getitem__, lines)]
    lists = [[pool[index] for index in indexes] for indexes in reversed(batch["lists"])]
    return _objects(pool + lists)


def _chosen_rows(orders: list[_Array], last: int | None) -> NDArray[Any] | None:
    """The frame's rows among those of the stream, or None for all of them as they come."""
    order = np.concatenate([np.zeros(0, np.int64), *(array.expand() for array in orders)])
    first = 0 if last is None else max(len(order) - last, 0)
    if first == 0 and np.all(order[:-1] <= order[1:]):
        return None
    return np.argsort(order, kind="stable")[first:]


def read_frame(stream: IO[bytes]) -> pd.DataFrame:
    schema = _read_json(stream)
    pieces: defaultdict[str, list[_Piece]] = defaultdict(list)
    orders: list[_Array] = []
    seen: dict[bytes, Any] = {}
    size = 0
    while batch := _read_json(stream):
        pool = _read_pool(stream, batch, seen)
        orders.append(_Array(stream, batch["order"]))
        rows = slice(size, size + orders[-1].size)
        size = rows.stop
        groups = [None, *(_Array(stream, layout) for layout in batch["groups"])]
        for column in batch["columns"]:
            values, indexes = _Array(stream, column["values"]), groups[column["group"]]
            pieces[column["key"]].append(
                _Piece(rows, values, indexes, pool, column["is_real"], column["is_unsigned"])
            )
    chosen = _chosen_rows(orders, schema["last"])
    columns = {}
    for key, kind in dict(schema["types"]).items():
        column = _column(kind, pieces.pop(key, []), size)
        column = column if chosen is None else column[chosen]
        # With a dtype, pandas does not go through the objects to look for dates.
        columns[key] = pd.Series(column, dtype=column.dtype, copy=False)
    return pd.DataFrame(columns, copy=False)
