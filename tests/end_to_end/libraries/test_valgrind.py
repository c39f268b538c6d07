"""A program that is clean under Valgrind stays clean under kerntap."""

import pytest
from blas_libraries import REFERENCE, installed

LOADER = """
#include <dlfcn.h>
int main(int count, char** words) { return dlopen(words[1], RTLD_NOW) == 0; }
"""


@pytest.fixture
def valgrind():
    return [installed("/usr/bin", "valgrind"), "-q", "--error-exitcode=99", "--leak-check=full"]


@pytest.mark.parametrize("tap", ["blas", "cuda", "opencl"])
def test_loading_a_tap_is_clean(kerntap, valgrind, tap):
    """This program does not link to the recorder, so the tap has to find it."""
    kerntap.execute("cc", "-x", "c", "-", "-o", "loader", stdin=LOADER)
    library = installed(kerntap.build, f"lib*/kerntap/libkerntap_{tap}.so")
    kerntap.run(*valgrind, "./loader", library)


@pytest.mark.parametrize("scenario", [("threads", 2), ("escapes",)], ids=lambda words: words[0])
def test_recording_blas_calls_is_clean(kerntap, valgrind, scenario):
    program = [*valgrind, kerntap.program("blas_lives"), *scenario]
    assert len(kerntap.launches(*program, env=REFERENCE)) >= 5
