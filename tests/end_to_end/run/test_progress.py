"""A long step shows a meter on a terminal only."""

import contextlib
import os
import pty
import select
import time

import pytest


@pytest.fixture
def held_export(kerntap):
    """Starts an export that lasts until its pipe is read."""
    kerntap.run(kerntap.program("bad_days"), "count", 100_000, status=7)
    os.mkfifo(kerntap.folder / "pipe")

    def start(stderr):
        words = ("export", "trace", "--to", "perfetto", "-o", "pipe")
        process = kerntap.start(kerntap.command, *words, stderr=stderr, stdout=None)
        return process, (kerntap.folder / "pipe").open("rb")

    return start


def read_until(screen, text):
    shown = b""
    with contextlib.suppress(OSError):  # A terminal that was closed.
        while text not in shown and select.select([screen], [], [], 30)[0]:
            shown += os.read(screen, 4096)
    return shown


def test_terminal_gets_a_meter_that_is_wiped(held_export):
    screen, terminal = pty.openpty()
    process, pipe = held_export(terminal)
    os.close(terminal)
    with process, pipe:
        assert b"kerntap: exporting [" in read_until(screen, b"%")
        assert len(pipe.read()) > 1_000_000
        rest = read_until(screen, b"never")
    os.close(screen)
    assert process.returncode == 0
    assert rest.endswith(b"\r" + b" " * len(rest.split(b"\r")[-2]) + b"\r") and b"\n" not in rest


def test_pipe_gets_no_meter(held_export):
    process, pipe = held_export(-1)
    with process, pipe:
        time.sleep(1.5)
        pipe.read()
        assert process.stderr.read() == ""
    assert process.returncode == 0
