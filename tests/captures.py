"""What the tests of `run --capture` and `replay` share."""

import json


def capture(kerntap, *program, choices=("*@each",), flags=(), **options):
    """Runs the program with a capture of each choice."""
    words = [word for choice in choices for word in ("--capture", choice)]
    return kerntap.run(*program, flags=[*words, *flags], **options)


def replay(kerntap, *flags, status=0, **options):
    return kerntap.json("replay", kerntap.trace, *flags, status=status, **options)


def listed(kerntap):
    return replay(kerntap, "--list")["launches"]


def replay_each(kerntap, *flags):
    """The row of each capture, whatever the verdicts are."""
    words = (kerntap.command, "replay", kerntap.trace, *flags, "--format", "json")
    with kerntap.start(*words) as process:
        whole = json.loads(process.communicate()[0])
    return whole.get("launches", [whole])


def buffer(replayed, name):
    (found,) = (one for one in replayed["buffers"] if one["name"] == name)
    return found


def run_exported(kerntap, *flags, status=0):
    """Exports a launch, builds the project, and returns what it prints."""
    project = kerntap.folder / "project"
    kerntap.execute("rm", "-rf", project)
    kerntap("replay", kerntap.trace, *flags, "--export", project)
    kerntap.execute("make", "-s", "-C", project, "CXXFLAGS=-O0 -g0 -Wall -Werror")
    return kerntap.execute("./reproducer", cwd=project, status=status).stdout
