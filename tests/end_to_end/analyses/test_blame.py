"""`blame` on OpenCL and the CPU. test_synthetic_cuda.py and tests/gpu have CUDA's."""

import json
import os
import signal
import sys
import time

import pytest
from blas_libraries import REFERENCE
from launches import column, tags

SEGFAULT = 128 + signal.SIGSEGV
ABORT = 128 + signal.SIGABRT


@pytest.fixture
def faults(kerntap):
    return kerntap.program("opencl_faults")


@pytest.fixture
def marks(kerntap):
    return kerntap.program("bad_days")


def reasons(kerntap):
    return column(kerntap.blame()["doubts"], "reason")


def test_kernel_that_segfaults_with_500_behind_it_is_named(kerntap, faults):
    unasked = kerntap.run(faults, "segfault", 0, flags=["--stacks"], status=SEGFAULT).stderr
    assert kerntap.verdict() == (True, [500])
    table = kerntap("blame").stdout
    assert table in unasked and "was killed by signal 11" in table
    assert "store[1, 1](tag=500, x=buf1(4.10 kB), at=17592186044416) in sweep at " in table
    assert "opencl_faults.cpp" in table and "497 launches in flight not shown" in table

    (process,) = kerntap.blame()["processes"]
    (queue,) = process["streams"]
    assert process["ending"] == {"how": "signalled", "exit_code": None, "signal": 11}
    assert tags([queue["last_finished"], *queue["in_flight"]]) == list(range(499, 1001))
    rows = kerntap.csv("blame")
    assert column(rows, "role") == ["last_finished", "certain", *(500 * ["in_flight"])]
    lines = kerntap("blame", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["role"] for line in lines] == column(rows, "role")
    markdown = kerntap("blame", "--format", "markdown").stdout
    assert "\n**Certain: this launch was running" in markdown and "\nSUSPECT " in markdown


@pytest.mark.parametrize("guilty", [1, 2, 700])
def test_kernel_that_segfaults_on_a_free_running_queue_is_named(kerntap, faults, guilty):
    kerntap.run(faults, "free_running", guilty, status=SEGFAULT)
    assert kerntap.verdict() == (True, [guilty])


def test_out_of_order_queue_lists_all_that_were_in_flight(kerntap, faults):
    kerntap.run(faults, "segfault", 1, status=SEGFAULT)
    certain, suspects = kerntap.verdict()
    assert suspects == tags(kerntap.log("--status", "unknown")) and 500 in suspects
    # On a busy host, the driver's other thread may finish all the rest before the fault comes.
    expected = (True, []) if suspects == [500] else (False, ["out_of_order"])
    assert (certain, reasons(kerntap)) == expected


def test_kernel_is_not_certain_when_the_host_crashed_beside_it(kerntap, faults):
    kerntap.run(faults, "host_crash", status=SEGFAULT)
    assert kerntap.verdict() == (False, [1]) and reasons(kerntap) == ["main_thread"]


@pytest.mark.parametrize(("thread", "reason"), [("main", "main_thread"), ("other", "which_thread")])
def test_cpu_launch_is_not_certain_when_another_thread_crashed(kerntap, marks, thread, reason):
    kerntap.run(marks, "bystander", thread, status=ABORT)
    assert not kerntap.blame()["certain"] and reasons(kerntap) == [reason]


def test_kernel_is_not_certain_when_a_callback_may_have_crashed(kerntap, faults):
    kerntap.run(faults, "callback_crash", status=SEGFAULT)
    assert reasons(kerntap) == ["which_thread"]


def test_kernel_that_runs_on_the_calling_thread_stays_a_suspect(kerntap, faults):
    kerntap.run(faults, "inside_a_mark", status=SEGFAULT, env={"POCL_DEVICES": "basic"})
    assert column(kerntap.blame()["suspects"], "name") == ["host_step", "store"]


def test_childs_launch_stays_a_suspect_when_its_parent_aborts(kerntap, marks):
    kerntap.run(marks, "loses_child", 1, status=ABORT)
    assert sorted(column(kerntap.blame()["suspects"], "name")) == ["innocent", "last"]


def test_launch_that_only_waits_for_a_user_event_is_not_certain(kerntap):
    kerntap.run(kerntap.program("opencl_lives"), "dies", 3, int(signal.SIGKILL), status=137)
    assert not kerntap.blame()["certain"] and reasons(kerntap) == ["open_gate"]


@pytest.mark.parametrize(
    ("flags", "reason", "words"),
    [
        (["--only", "solve"], "unrecorded", "--only"),
        (["--paused"], "unrecorded", "paused"),
        (["--level", "0"], "unrecorded", "--level 0"),
        (["--taps", "blas"], "untapped", "--taps"),
        (["--max-size", "64k"], "loss", "lacks the newest launches"),
    ],
)
def test_trace_that_lacks_launches_is_not_certain_and_says_why(
    kerntap, marks, flags, reason, words
):
    kerntap.run(marks, "long_job", 100_000, flags=flags, status=ABORT)
    blame = kerntap.blame()
    (doubt,) = blame["doubts"]
    assert not blame["certain"] and doubt["reason"] == reason and words in doubt["message"]


def test_tap_that_cannot_explain_the_crash_is_no_doubt(kerntap, faults):
    kerntap.run(faults, "free_running", 2, flags=["--taps", "opencl,blas"], status=SEGFAULT)
    assert kerntap.verdict() == (True, [2])
    kerntap.run(faults, "free_running", 2, flags=["--taps", "opencl"], status=SEGFAULT)
    assert kerntap.verdict() == (False, [2]) and reasons(kerntap) == ["untapped"]


def test_crash_past_max_size_has_no_suspect_and_the_advice_finds_it(kerntap, marks):
    told = kerntap.run(marks, "long_job", 300_000, flags=["--max-size", "1MB"], status=ABORT).stderr
    assert "Recording had stopped before the process crashed" in " ".join(told.split())
    assert "SUSPECT" not in told
    blame = kerntap.blame()
    (thread,) = blame["processes"][0]["streams"]
    assert (blame["suspects"], thread["in_flight"]) == ([], [])
    assert thread["end_not_recorded"][0]["name"] == "solve"
    assert "end_not_recorded" in column(kerntap.csv("blame"), "role")
    assert blame["recording_stopped"] == "a process's file reached --max-size"

    assert blame["rerun"] == f"kerntap run --keep-last 1MB -- {marks} long_job 300000"
    again = kerntap(*blame["rerun"].split()[1:], status=ABORT).stderr
    assert "Certain: this launch was running when the process crashed.\n  last" in again


def test_opencl_kernel_whose_end_was_past_max_size_is_no_suspect(kerntap, faults):
    kerntap.run(faults, "long_job", flags=["--max-size", "64k"], status=SEGFAULT)
    assert kerntap.verdict() == (False, []) and reasons(kerntap) == ["loss"]


@pytest.mark.parametrize("blocks", [0, 100])
def test_crash_after_the_system_refused_the_file_says_so(kerntap, marks, blocks):
    script = f'ulimit -f {blocks}; exec "$0" long_job 100000'
    kerntap.run("sh", "-c", script, marks, flags=["--max-size", "1GB"], status=ABORT)
    blame = kerntap.blame()
    assert (blame["cause"], blame["suspects"]) == ("crash", [])
    assert "stopped before the process crashed: File too large" in blame["verdict"]


OUTGROWS_THEN_IDLES = """
import ctypes, sys
recorder = ctypes.CDLL(sys.argv[1])
recorder.kerntap_mark_begin.restype = ctypes.c_uint64
def launch(inner_launches):
    mark = recorder.kerntap_mark_begin(0, b"step", ctypes.c_size_t(4), bytes(256))
    for _ in range(inner_launches):
        launch(0)
    recorder.kerntap_mark_end(ctypes.c_uint64(mark))
launch(20_000)
print(flush=True)
input()
"""


def test_launch_whose_end_was_past_max_size_is_no_hang(kerntap):
    recorder = next(kerntap.build.glob("lib*/libkerntap_trace.so"))
    flags = ["--max-size", "32KiB", "--hang-after", "50ms", "-q"]
    with kerntap.launch(sys.executable, "-c", OUTGROWS_THEN_IDLES, recorder, flags=flags) as run:
        run.stdout.readline()
        time.sleep(0.5)
        blame = kerntap.blame()
        told = run.communicate("\n")[1]
    assert (blame["cause"], blame["suspects"]) == ("running", [])
    assert blame["processes"][0]["streams"][0]["end_not_recorded"] != []
    assert "cannot show whether a launch hangs. Recording has stopped" in blame["verdict"]
    assert "no progress" not in told


def test_process_killed_inside_its_1001st_dgemm(kerntap):
    kerntap.trace.mkdir()
    with kerntap.launch(kerntap.program("blas_lives"), "long_last_call", env=REFERENCE) as run:
        while not list(kerntap.trace.glob("*.ktr")) or len(launches := kerntap.log()) < 1001:
            time.sleep(0.02)
        os.kill(launches[0]["pid"], signal.SIGKILL)
        assert "Certain: this launch was running when the process was killed" in run.stderr.read()
    assert column(kerntap.log(), "status") == [*(1000 * ["done"]), "unknown"]
    blame = kerntap.blame()
    assert blame["certain"] and column(blame["suspects"], "id", "name", "m") == [
        (1001, "dgemm", 4000)
    ]


def test_hang_is_examined_from_another_terminal(kerntap, faults):
    with kerntap.launch(faults, "hang") as run:
        run.stdout.readline()
        blame = kerntap.blame()
        run.communicate("\n")
    assert (blame["cause"], blame["certain"], tags(blame["suspects"])) == ("hang", True, [2])
    assert [tags(queue["in_flight"]) for queue in blame["processes"][0]["streams"]] == [[2, 3], [4]]
    assert kerntap.verdict() == (False, [])
    assert "exited with status 0" in kerntap("blame").stdout


def test_hang_after_prints_the_blame_once_and_lets_the_program_go_on(kerntap, faults):
    with kerntap.launch(faults, "hang", flags=["--hang-after", "0.5", "--quiet"]) as run:
        next(line for line in run.stderr if line.startswith("Certain: this launch has not"))
        assert run.stderr.readline().startswith("  spin[1, 1](tag=2, ")
        time.sleep(1)
        run.stdin.write("\n")
        run.stdin.flush()
        assert "Certain" not in run.stderr.read()
    assert run.returncode == 0


def test_idle_or_busy_program_does_not_hang(kerntap, marks):
    with kerntap.launch(marks, "interrupted", 10, flags=["--hang-after", "50ms", "-q"]) as run:
        run.stdout.readline()
        time.sleep(0.5)
        assert "No launch hangs" in kerntap("blame", kerntap.trace).stdout
        assert run.communicate("\n") == ("finished\n", "")
    busy = kerntap.program("opencl_lives"), "count", 300_000
    assert kerntap.run(*busy, flags=["--hang-after", "1", "-q"]).stderr == ""


def test_each_process_has_its_ending(kerntap, marks):
    kerntap.run("sh", "-c", '"$0" count 1; "$0" long_job 1; exit 5', marks, status=5)
    blame = kerntap.blame()
    endings = [blame["ending"], *column(blame["processes"], "ending")]
    assert column(endings, "how", "exit_code") == [("exited", 5), ("exited", 7), ("unknown", None)]
    assert column(blame["suspects"], "name") == ["last"] and reasons(kerntap) == ["ending_unknown"]


def test_pointers_show_their_buffers_and_the_device_its_peak(kerntap, faults):
    pointers = [launch["args"][1] for launch in kerntap.launches(faults, "memory")]
    keys = ("memory", "buffer", "buffer_bytes", "offset")
    assert [tuple(pointer.get(key) for key in keys) for pointer in pointers] == [
        ("object", 1, 4096, 0),
        ("object", 2, 1 << 20, 4096),
        (None, None, None, None),
        ("svm", 4, 8192, 128),
        ("freed", 4, 8192, 128),
        ("unknown", None, None, None),
    ]
    table = kerntap("log").stdout
    assert "buf4(8.19 kB, FREED)+128" in table and "(NO KNOWN ALLOCATION)" in table
    assert column(kerntap.report()["devices"], "peak_bytes") == [4096 + (1 << 20)]
    assert "1.05 MB" in kerntap("report").stdout


@pytest.mark.parametrize(("trace", "memory"), [("resnet", "freed"), ("train-fp32", "unknown")])
def test_host_pointers_that_cublas_passes_are_not_flagged(kerntap, h100, trace, memory):
    words = ("log", h100 / trace, "--name", "*splitKreduce*")
    assert f'"memory":"{memory}"' in kerntap(*words, "--format", "jsonl").stdout
    table = kerntap(*words).stdout
    assert "FREED" not in table and "NO KNOWN" not in table


def test_bad_index_shows_the_gather_kernel_and_flags_no_pointer(kerntap, h100):
    rows, verdict = kerntap("blame", h100 / "bad-index").stdout.split("Not certain: 223 suspects")
    assert "vectorized_gather_kernel" in rows and "splitKreduce" not in rows
    assert ["2", "2596", "vectorized_gather_kernel<16,", "long>"] in [
        line.split() for line in verdict.splitlines()
    ]


def test_script_that_outlives_its_traced_process_is_said_to_run(kerntap):
    with kerntap.launch("sh", "-c", '"$0" k; echo; cat', kerntap.program("record_names")) as run:
        run.stdout.readline()
        assert "is still running" in " ".join(kerntap("blame").stdout.split())
        run.communicate("")
    assert "running" not in kerntap("blame").stdout


def test_a_crash_with_no_suspect_names_the_calls_that_were_only_counted(kerntap):
    wild = "n.lib.stride_tricks.as_strided(n.ones(8), (1 << 30,), (8,))"
    script = f"import numpy as n, scipy.linalg.blas as b; b.dnrm2(n.ones(9)); b.dnrm2({wild})"
    kerntap.run(sys.executable, "-c", script, status=139)
    blame = kerntap.blame()
    assert blame["suspects"] == [] and "--blas-level1" in blame["rerun"]
    kerntap.run(sys.executable, "-c", script, flags=["--blas-level1"], status=139)
    assert [launch["name"] for launch in kerntap.blame()["suspects"]] == ["dnrm2"]
