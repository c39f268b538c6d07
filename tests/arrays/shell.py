"""Arrays in another process, which runs tests/programs/runtime/array_shell.cpp."""

import ast
import os
import tempfile
from dataclasses import dataclass

import numpy as np


class ArrayError(Exception):
    pass


def word_of(operand):
    if isinstance(operand, Remote):
        return operand.number
    if isinstance(operand, bool):
        return f"b{operand:d}"
    if isinstance(operand, int):
        return f"{'u' if operand >= 2**63 else 'i'}{operand}"
    if isinstance(operand, complex):
        return f"c{operand.real!r},{operand.imag!r}"
    return f"d{operand!r}"


class Shell:
    """`process` has pipes for its standard input and output."""

    def __init__(self, process):
        self.process = process
        self.folder = tempfile.TemporaryDirectory()
        self.file = f"{self.folder.name}/values"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _, self.stderr = self.process.communicate(timeout=60)
        self.folder.cleanup()
        assert self.process.returncode == 0, self.stderr

    def __call__(self, *words):
        os.write(self.process.stdin.fileno(), (" ".join(map(str, words)) + "\n").encode())
        answer = b""
        while not answer.endswith(b"\0"):
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            assert more, f"the shell ended at {words}"
            answer += more
        status, _, text = answer[:-1].decode().partition(" ")
        if status != "ok":
            raise ArrayError(text)
        return text

    def make(self, *words):
        number, dtype, shape = self(*words).split(" ", 2)
        return Remote(self, int(number), np.dtype(dtype), ast.literal_eval(shape))

    def array(self, values):
        values = np.asarray(values)
        values.tofile(self.file)
        return self.make("load", self.file, values.dtype, *values.shape)

    def full(self, shape, value, dtype):
        return self.make("full", word_of(value), dtype, *shape)

    def arange(self, start, stop, step, dtype=None):
        return self.make("arange", *map(word_of, (start, stop, step)), dtype)

    def apply(self, name, *operands):
        return self.make("apply", name, *map(word_of, operands))

    def eval(self, *arrays):
        self("eval", *map(word_of, arrays))

    def explain(self, *arrays):
        return self("explain", *map(word_of, arrays))


def operator(name):
    return lambda self, other: self.shell.apply(name, self, other)


@dataclass(eq=False)
class Remote:
    shell: Shell
    number: int
    dtype: np.dtype
    shape: tuple

    __add__ = operator("add")
    __sub__ = operator("subtract")
    __mul__ = operator("multiply")

    def get(self):
        self.shell("save", self.number, self.shell.file)
        return np.fromfile(self.shell.file, self.dtype).reshape(self.shape)

    def drop(self):
        self.shell("drop", self.number)

    def astype(self, dtype):
        return self.shell.make("astype", self.number, dtype)

    def reduce(self, name, axis=None, keepdims=False):
        return self.shell.make("reduce", self.number, name, axis, keepdims)

    def transpose(self, *axes):
        return self.shell.make("transpose", self.number, *axes)

    def reshape(self, shape):
        return self.shell.make("reshape", self.number, *shape)

    def broadcast_to(self, shape):
        return self.shell.make("broadcast_to", self.number, *shape)

    def __getitem__(self, key):
        if isinstance(key, int):
            return self.shell.make("index", self.number, key)
        slices = key if isinstance(key, tuple) else (key,)
        ends = [end for one in slices for end in (one.start, one.stop, one.step)]
        return self.shell.make("slice", self.number, *ends)
