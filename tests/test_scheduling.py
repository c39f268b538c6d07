"""The hooks in scheduling.py, on small suites of their own."""

import shutil
import sys

import pytest

MISSING = """
import pytest

@pytest.fixture
def gpu():
    pytest.skip("needs an NVIDIA GPU")

@pytest.fixture
def tool():
    pytest.skip("needs a tool")

def test_tool_in_body():
    pytest.skip("needs a tool")

def test_tool_in_fixture(tool):
    pass

def test_gpu(gpu):
    pass

def test_tool_and_gpu(tool, gpu):
    pass
"""

CROWDED = """
import pathlib, time, pytest

@pytest.mark.parametrize(
    "number", [pytest.param(n, marks=[pytest.mark.alone] * (n % 2)) for n in range(8)]
)
def test_counts_its_neighbours(number):
    own = pathlib.Path(f"{number}.running")
    own.touch()
    time.sleep(0.1)
    running = [int(file.stem) for file in pathlib.Path().glob("*.running")]
    own.unlink()
    assert running == [number] or not any(other % 2 for other in running)
"""


@pytest.fixture
def run_suite(kerntap):
    shutil.copy(kerntap.source / "tests/scheduling.py", kerntap.folder)
    (kerntap.folder / "conftest.py").write_text("from scheduling import *")

    def run(text, *flags, ci="", status=0):
        (kerntap.folder / "test_suite.py").write_text(text)
        words = (sys.executable, "-m", "pytest", "-q", *flags)
        return kerntap.execute(*words, env={"CI": ci}, status=status).stdout.splitlines()[-1]

    return run


def test_in_ci_only_a_test_that_needs_a_gpu_is_skipped(run_suite):
    assert run_suite(MISSING).startswith("4 skipped")
    assert run_suite(MISSING, ci="1", status=1).startswith("1 failed, 2 skipped, 1 error")


def test_in_ci_a_module_that_lacks_an_import_is_an_error(run_suite):
    text = "import pytest; pytest.importorskip('no_such_module')"
    assert run_suite(text, ci="1", status=2).startswith("1 error")


def test_test_that_is_marked_alone_has_no_neighbour(run_suite):
    pytest.importorskip("xdist")
    assert run_suite(CROWDED, "--numprocesses", 2).startswith("8 passed")
