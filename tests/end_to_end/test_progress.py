"""A long step shows a meter on a terminal only, and its file is whole or not there."""

import contextlib
import os
import pty
import select
import signal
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


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_interrupted_page_leaves_nothing_under_its_name(kerntap, stop):
    kerntap.run(kerntap.program("bad_days"), "count", 1_000_000, status=7)
    with kerntap.start(kerntap.command, "report", "trace", "-o", "out.html") as process:
        while process.poll() is None and not list(kerntap.folder.glob(".*.part")):
            time.sleep(0.001)
        process.send_signal(stop)
        assert process.wait() == -stop
    assert not (kerntap.folder / "out.html").exists()
    assert stop == signal.SIGKILL or not list(kerntap.folder.glob(".*.part"))


def test_page_is_not_written_to_a_terminal(kerntap):
    kerntap.run(kerntap.program("record_names"), "k")
    screen, terminal = pty.openpty()
    done = kerntap("report", "trace", "--format", "html", stdout=terminal, status=2)
    os.close(terminal)
    os.close(screen)
    assert "add -o report.html" in done.stderr


def test_output_to_a_descriptor_keeps_what_others_wrote(kerntap):
    kerntap.run(kerntap.program("record_names"), "k")
    script = '{ echo header; "$0" report -o /dev/stdout; echo footer; } > log'
    kerntap.execute("sh", "-c", script, kerntap.command)
    assert (kerntap.folder / "log").read_text() == f"header\n{kerntap('report').stdout}footer\n"


def test_output_follows_a_link_and_keeps_its_mode(kerntap):
    kerntap.run(kerntap.program("record_names"), "k")
    link, file = kerntap.folder / "link", kerntap.folder / "file"
    link.symlink_to("file")
    kerntap("report", "-o", link)
    file.chmod(0o600)
    kerntap("report", "-o", link)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600
