"""pytest's hooks that decide which tests run, which run by themselves, and which may be skipped."""

import contextlib
import fcntl
import os
from pathlib import Path

import pytest

#: Parts of the ids of tests that get the mark `alone`, beside those that have it in their files.
ALONE = (
    # They need a thread to run within a fraction of a second, or judge times that they measure.
    "test_a_lock_that_outlasts_its_process",
    "test_hang_after_",
    "test_idle_or_busy_program_does_not_hang",
    "test_roofline_on_the_host_is_measured",
    "test_steps_that_the_host_ran_ahead_of",
    "test_walk_through",
    # Open MPI keeps all of a user's jobs in one temporary folder, and its ranks spin on every core.
    "_open_mpi_",
    "test_dead_rank_is_read_and_blamed",
    "test_commands[docs/jobs.md",
)

#: The parameters by which the fixtures in conftest.py choose an NVIDIA device.
GPU_PARAMETERS = ("cuda", "nvidia")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if "KERNTAP_TEST_WHEEL" not in os.environ:
        builds = [item for item in items if item.get_closest_marker("whole_build")]
        config.hook.pytest_deselected(items=builds)
        items[:] = [item for item in items if item not in builds]
    for item in items:
        if any(part in item.nodeid for part in ALONE):
            item.add_marker(pytest.mark.alone)
    # Together at the end, they keep the other workers waiting for the shortest time.
    items.sort(key=lambda item: item.get_closest_marker("alone") is not None)


@contextlib.contextmanager
def turn(is_alone):
    """Waits until a test may run: beside others or, if `is_alone`, while no other does.

    The processes that run tests lock two files that they all have. A test that waits to be alone
    holds the gate meanwhile, so that a stream of other tests cannot keep it waiting for ever.
    """
    folder = Path(__file__).parent
    with (folder / "conftest.py").open() as room:
        with (folder / "scheduling.py").open() as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(room, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    is_parallel = hasattr(item.config, "workerinput")
    is_alone = item.get_closest_marker("alone") is not None
    with turn(is_alone) if is_parallel else contextlib.nullcontext():
        yield


def needs_gpu(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = [parameter for parameter in parameters if isinstance(parameter, str)]
    return "gpu" in item.fixturenames or any(name in GPU_PARAMETERS for name in names)


def forbid_skip_in_ci(report):
    """A skip would hide that CI has lost a tool, and with it a part of the tests."""
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason != "needs an NVIDIA GPU":
            report.outcome = "failed"
            report.longrepr = f"{reason}. In CI, only a test that needs a GPU may be skipped."


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if not needs_gpu(item):
        forbid_skip_in_ci(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip_in_ci((yield).get_result())
