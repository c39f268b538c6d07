"""`kerntap time`, which has a job in light mode time its launches for a while."""

import signal
import sys
import time

from launches import all_timed, column
from light_jobs import SMALL, counts, running


def is_timed(kerntap):
    """Whether the running job has been timing its launches for a few steps."""
    return "untimed" not in column(kerntap.log("--last", 100), "status")


def test_time_switches_a_job_to_full_timing_and_back(kerntap, cuda):
    with running(kerntap, cuda, "job", flags=SMALL) as run:
        by_steps = kerntap.json("time", "--steps", 20, "-o", "steps")
        time.sleep(0.3)  # The tap has then let go of CUPTI, and must take it again.
        by_time = kerntap.json("time", "--seconds", 0.3)
        time.sleep(1)
    steps, timed_steps, still_timed = map(int, run.last_words[0].split())
    assert 20 < timed_steps < steps and not still_timed
    assert counts(kerntap.report()) == {"mark": 9 * steps, "other": steps}

    assert (by_steps["launches"], by_steps["steps"]["count"]) == (200, 20)
    assert column(by_steps["kernels"], "name", "calls") == [("mark", 180), ("other", 20)]
    for report in (by_steps, by_time):
        assert (report["untimed"], report["unknown"], report["overwritten"]) == (0, 0, 0)
        assert report["steps"]["breakdown"] and not report["narrowed"]
    diff = kerntap("diff", "steps", by_time["trace"])
    assert "20 steps" in diff.stdout and diff.stderr == ""
    assert str(kerntap.trace) in kerntap("blame", "steps", status=2).stderr
    kerntap.trace = kerntap.folder / by_time["trace"]
    launches = kerntap.log()
    assert all_timed(launches) and 0 < launches[-1]["host_ns"] - launches[0]["host_ns"] <= 3e8
    assert kerntap.report() == by_time | {"trace": str(kerntap.trace)}


def test_job_goes_back_to_light_mode_if_time_is_killed(kerntap, cuda):
    with running(kerntap, cuda, "job") as run:
        with kerntap.start(kerntap.command, "time", kerntap.trace, "--seconds", 60) as timer:
            while not kerntap.log("--status", "done", "--last", 1):
                assert timer.poll() is None, timer.communicate()
                time.sleep(0.05)
            assert "another `kerntap time`" in kerntap("time", kerntap.trace, status=2).stderr
            timer.kill()
        time.sleep(3)
    assert run.last_words[0].split()[-1] == "0"


def test_interrupted_time_saves_what_it_has_and_a_killed_one_spoils_nothing(kerntap, cuda):
    words = (kerntap.command, "time", kerntap.trace, "--seconds", 60, "-f", "-o", "kept")
    with running(kerntap, cuda, "job"):
        reports = []
        for number in (signal.SIGINT, signal.SIGKILL):
            with kerntap.start(*words) as timer:
                while not is_timed(kerntap):
                    assert timer.poll() is None, timer.communicate()
                    time.sleep(0.05)
                timer.send_signal(number)
                timer.communicate()
            reports.append(kerntap.json("report", "kept"))
            while number == signal.SIGINT and is_timed(kerntap):
                time.sleep(0.05)
    assert reports[0] == reports[1] and reports[0]["launches"] > 0


POOL = """
import os, select, sys, time, numpy
a = numpy.ones((8, 8))
for _ in range(7):
    a @ (a + 1)
    time.sleep(0.01)
if os.fork() == 0:
    for step in range(10**9):
        a @ (a + 1), numpy.linalg.solve(a + numpy.eye(8), a)
        print("running", flush=True) if step == 50 else None
        if select.select([sys.stdin], [], [], float(sys.argv[1]))[0]:
            sys.exit()
os.wait()
"""


def test_timed_steps_are_the_busy_processes_and_diff_sees_a_slower_host(kerntap):
    for name, pause in (("fast", 0.002), ("slow", 0.02)):
        with running(kerntap, sys.executable, "-c", POOL, pause):
            kerntap("run", "-o", f"other-{name}", "--", "true")
            assert kerntap.json("time", "--steps", 40, "-o", name)["steps"]["count"] == 40
            kerntap("time", "--seconds", 0.1, "-o", f"later-{name}")
        assert kerntap.json("report")["trace"] == f"later-{name}"
    done = kerntap("diff", "fast", "slow", "--fail-over", 50, status=1)
    assert "wall time" in done.stderr and "filters" not in done.stdout


WORKERS = """
import os, select, sys, numpy
a = numpy.ones((8, 8))
is_fast = os.fork() == 0
for step in range(10**9):
    a @ (a + 1), numpy.linalg.solve(a + numpy.eye(8), a)
    print("running", flush=True) if step == 50 and not is_fast else None
    if select.select([sys.stdin], [], [], 0.004 if is_fast else 0.012)[0]:
        break
"""


def test_each_busy_process_gets_the_steps_that_were_asked_for(kerntap):
    with running(kerntap, sys.executable, "-c", WORKERS):
        done = kerntap("time", "--steps", 20, "-o", "timed")
    slow, fast = sorted(column(kerntap.json("report", "timed")["processes"], "launches"))
    assert 2 * 20 <= slow < fast and "Kernels took only" not in done.stdout


def test_time_says_why_it_cannot(kerntap, cuda):
    def refusal():
        before = set(kerntap.folder.iterdir())
        text = kerntap("time", kerntap.trace, status=2).stderr
        assert set(kerntap.folder.iterdir()) == before
        return text

    with running(kerntap, cuda, "job", flags=[]):
        assert "not recorded with --light" in refusal()
    with running(kerntap, cuda, "job", env={"CUDA_INJECTION64_PATH": "libm.so.6"}):
        assert "another profiler" in refusal()
    assert "has ended" in refusal()


CUBLAS_CALLS = """
import ctypes, select, sys
driver, blas = map(ctypes.CDLL, sys.argv[1:])
def multiply(m):
    blas.cublasDgemm_v2_64(0, 0, 0, *map(ctypes.c_int64, [m, 1, 1, *(7 * [0]), m]))
driver.cuInit(0)
multiply(1)
driver.cuStreamBeginCapture_v2(None, 0)
multiply(2)
for _ in range(2):
    driver.cuStreamEndCapture(None, None)
multiply(3)
driver.cuStreamBeginCapture_v2(None, 0)
multiply(4)
driver.cuStreamEndCapture(None, None)
print("running", flush=True)
while not select.select([sys.stdin], [], [], 0.005)[0]:
    multiply(5)
"""


def test_cublas_calls_are_recorded_only_if_their_kernels_may_be_timed(kerntap):
    libraries = [kerntap.program(f"fake_cuda/{name}") for name in ("libcuda.so.1", "libcublas.so")]
    with running(kerntap, sys.executable, "-c", CUBLAS_CALLS, *libraries):
        timed = kerntap.json("time", "--seconds", 0.3)
    assert column(kerntap.log(), "m")[:8:2] == [None, 2, None, 4]
    kerntap.trace = kerntap.folder / timed["trace"]
    assert set(column(kerntap.log(), "work")) == {"cublasDgemm"}
