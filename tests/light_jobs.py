"""What the tests of light mode and of `kerntap time` share."""

from contextlib import contextmanager

LIGHT = ["--light"]
SMALL = [*LIGHT, "--keep-last", "256KiB"]


@contextmanager
def running(kerntap, *program, flags=LIGHT, **options):
    """Yields once the program has printed a line. At the end, a line of input makes it stop."""
    with kerntap.launch(*program, flags=flags, **options) as run:
        try:
            assert run.stdout.readline(), run.stderr.read()
            yield run
        finally:
            run.last_words = run.communicate("\n")


def counts(report, key="kernel"):
    return {row[key]: row["calls"] for row in report["counts"]}
