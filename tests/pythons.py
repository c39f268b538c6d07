"""The interpreters that scripts/test installs, and the lines of the programs that they run."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
PROGRAMS = SOURCE / "tests/programs/python"
WITH_TORCH = "3.12"  # It has PyTorch for the CPU, and Jupyter's kernel.


def python(version):
    path = SOURCE / ".venv/pythons" / version / "bin/python"
    if not path.exists():
        pytest.skip(f"needs Python {version}, which scripts/test installs with micromamba")
    return path


def line_with(script, text):
    """The number of the only line of `script` that holds `text`."""
    lines = Path(script).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def site_line(launch):
    return launch["site"] and launch["site"]["line"]
