"""Credentials reach neither a trace nor its outputs, and outputs are as private as the trace."""

import json
import struct

import pytest

SECRET = "hunter2"
WORDS = ["--token", SECRET, f"API_KEY={SECRET}", f"https://me:{SECRET}@host/", "--max-tokens", "9"]
MASKED = ["--token", "***", "API_KEY=***", "https://me:***@host/", "--max-tokens", "9"]
COMMAND_BYTES_AT, COMMAND_AT, COMMAND_ROOM = 44, 768, 3328  # In a process's file.
OUTPUTS = [
    "report --format html",
    "report --format json --by process",
    "report --format csv --by process",
    "export --to sqlite",
    "export --to perfetto",
]


def crash(kerntap, *words):
    return kerntap.run(kerntap.program("bad_days"), "long_job", 3, *words, status=134)


def write_as_older_kerntap(kerntap, words):
    """Puts the words into the trace unmasked."""
    manifest = kerntap.trace / "kerntap-trace.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"command": words}))
    line = "".join(f"{word}\0" for word in words).encode()[:COMMAND_ROOM]
    with next(kerntap.trace.glob("*.ktr")).open("r+b") as file:
        file.seek(COMMAND_BYTES_AT)
        file.write(struct.pack("<I", len(line)))
        file.seek(COMMAND_AT)
        file.write(line)


def test_program_gets_its_secrets_and_the_trace_does_not(kerntap):
    assert kerntap.run("echo", *WORDS).stdout.split() == WORDS
    assert SECRET not in crash(kerntap, *WORDS).stderr
    for file in kerntap.trace.iterdir():
        assert SECRET.encode() not in file.read_bytes(), file
    assert json.loads((kerntap.trace / "kerntap-trace.json").read_text())["command"][3:] == MASKED
    assert kerntap.report()["processes"][0]["command"][3:] == MASKED


def test_outputs_of_an_older_trace_are_masked(kerntap):
    crash(kerntap)
    write_as_older_kerntap(kerntap, ["train", *WORDS])
    for words in OUTPUTS:
        kerntap(*words.split(), "trace", "-o", "out")
        written = (kerntap.folder / "out").read_bytes()
        assert SECRET.encode() not in written, words
        assert "csv" in words or b"API_KEY=***" in written, words
    assert SECRET not in kerntap("blame").stdout
    assert kerntap.blame()["processes"][0]["command"][1:] == MASKED


def test_password_is_masked_where_a_long_command_is_cut(kerntap):
    before_cut = f"https://me:{SECRET}"
    program = str(kerntap.program("bad_days"))
    filler = "x" * (COMMAND_ROOM - len(f"{program} long_job 3  {before_cut}"))
    words = [filler, f"{before_cut}{SECRET}@host/"]
    crash(kerntap, *words)
    assert SECRET.encode() not in next(kerntap.trace.glob("*.ktr")).read_bytes()
    write_as_older_kerntap(kerntap, [program, "long_job", "3", *words])
    assert kerntap.report()["processes"][0]["command"][-1] == "https://me:***[truncated]"


@pytest.mark.parametrize("replaces", [False, True])
def test_outputs_have_the_mode_of_the_trace(kerntap, replaces):
    crash(kerntap)
    out = kerntap.folder / "out"
    for words in OUTPUTS:
        out.unlink(missing_ok=True)
        if replaces:
            out.touch()
            out.chmod(0o666)
        kerntap(*words.split(), "trace", "-o", out, umask=0)
        assert out.stat().st_mode & 0o777 == 0o600, words


def test_files_of_repeated_runs_are_private_too(kerntap):
    kerntap.run(kerntap.program("record_names"), "k", flags=["--repeat", 2], umask=0)
    assert {file.stat().st_mode & 0o777 for file in kerntap.trace.iterdir()} == {0o600}
