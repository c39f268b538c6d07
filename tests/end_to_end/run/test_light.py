"""Light mode, on a fake CUDA driver and on real OpenCL and BLAS."""

import signal
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from conftest import unpack_traces
from launches import column, dependencies, tags
from light_jobs import LIGHT, SMALL, counts, running

SYSTEM_PYTHON = "/usr/bin/python3"  # It has PyOpenCL.


def file_bytes(kerntap):
    return sum(file.stat().st_size for file in kerntap.trace.glob("*.ktr"))


@pytest.mark.parametrize("scenario", ["attributes", "arguments", "waits", "graph", "ranges"])
def test_launches_are_those_of_the_default_mode_without_their_times(kerntap, cuda, scenario):
    keys = ("name", "grid", "block", "shared_bytes", "args", "stream", "range", "deps", "error")
    default = kerntap.launches(cuda, scenario)
    light = kerntap.launches(cuda, scenario, flags=LIGHT)
    assert column(light, *keys) == column(default, *keys) != []
    assert {k["status"] for k in light if not k["error"]} == {"untimed"}
    assert set(column(light, "duration_ns")) == {None}


@pytest.mark.parametrize("how", ["linked", "dlsym", "cuGetProcAddress"])
def test_driver_is_found_however_the_program_finds_it_and_cupti_is_not_needed(kerntap, cuda, how):
    program = ("linked",) if how == "linked" else ("many", 1)
    env = {"FAKE_CUDA_RUNTIME": 1} if how == "cuGetProcAddress" else {}
    launches = kerntap.launches(cuda, *program, flags=LIGHT, env=env)
    assert column(launches, "name", "grid", "block") == [("mark", [2, 3, 4], [32, 1, 1])]
    report = kerntap.report()
    assert report["gaps"] == [] and "libcuda" in report["processes"][0]["taps"][0]["through"]


@pytest.mark.parametrize("flags", [[], LIGHT], ids=["default", "light"])
def test_cupti_catches_the_calls_of_a_program_that_lacks_the_preload(kerntap, cuda, flags):
    caught = kerntap.launches(cuda, "graph", flags=flags)
    exports = kerntap.json("env", "--force", "-o", kerntap.trace, *flags)
    late = {name: value for name, value in exports.items() if value and name != "LD_PRELOAD"}
    kerntap.execute(cuda, "graph", env=late)
    through_cupti = kerntap.log()
    keys = ("args", "status", "duration_ns", "deps")
    assert column(through_cupti, *keys) == column(caught, *keys) and len(caught) == 17


@pytest.mark.parametrize("flags", [[], LIGHT], ids=["default", "light"])
@pytest.mark.parametrize("library", ["jemalloc.so.2", "asan.so", "lsan.so", "tsan.so"])
def test_cuda_program_starts_under_an_allocator_or_a_sanitizer(kerntap, cuda, library, flags):
    path = kerntap.execute("gcc", f"-print-file-name=lib{library}").stdout.strip()
    # ThreadSanitizer can fail to start where addresses are randomized widely.
    preloaded = (
        "setarch",
        "-R",
        "sh",
        "-c",
        f'LD_PRELOAD="{path}:$LD_PRELOAD" exec "$0" graph',
        cuda,
    )
    done = kerntap.run(*preloaded, flags=[*flags, "-q"])
    assert Path(path).is_absolute() and done.stderr == "" and len(kerntap.log()) == 17


def test_file_stays_small_and_the_counts_are_those_of_the_whole_run(kerntap, cuda):
    summary = kerntap.run(cuda, "many", 200_000, flags=SMALL).stderr
    report = kerntap.report()
    assert 200_000 < file_bytes(kerntap) <= 300_000
    assert counts(report) == {"mark": 150_000, "other": 50_000}
    assert 0 < report["launches"] == 200_000 - report["overwritten"] < 100_000
    assert tags(kerntap.log("--last", 2)) == [199_999, 200_000]
    assert "200,000 launches, 2 kernels, the newest" in summary and "150,000" in summary
    assert "make room" not in summary and "Device times were not taken" in summary
    assert column(kerntap.csv("report", kerntap.trace), "calls") == ["150000", "50000"]


def test_arguments_survive_the_tables_starting_over(kerntap, cuda):
    launches = kerntap.launches(cuda, "many", 20_000, flags=LIGHT)
    assert tags(launches) == list(range(1, 20_001))
    assert column(launches, "name") == 5000 * ["mark", "mark", "mark", "other"]


def test_counts_of_many_kernels_are_all_there(kerntap, cuda):
    kerntap.run(cuda, "many_kernels", 9000, flags=LIGHT)
    assert tags(kerntap.log()) == list(range(9000))
    assert counts(kerntap.report()) == {f"kernel{number}": 1 for number in range(9000)}


def test_replays_are_spelled_out_and_counted(kerntap, cuda):
    launches = kerntap.launches(cuda, "graph", flags=LIGHT)
    assert tags(launches) == [*(5 * [1, 2, 3]), 1, 3]
    assert dependencies(launches)[12:] == [[], [12], [13], [], [15]]
    assert counts(kerntap.report()) == {"mark": 17}


@pytest.mark.parametrize("flags", [[], LIGHT, SMALL], ids=["default", "light", "written over"])
def test_fault_is_narrowed_to_64_launches(kerntap, cuda, flags):
    count = 200_000 if flags is SMALL else 3000
    kerntap.run(cuda, "many", count, count - 655, flags=flags)
    certain, suspects = kerntap.verdict()
    assert not certain and len(suspects) == 64 and count - 655 in suspects
    assert column(kerntap.blame()["doubts"], "reason") == ["no_markers"]


@pytest.mark.parametrize("faulting", [1, 64, 65, 129, 130])
def test_fault_beside_a_marker_is_among_the_suspects(kerntap, cuda, faulting):
    kerntap.run(cuda, "many", 130, faulting, flags=LIGHT)
    first = (faulting - 1) // 64 * 64 + 1
    assert kerntap.verdict() == (False, list(range(first, min(first + 64, 131))))


def test_pinpoint_is_exact_in_light_mode_too(kerntap, cuda):
    kerntap.run(cuda, "many", 300, 123, flags=[*LIGHT, "--pinpoint"])
    assert kerntap.verdict() == (True, [123])


def test_stream_that_waits_for_launches_behind_a_marker_has_no_suspect(kerntap, cuda):
    kerntap.run(cuda, "waiter_behind_fault")
    assert kerntap.verdict() == (False, list(range(65, 129)))


@pytest.mark.parametrize(
    ("count", "how"), [(300, "sleeps"), (300, "works"), (100, "waits"), (100, "polls")]
)
def test_hang_after_names_the_launches_between_two_markers(kerntap, cuda, count, how):
    with running(
        kerntap, cuda, "stands", count, 90, how, flags=[*LIGHT, "--hang-after", 0.5]
    ) as run:
        assert "made no progress" in run.stderr.readline()
        assert kerntap.verdict() == (False, list(range(65, min(count, 128) + 1)))


@pytest.mark.parametrize("how", ["sleeps", "works"])
def test_last_launches_that_nothing_waits_for_are_no_hang(kerntap, cuda, how):
    with running(kerntap, cuda, "stands", 100, 0, how, flags=[*LIGHT, "--hang-after", 0.3]) as run:
        blame = kerntap.blame()
        text = kerntap("blame", kerntap.trace).stdout
        time.sleep(1)
    assert (blame["cause"], blame["suspects"], blame["doubts"]) == ("running", [], [])
    assert "No launch is known to hang" in text
    assert "no progress" not in run.last_words[1]


def test_program_that_exits_with_an_error_gets_no_suspects_for_that(kerntap, cuda):
    stderr = kerntap.run("sh", "-c", f"{cuda} attributes; exit 3", flags=LIGHT, status=3).stderr
    assert "suspect" not in stderr.lower() and kerntap.blame()["suspects"] == []


def test_next_run_saves_the_markers_of_a_job_that_was_killed_whole(kerntap, cuda):
    link, shared = kerntap.kill_whole_job(cuda, "stands", 300, 90, "waits", flags=LIGHT)
    kerntap("run", "-o", "another", "--", "true")
    assert not link.is_symlink() and list(shared.parent.glob(shared.name + "*")) == []
    assert kerntap.verdict() == (False, list(range(65, 129)))


@pytest.mark.parametrize("steps_between_waits", [1, 20, 100])
def test_steps_that_the_host_ran_ahead_of_share_its_wait(kerntap, cuda, steps_between_waits):
    true_ns = float(kerntap.run(cuda, "runs_ahead", steps_between_waits, flags=LIGHT).stdout)
    steps = kerntap.report()["steps"]
    assert steps["count"] == 100
    assert column([steps], "mean_ns", "median_ns") == [2 * (pytest.approx(true_ns, rel=0.4),)]


def test_blame_says_when_the_guilty_launch_may_have_been_written_over(kerntap, cuda):
    kerntap.run(cuda, "many", 100_000, 10, flags=SMALL)
    text = " ".join(kerntap("blame", kerntap.trace).stdout.split())
    assert "may no longer be in the trace" in text and "54 suspects not shown" in text
    assert "--light --keep-last" in kerntap.blame()["rerun"]


def test_ranks_are_not_compared_by_the_times_of_a_few_launches(kerntap):
    script = kerntap.folder / "both.py"
    script.write_text(PYOPENCL + "a = numpy.ones((8, 8))\na @ (a + 1)\n")
    ranks = f"for r in 0 1; do RANK=$r WORLD_SIZE=2 {SYSTEM_PYTHON} {script} 50000 0; done"
    assert "slowest" not in kerntap.run("sh", "-c", ranks, flags=SMALL).stderr
    processes = [row for row in kerntap.report()["processes"] if row["launches"]]
    assert column(processes, "launches", "kernel_ns") == 2 * [(55_001, None)]


def test_what_needs_times_says_that_they_were_not_taken(kerntap, cuda):
    with running(kerntap, cuda, "job"):
        assert "`kerntap time` takes them" in " ".join(kerntap("report").stdout.split())
    report = kerntap.report()
    assert report["steps"]["launches"] == 10 and report["steps"]["median_ns"] > 2e6
    assert (report["steps"]["breakdown"], report["idle"], report["findings"]) == (None, [], [])
    assert {row["idle_ns"] for row in kerntap.json("report", "--by", "step")["by_step"]} == {None}
    for words in (
        ["report", "--by", "idle"],
        ["report", "--by", "shape"],
        ["report", "-o", "page.html"],
        ["show", "--kernel", "mark"],
        ["export", "--to", "perfetto", "-o", "timeline"],
        ["diff", kerntap.trace, kerntap.trace],
    ):
        done = kerntap(*words, status=2 if words[0] == "diff" else 0)
        assert "Device times were not taken" in done.stdout + done.stderr, words


PYOPENCL = """
import select, sys, numpy, pyopencl as cl
context = cl.Context([p for p in cl.get_platforms() if "Portable" in p.name][0].get_devices()[:1])
queue = cl.CommandQueue(context)
source = "kernel void touch(int tag, int bad, global int* x) { x[tag == bad ? 1L << 40 : 0] = 1; }"
touch = cl.Program(context, source).build().touch
x = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
count, bad = map(numpy.int32, sys.argv[1:])
for tag in range(1, count + 1):
    touch(queue, [1], None, numpy.int32(tag), bad, x)
    if tag % 10 == 0 and not bad:
        touch(queue, [1], None, numpy.int32(0), numpy.int32(1), x).wait()
        print("running", flush=True) if tag == 200 else None
        if tag > 200 and count > 10**6 and select.select([sys.stdin], [], [], 0.002)[0]:
            break
queue.finish()
"""


@pytest.fixture
def pyopencl(kerntap):
    script = kerntap.folder / "touch.py"
    script.write_text(PYOPENCL)
    return SYSTEM_PYTHON, script


def test_opencl_launches_are_counted_by_their_python_lines(kerntap, pyopencl):
    kerntap.run(*pyopencl, 100_000, 0, flags=SMALL)
    report = kerntap.json("report", kerntap.trace, "--by", "line")
    assert report["overwritten"] > 0
    assert [(row["site"]["line"], row["calls"]) for row in report["counts"]] == [
        (10, 100_000),
        (12, 10_000),
    ]
    assert "touch(queue" in report["counts"][0]["source"]


def test_opencl_crash_is_narrowed_to_64_launches_with_their_lines(kerntap, pyopencl):
    kerntap.run(*pyopencl, 3000, 2345, flags=LIGHT, status=128 + signal.SIGSEGV)
    blame = kerntap.blame()
    assert 2345 in tags(blame["suspects"]) and len(blame["suspects"]) <= 64
    assert {suspect["site"]["line"] for suspect in blame["suspects"]} == {10}
    assert "--light" not in blame["rerun"]


def test_opencl_job_is_timed_on_request(kerntap, pyopencl):
    with running(kerntap, *pyopencl, 10**9, 0):
        report = kerntap.json("time", kerntap.trace, "--seconds", 0.3)
    assert report["launches"] > 0 and (report["untimed"], report["unknown"]) == (0, 0)
    assert report["kernels"][0]["total_ns"] > 0 and report["line_coverage"] == 1
    assert set(Counter(column(kerntap.log(), "status"))) == {"done", "untimed"}


@pytest.fixture(scope="module")
def h200(tmp_path_factory):
    return unpack_traces("h200-light.tar.xz", tmp_path_factory.mktemp("light"))


def test_real_training_has_the_launches_and_lines_of_the_default_mode(kerntap, h200):
    def described(trace):
        kerntap.trace = trace
        return [
            (k["symbol"], k["grid"], k["block"], k["range"], k["site"]["line"], sizes(k["args"]))
            for k in kerntap.log()
        ]

    def sizes(arguments):
        return column(arguments or [], "size")

    timed = unpack_traces("h200-lines.tar.xz", kerntap.folder) / "llama"
    assert described(h200 / "llama") == described(timed)
    lines = kerntap.json("report", h200 / "llama", "--by", "line")["counts"]
    assert [(row["site"]["line"], row["calls"]) for row in lines[:2]] == [(28, 1028), (26, 578)]


def test_real_fault_is_among_64_suspects_with_their_lines(kerntap, h200):
    kerntap.trace = h200 / "assert"
    suspects = kerntap.blame()["suspects"]
    assert Counter(one["site"]["line"] for one in suspects) == {8: 18, 10: 1, 12: 45}


def test_blas_calls_are_counted_for_the_whole_run(kerntap):
    script = kerntap.folder / "products.py"
    script.write_text("import numpy\na = numpy.ones((8, 8))\nfor _ in range(50_000): a @ (a + 1)\n")
    summary = kerntap.run(sys.executable, script, flags=SMALL).stderr
    report = kerntap.report()
    assert report["overwritten"] > 0 and counts(report)["dgemm"] == 50_000
    assert "counts of the whole run" in summary and "kept, at least" in summary
    assert Path(report["counts"][0]["site"]["file"]).name == "products.py"
