"""`blame` explains a refused allocation, unless the program got over it."""

import signal

import pytest
from launches import column
from pythons import PROGRAMS, WITH_TORCH, line_with, python, site_line

GB = 10**9
MB = 10**6
OPENCL_SOURCE = PROGRAMS.parent / "opencl/opencl_memory.cpp"


def refuse(kerntap, function="cuMemAlloc_v2", then="exit", status=1, **options):
    """Has the fake CUDA driver refuse a call, in a process that holds 9 of 16 GB with 1 GB free."""
    program = kerntap.program("synthetic_cuda")
    return kerntap.run(program, "refusal", function, then, status, status=status, **options)


def at(comment):
    return line_with(OPENCL_SOURCE, f"// {comment}")


def test_refusal_is_explained_with_the_division_of_the_device(kerntap):
    printed = " ".join(refuse(kerntap).stderr.split())
    assert "Out of memory: the driver refused 2.00 GB on cuda:0 in cuMemAlloc_v2" in printed
    assert "Other processes and the driver itself held 6.00 GB" in printed
    assert "`nvidia-smi` lists them" in printed
    blame = kerntap.blame()
    assert (blame["cause"], blame["suspects"], blame["doubts"]) == ("out_of_memory", [], [])
    shortage = blame["out_of_memory"]
    keys = ("bytes", "capacity_bytes", "held_bytes", "others_bytes", "free_bytes")
    assert column([shortage], *keys) == [(2 * GB, 16 * GB, 9 * GB, 6 * GB, GB)]
    assert column(shortage["holders"], "bytes", "count") == [(9 * GB, 3)]
    assert blame["processes"][0]["out_of_memory"] == shortage


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("cuMemAllocAsync", (2 * GB, 0, False, 9 * GB)),
        ("cuMemAllocFromPoolAsync", (2 * GB, 0, False, 9 * GB)),
        ("cuMemCreate", (2 * GB, 1, False, 0)),
        ("cuMemHostAlloc", (2 * GB, None, True, 0)),
        ("cuDevicePrimaryCtxRetain", (None, 1, False, 0)),
        ("cuLaunchKernel", (None, 0, False, 9 * GB)),
    ],
)
def test_any_driver_call_may_be_refused(kerntap, function, expected):
    refuse(kerntap, function)
    shortage = kerntap.blame()["out_of_memory"]
    assert shortage["function"] == function
    assert column([shortage], "bytes", "device", "pinned", "held_bytes") == [expected]


def test_abort_after_a_refusal_is_out_of_memory(kerntap):
    refuse(kerntap, then="abort", status=128 + signal.SIGABRT)
    assert kerntap.blame()["cause"] == "out_of_memory"


@pytest.mark.parametrize(
    ("then", "status", "cause", "is_mentioned"),
    [
        ("exit", 0, "none", False),
        ("retry", 1, "exit", False),
        ("launch", 1, "exit", True),
        ("fault", 1, "device_fault", True),
    ],
)
def test_refusal_that_was_survived_is_no_cause(kerntap, then, status, cause, is_mentioned):
    assert "Out of memory" not in refuse(kerntap, then=then, status=status).stderr
    blame = kerntap.blame()
    assert (blame["cause"], blame["out_of_memory"]) == (cause, None)
    assert ("refused 2.00 GB" in kerntap("blame", kerntap.trace).stdout) == is_mentioned


@pytest.mark.parametrize(("then", "is_cause"), [("exit 1", True), ('"$0" outcomes; exit 1', False)])
def test_script_that_goes_on_to_another_program_has_got_over_it(kerntap, then, is_cause):
    script = f'"$0" refusal cuMemAlloc_v2 exit 1; {then}'
    kerntap.run("sh", "-c", script, kerntap.program("synthetic_cuda"), status=1)
    assert (kerntap.blame()["cause"] == "out_of_memory") == is_cause


def test_launches_that_were_left_out_leave_a_doubt(kerntap):
    refuse(kerntap, then="launch", flags=["--only", "other"])
    assert column(kerntap.blame()["doubts"], "reason") == ["unrecorded"]


def test_opencl_buffers_are_held_by_their_lines(kerntap, platform):
    kerntap.run(kerntap.program("opencl_memory"), "oversized", status=1)
    shortage = kerntap.blame()["out_of_memory"]
    assert shortage["bytes"] == 10**12
    assert site_line(shortage) == at("oversized" if shortage["refused_by"] == "driver" else "fill")
    held = [(site_line(one), one["bytes"], one["count"]) for one in shortage["holders"]]
    assert held[-2:] == [(at("weights"), 12 * MB, 3), (at("biases"), MB, 1)]
    assert "larger than the whole device" in shortage["advice"][0]
    events = [(one["event"], site_line(one)) for one in kerntap.log("--events", "mem")]
    assert events[3] == ("allocate", at("biases"))
    assert ("out_of_memory", site_line(shortage)) in events


def test_shared_virtual_memory_is_refused_without_a_status(kerntap):
    kerntap.run(kerntap.program("opencl_memory"), "oversized_svm", status=1)
    shortage = kerntap.blame()["out_of_memory"]
    assert (shortage["function"], site_line(shortage)) == ("clSVMAlloc", at("shared"))


def test_buffer_of_no_size_is_no_lack_of_memory(kerntap):
    kerntap.run(kerntap.program("opencl_memory"), "empty_buffer", status=1)
    assert kerntap.blame()["cause"] != "out_of_memory"


@pytest.mark.parametrize(("command", "size"), [("add", 5 * MB), ("fill", 2 * MB)])
def test_opencl_refusal_at_the_first_use(kerntap, command, size):
    layer, program = kerntap.below_tap("liblazy_layer.so"), kerntap.program("opencl_memory")
    kerntap.run(*layer, program, "first_use", command, status=1)
    shortage = kerntap.blame()["out_of_memory"]
    assert (shortage["refused_by"], shortage["bytes"]) == ("first_use", size)
    assert site_line(shortage) == at(command)


def test_blocks_of_pytorchs_allocator_are_held_by_their_lines(kerntap):
    script = PROGRAMS / "torch_pool.py"
    kerntap.run(python(WITH_TORCH), script, status=1)
    shortage = kerntap.blame()["out_of_memory"]
    assert column([shortage], "refused_by", "device", "bytes") == [("pytorch", 1, 7 * MB)]
    assert site_line(shortage) == line_with(script, "# refused")
    assert [(site_line(one), one["bytes"], one["count"]) for one in shortage["holders"]] == [
        (line_with(script, "# activation"), 30 * MB, 10),
        (line_with(script, "# loss"), 10 * MB, 10),
    ]
    assert list(map(site_line, shortage["callers"])) == [line_with(script, "# step")]


def test_buffer_that_each_step_keeps_is_a_finding(kerntap):
    kerntap.run(kerntap.program("opencl_memory"), "keeps", 64)
    finding = kerntap.report()["findings"][-1]
    assert (finding["kind"], site_line(finding)) == ("memory_growth", at("result"))
    growth = finding["growth"]
    assert growth["bytes_per_step"] == pytest.approx(MB, rel=0.05)
    assert growth["steps_left"] == pytest.approx(growth["capacity_bytes"] / MB - 64, rel=0.05)
    assert "with each step, and would fill the device in about" in finding["evidence"]


def test_buffers_that_only_the_first_steps_keep_are_no_finding(kerntap):
    kerntap.run(kerntap.program("opencl_memory"), "keeps", 30)
    assert "memory_growth" not in column(kerntap.report()["findings"], "kind")
