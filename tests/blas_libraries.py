"""Where the BLAS libraries are. scripts/test installs Debian's and the wheels."""

from pathlib import Path

import pytest

SYSTEM = Path("/usr/lib/x86_64-linux-gnu")
WHEELS = Path(__file__).resolve().parent.parent / ".venv/wheels"
REFERENCE = {"LD_LIBRARY_PATH": f"{SYSTEM}/blas:{SYSTEM}/lapack"}


def installed(folder, pattern):
    found = next(Path(folder).glob(pattern), None)
    if found is None:
        pytest.skip(f"needs {pattern}")
    return found


def wheels_environment():
    """Puts the wheels' NumPy and SciPy before Debian's."""
    return {"PYTHONPATH": installed(WHEELS, "lib/python*/site-packages/numpy").parent}
