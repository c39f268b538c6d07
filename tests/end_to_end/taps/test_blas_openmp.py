"""The workers of an OpenMP region work inside the marks of the thread that began it."""

import collections
import signal

import pytest
from blas_libraries import REFERENCE, SYSTEM, installed
from launches import column

WORK = 16 + 8  # The flops of a product and of a counted dot product.


@pytest.fixture(params=["gnu", "llvm"])
def regions(request, kerntap):
    """LLVM's runtime also has the functions of GNU's."""
    kerntap.environment |= REFERENCE | {"OMP_WAIT_POLICY": "passive"}
    if request.param == "llvm":
        kerntap.environment["LD_PRELOAD"] = str(installed(SYSTEM, "libomp.so.5"))
    return kerntap.program("openmp_regions")


def products(kerntap):
    return [launch for launch in kerntap.log() if launch["name"] == "dgemm"]


def test_mark_around_regions_owns_the_flops_of_all_threads(kerntap, regions):
    printed = kerntap.run(regions, "owned").stdout
    assert printed == kerntap.execute(regions, "owned").stdout == "1000\n"
    launches = products(kerntap)
    assert column(launches, "range", "group", "flops", "stated_flops") == 24 * [
        ("phase", "solver", None, 16)
    ]
    # One inner team of the nested region may take over the workers that the other has left.
    assert len(set(column(launches, "tid"))) >= 4
    report = kerntap.report()
    assert (report["flops"], report["counted"]["calls"], report["unknown"]) == (1000, 24, 0)
    assert "at least" not in kerntap("report", kerntap.trace).stdout


def test_other_threads_and_later_regions_keep_their_flops(kerntap, regions):
    kerntap.run(regions, "bystanders")
    assert column(products(kerntap), "range", "flops") == 3 * [("phase", None)] + 6 * [(None, 16)]
    assert kerntap.report()["flops"] == 1000 + 6 * WORK


def test_marks_inside_a_region_enclose_only_their_own_thread(kerntap, regions):
    assert kerntap.run(regions, "inner_marks").stdout == "300\n"
    found = collections.Counter(column(products(kerntap), "range", "flops"))
    assert found == {("phase", 16): 2, ("phase/part", None): 2}
    assert kerntap.report()["flops"] == 300 + 2 * WORK


def test_marks_that_never_end_name_the_workers_launches_and_own_nothing(kerntap, regions):
    kerntap.run(regions, "worker_crashes", status=128 + signal.SIGKILL)
    assert column(products(kerntap), "range", "flops") == [("phase", 16)]
    assert kerntap.report()["flops"] == WORK


def test_workers_stay_in_the_mark_when_old_launches_are_dropped(kerntap, regions):
    kerntap.run(regions, "long_region", flags=["--keep-last", "512kB"])
    report = kerntap.report()
    assert report["overwritten"] > 0 and report["counted"]["calls"] == 60_000
    assert report["flops"] == 1000


def test_regions_as_clang_begins_them_keep_their_arguments(kerntap):
    program = [kerntap.program("openmp_regions"), "llvm_calls", installed(SYSTEM, "libomp.so.5")]
    kerntap.run(*program, env=REFERENCE | {"OMP_NUM_THREADS": 3, "KMP_BLOCKTIME": 0})
    assert column(products(kerntap), "range", "flops") == 6 * [("phase", None)]
    assert kerntap.report()["flops"] == 1000
