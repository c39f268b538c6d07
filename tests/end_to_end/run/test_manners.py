"""Help, the version, closed pipes, colour and mistyped names."""

import os
import pty
import re
import shlex
import signal

import pytest
import scripted

COMMANDS = "run,env,log,report,show,blame,dump,model fit,model predict,diff,export,doctor"


@pytest.mark.parametrize("command", COMMANDS.split(","))
def test_help_has_an_example_whose_options_exist(kerntap, command):
    assert re.search(rf"^ +{command.split()[0]} ", kerntap("--help").stdout, re.MULTILINE)
    text, _, example = kerntap(*command.split(), "--help").stdout.partition("Example: ")
    assert f"kerntap {command}" in example
    assert all(word in text for word in shlex.split(example) if word.startswith("-"))


def test_version_is_the_projects(kerntap):
    version = re.search(r"kerntap VERSION (\S+)", (kerntap.source / "CMakeLists.txt").read_text())
    assert kerntap("--version").stdout == f"kerntap {version[1]}\n"


@pytest.mark.parametrize("words", ["log", "report", "export --to perfetto -o /dev/stdout"])
@pytest.mark.parametrize("is_ignored", [False, True])
def test_closed_pipe_ends_it_quietly(kerntap, words, is_ignored):
    kerntap.run(kerntap.program("record_names"), "k")
    reader, writer = os.pipe()
    os.close(reader)
    status = 128 + signal.SIGPIPE if is_ignored else -signal.SIGPIPE
    done = kerntap(*words.split(), stdout=writer, restore_signals=not is_ignored, status=status)
    os.close(writer)
    assert done.stderr == ""


@pytest.mark.parametrize("words", ["report", "log --name x", "blame", "--help"])
def test_no_color_leaves_a_terminal_plain(kerntap, words):
    kerntap.run(kerntap.program("record_names"), "k")
    screen, terminal = pty.openpty()
    kerntap(*words.split(), stdout=terminal, stderr=terminal, env={"NO_COLOR": 1, "TERM": "xterm"})
    shown = os.read(screen, 1 << 16)
    os.close(terminal)
    os.close(screen)
    assert shown and b"\x1b" not in shown


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("saxyp", "did you mean saxpy?"),
        ("blas::sapxy<float>", "did you mean saxpy?"),
        ("*STENCIL*", "did you mean stencil?"),
        ("gemm", "did you mean dgemm or sgemm?"),
        ("attn", "did you mean flash_attn_forward?"),
        ("nothing", "`kerntap report` lists them"),
    ],
)
def test_mistyped_kernel_gets_a_suggestion(kerntap, typed, hint):
    names = ["_ZN4blas5saxpyIfEEvPT_", "stencil", "dgemm", "sgemm", "flash_attn_forward"]
    kerntap.run(kerntap.program("record_names"), *names)
    assert hint in kerntap("show", "--kernel", typed, status=2).stderr
    assert hint in kerntap("log", "--name", typed, "--name", "saxpy").stderr
    assert hint in kerntap("export", "--name", typed, "--to", "sqlite", "-o", "out").stderr
    for name in re.findall(r"(?:mean|or) (\w+)", hint):
        assert kerntap("log", "--name", name).stderr == ""


def test_mistyped_model_and_command_get_one_too(kerntap):
    scripted.record(kerntap, [scripted.kernel("stencil", 100 * n, grid=n) for n in range(1, 20)])
    kerntap("model", "fit", "-o", "model")
    assert (
        "did you mean stencil?"
        in kerntap("model", "predict", "model", "stensil", 9, status=2).stderr
    )
    assert "reprot is no command; did you mean report?" in kerntap("reprot", status=2).stderr
