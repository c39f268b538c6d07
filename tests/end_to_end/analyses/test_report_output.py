"""The file that `report -o` writes, and its options. These need no browser."""

import os
import pty
import signal
import time
from pathlib import Path

import pytest


def has_draft(process, folder):
    """Whether it has a file open in `folder`: one without a name, or one that it has locked."""
    try:
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            if (file := link.readlink()).parent == folder:
                details = Path(f"/proc/{process.pid}/fdinfo/{link.name}").read_text()
                if not file.name.startswith(".") or "lock:" in details:
                    return True
    except FileNotFoundError:
        pass
    return False


@pytest.fixture
def exporting(kerntap):
    """Starts a command that writes into the folder `outputs`, and pauses it in the middle."""
    kerntap.run(kerntap.program("bad_days"), "count", 50_000, status=7, flags=["--quiet"])
    (kerntap.folder / "outputs").mkdir()

    def start(words, env=None):
        # A shell's background job inherits SIGINT ignored, and the command respects that.
        command = ("env", "--default-signal=INT", kerntap.command, *words.split())
        process = kerntap.start(*command, "trace", "-o", "outputs/out", env=env)
        while process.poll() is None and not has_draft(process, kerntap.folder / "outputs"):
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        return process

    return start


def end(process, stop):
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == -stop


def test_killed_command_leaves_no_file(kerntap, exporting):
    for words in ("report --format html", "export --to sqlite", "export --to perfetto"):
        end(exporting(words), signal.SIGKILL)
        assert os.listdir(kerntap.folder / "outputs") == []


def test_named_draft_goes_with_its_command_or_with_the_next_output(kerntap, exporting):
    nfs = {"LD_PRELOAD": kerntap.program("libno_nameless_files.so")}
    outputs = kerntap.folder / "outputs"

    def hidden_after_an_export():
        kerntap("export", "--to", "sqlite", "--last", 1, "-o", outputs / "other", env=nfs)
        return len(list(outputs.glob(".*")))

    for stop in (signal.SIGINT, signal.SIGTERM):
        end(exporting("export --to sqlite", nfs), stop)
        assert os.listdir(outputs) == []
    process = exporting("export --to sqlite", nfs)
    assert hidden_after_an_export() == 1
    end(process, signal.SIGKILL)
    assert hidden_after_an_export() == 0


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


def test_page_says_that_the_trace_is_written_over(kerntap):
    (kerntap.folder / "counts").write_bytes(bytes(32))
    flags = ["--keep-last", "4MB"]
    with kerntap.launch(kerntap.program("bad_days"), "acknowledged", "counts", flags=flags) as run:
        run.stdout.readline()
        while run.poll() is None and kerntap.report()["overwritten"] == 0:
            pass
        kerntap("report", "trace", "-o", "live.html")
        run.terminate()
    assert "older ones written over" in (kerntap.folder / "live.html").read_text()


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("-o a.html", "<!doctype"),
        ("-o a.json", "{"),
        ("-o a", "trace: "),
        ("--format csv -o a.html", "name,"),
    ],
)
def test_ending_of_the_file_stands_for_the_format(kerntap, words, start):
    kerntap.run(kerntap.program("record_names"), "k")
    assert kerntap("report", "trace", *words.split()).stdout == ""
    assert (kerntap.folder / words.split()[-1]).read_text().startswith(start)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--peak-flops 1T", "need --format html"),
        ("-o a.html --rtol 0.1", "need --against"),
        ("-o a.html --label acc", "--label needs --against"),
        ("-o a.html --against-label acc", "holds no dumps"),
        ("-o nowhere/a.html", "cannot write it"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(kerntap, words, message):
    kerntap.run(kerntap.program("record_names"), "k")
    assert message in kerntap("report", "trace", *words.split(), status=2).stderr
    assert not list(kerntap.folder.glob("*.html"))
