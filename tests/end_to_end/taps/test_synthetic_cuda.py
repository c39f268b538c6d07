"""The CUDA tap's logic, on synthetic callbacks and records. tests/gpu has the real driver."""

import shutil
import struct
import sys

import pytest
from launches import column, dependencies, tags, values
from nvrtc import nvrtc_compile


@pytest.fixture
def program(kerntap):
    return kerntap.program("synthetic_cuda")


def test_records_become_the_outcomes_of_their_launches(kerntap, program):
    *issued, late = launches = kerntap.launches(program, "outcomes")
    assert tags(issued) == [1, 2, 3, 4]
    assert column(launches, "status", "duration_ns", "error") == [
        ("done", 100, None),
        ("done", 200, None),
        ("unknown", None, None),
        ("failed", None, "CUDA_ERROR_INVALID_VALUE"),
        ("done", 500, None),
    ]
    keys = ("name", "grid", "block", "shared_bytes", "registers", "stream", "device_name")
    assert column(issued, *keys) == 4 * [("mark", [2, 3, 4], [32, 1, 1], 192, 24, 13, "Fake GPU")]
    assert column([late], "grid", "registers", "args", "host_ns", "tid", "stream") == [
        ([9, 1, 1], 16, None, None, None, 13)
    ]
    assert 0 < issued[0]["start_ns"] - issued[0]["host_ns"] + 100_000 < 10**9
    assert kerntap.report()["loss"]["driver_dropped"] == 6
    assert "6 records that the driver dropped" in kerntap("report").stdout


def test_filtered_launches_do_not_come_back_with_their_records(kerntap, program):
    assert kerntap.launches(program, "outcomes", flags=["--only", "other"]) == []
    assert kerntap.report()["filtered"] == 5


def test_packed_arguments_and_a_handle_that_is_reused(kerntap, program):
    packed, reused = kerntap.launches(program, "arguments")
    assert (packed["name"], packed["stream"], values(packed)) == ("old", 8, [5, 6])
    assert (reused["name"], values(reused)) == ("wide", 40 * ["bytes:07 00 00 00"])


def test_cooperative_launch_and_priority_are_stated_only_where_they_apply(kerntap, program):
    launches = kerntap.launches(program, "attributes")
    assert [(launch.get("cooperative"), launch.get("priority")) for launch in launches] == [
        (None, None),
        (True, None),
        (True, -5),
        (None, -5),
    ]


def test_waits_become_deps_of_the_next_launch_that_runs(kerntap, program):
    assert dependencies(kerntap.launches(program, "waits")) == [[], [], [1], [1], [], [4]]


def test_transfers_get_their_direction_from_the_record(kerntap, program):
    assert column(
        kerntap.launches(program, "transfers"), "kind", "direction", "bytes", "status"
    ) == [
        ("copy", "device_to_host", 4096, "done"),
        ("fill", None, 100, "unknown"),
    ]


def test_each_replay_launches_the_nodes_and_capturing_launches_none(kerntap, program):
    launches = kerntap.launches(program, "graph")
    assert tags(launches) == [*(5 * [1, 2, 3]), 1, 3]
    assert column(launches[:15], "duration_ns") == 5 * [101, 102, 103]
    assert dependencies(launches)[12:] == [[], [12], [13], [], [15]]


def test_nvtx_domains_nest_apart_and_the_program_sees_no_tool(kerntap, program):
    assert kerntap.run(program, "ranges").stdout == kerntap.execute(program, "ranges").stdout
    assert column(kerntap.log(), "range") == ["étape/inner", "inner", None]


def test_launches_and_graph_nodes_keep_the_xla_operation_around_them(kerntap, program):
    assert column(kerntap.launches(program, "xla_operations"), "op", "inner_op") == [
        ("jit(f)/ij,jk->ik/dot_general", "custom-call.8"),
        (None, None),
        ("jit(f)/fusion", "fusion"),
        ("copy.1", "copy.1"),
    ]


def test_nvtx_ranges_open_and_close_with_payloads(kerntap):
    assert column(kerntap.launches(kerntap.program("nvtx_payloads")), "range") == [
        *("outer/as in NCCL", "outer"),
        *("registered", "full", "schema", "library", "pointer", "pointer"),
        None,
    ]


def test_recapture_is_a_capture_and_does_not_hide_the_next(kerntap, program):
    assert tags(kerntap.launches(program, "recaptures", flags=["--pinpoint"])) == [2, 4]


@pytest.mark.parametrize("attribute", [7, 12], ids=["programmatic", "launch completion"])
def test_event_that_a_launch_records_stands_for_no_launchs_end(kerntap, program, attribute):
    launches = kerntap.launches(program, "early_event", attribute, flags=["--pinpoint"])
    assert dependencies(launches) == [[], [], []]
    assert kerntap.verdict() == (False, [3])


def builds_of_images(kerntap, program, *images):
    """The `build` of each image's kernel, which must not depend on how it was loaded."""
    paths = [kerntap.folder / f"image{number}" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        path.write_bytes(image)
    *builds, compiled_in = column(kerntap.launches(program, "loads", *paths), "build")
    assert builds == [build for build in builds[::4] for _ in range(4)] and None not in builds
    assert compiled_in is None
    return builds[::4]


@pytest.mark.parametrize("form", ["PTX", "CUBIN", "fatbin"])
def test_kernels_that_share_a_name_are_told_apart_by_their_code(kerntap, program, form):
    def image(value):
        if form == "fatbin":
            return struct.pack("<IHHQQ", 0xBA55ED50, 1, 16, 8, value)
        source = f"__global__ void mark(int* x) {{ *x = {value}; }}"
        return nvrtc_compile(source, form, "-arch=sm_90")[0]

    one, two = image(1), image(2)
    first, second, again = builds_of_images(kerntap, program, one, two, one)
    assert first == again != second
    assert builds_of_images(kerntap, program, two) == [second]


def test_line_numbers_are_no_part_of_a_cubins_code(kerntap, program):
    source = "__global__ void mark(int* x) { *x = 1; }"
    here, moved = (
        nvrtc_compile(text, "CUBIN", "-arch=sm_90", "-lineinfo")[0]
        for text in (source, "\n\n" + source)
    )
    assert here != moved and len(set(builds_of_images(kerntap, program, here, moved))) == 1


def test_launch_is_in_the_file_before_the_driver_has_it(kerntap, program):
    assert column(kerntap.launches(program, "killed", status=137), "name", "status") == [
        ("mark", "unknown")
    ]


@pytest.mark.parametrize("how", ["before", "linked", "dlsym", "another copy"])
def test_records_without_times_beside_the_programs_profiler(kerntap, program, how):
    if how == "another copy":
        how = shutil.copy(
            program.parent / "fake_cuda/libcupti.so.13", kerntap.folder / "libcupti.so"
        )
    stderr = kerntap.run(program, "own_profiler", how).stderr
    assert "another profiler is using CUPTI" in " ".join(stderr.split())
    timed = [] if how == "before" else [("done", 100)]
    assert column(kerntap.log(), "status", "duration_ns") == [*timed, ("untimed", None)]
    assert column(kerntap.report()["gaps"], "reason") == ["untimed"]


def test_records_without_times_beside_a_profiler_that_uses_the_v2_interface(kerntap, program):
    assert column(kerntap.launches(program, "own_v2_profiler"), "duration_ns") == [100, None]


def test_light_mode_misses_nothing_beside_the_programs_profiler(kerntap, program):
    assert tags(kerntap.launches(program, "own_profiler", "linked", flags=["--light"])) == [1, 2]
    assert kerntap.report()["gaps"] == []


def test_without_the_preload_recording_ends_when_the_programs_profiler_starts(kerntap, program):
    done = kerntap.run("env", "-u", "LD_PRELOAD", program, "own_profiler", "linked")
    assert "gave way" in done.stderr and column(kerntap.log(), "duration_ns") == [100]


def test_markers_name_the_launch_that_faulted(kerntap, program):
    unasked = kerntap.run(program, "stops", "faults", flags=["--pinpoint"]).stderr
    assert "CUDA_ERROR_ILLEGAL_ADDRESS, returned by cuLaunchKernel" in unasked
    assert kerntap.verdict() == (True, [23])


def test_between_two_markers_a_wait_narrows_the_suspects(kerntap, program):
    kerntap.run(program, "stops", "faults")
    assert kerntap.verdict() == (False, list(range(11, 31)))
    assert kerntap.blame()["rerun"] == f"kerntap run --pinpoint --stacks -- {program} stops faults"


@pytest.mark.parametrize(
    ("scenario", "suspects", "reason"),
    [
        (["stops", "faults", "and"], [23, 0], "several_streams"),
        (["graph", "later"], [1, 3], "graph"),
    ],
)
def test_markers_leave_each_busy_stream_and_a_whole_replay(
    kerntap, program, scenario, suspects, reason
):
    kerntap.run(program, *scenario, flags=["--pinpoint"])
    assert kerntap.verdict() == (False, suspects)
    assert column(kerntap.blame()["doubts"], "reason") == [reason]


@pytest.mark.parametrize(
    ("how", "status", "reasons"),
    [("load", 0, []), ("host function", 0, ["unseen_work"]), ("aborts", 134, ["abort"])],
)
def test_fault_that_shows_elsewhere_still_has_its_suspect(kerntap, program, how, status, reasons):
    kerntap.run(program, "second_stops", how, flags=["--pinpoint"], status=status)
    assert kerntap.verdict() == (not reasons, [2])
    assert column(kerntap.blame()["doubts"], "reason") == reasons


@pytest.mark.parametrize(
    ("function", "how", "certain"),
    [
        ("cuMemcpyWithAttributesAsync", "taken", False),
        ("cuMemBatchDecompressAsync", "taken", False),
        ("cuStreamWriteValue32_v2", "taken", False),
        ("cuCtxWaitEvent", "taken", False),
        # Only its variant for the per-thread default stream shows that this takes a stream.
        ("cuFutureWork", "taken", False),
        ("cuFutureWork_ptsz", "tells", False),
        ("cuFutureWork", "two contexts", False),
        ("cuFutureWork", "awaited", True),
        ("cuFutureWork", "refused", True),
        ("cuFutureQuery", "taken", True),
        ("cuStreamGetPriority", "taken", True),
        ("cuMemPrefetchAsync_v2", "taken", True),
    ],
)
def test_unknown_call_on_a_stream_is_a_doubt(kerntap, program, function, how, certain):
    kerntap.run(program, "beside_call", function, how, flags=["--pinpoint"])
    assert kerntap.verdict() == (certain, [1])


@pytest.mark.parametrize("error", [810, 911], ids=["MPS client terminated", "external device"])
def test_fatal_error_from_outside_is_a_fault_but_no_launch_is_certain(kerntap, program, error):
    kerntap.run(program, "wait_fails", error, flags=["--pinpoint"])
    assert kerntap.blame()["cause"] == "device_fault" and kerntap.verdict() == (False, [1])


def test_hang_after_waits_for_the_markers_to_stand_still(kerntap, program):
    with kerntap.launch(program, "slows", flags=["--pinpoint", "--hang-after", 0.8]) as run:
        next(line for line in run.stderr if line.startswith("Certain"))
        assert "(16)" in run.stderr.readline()
        run.communicate("\n")


def test_blocking_launch_that_returns_the_fault_is_the_one(kerntap, program):
    kerntap.run(program, "blocking", env={"CUDA_LAUNCH_BLOCKING": 1})
    assert kerntap.verdict() == (True, [3])


@pytest.mark.parametrize(
    ("scenario", "launches"), [(["blocking"], 4), (["copy_tells"], 2), (["graph", "itself"], 17)]
)
def test_call_that_returns_the_fault_has_its_launches_once(kerntap, program, scenario, launches):
    assert len(kerntap.launches(program, *scenario)) == launches


@pytest.mark.parametrize("next_command", ["blame", "run"])
def test_markers_outlive_the_program_and_kerntap(kerntap, program, next_command):
    _, shared = kerntap.kill_whole_job(program, "stops", "hangs", flags=["--pinpoint"])
    if next_command == "run":
        kerntap.run("true")
    else:
        assert kerntap.verdict() == kerntap.verdict() == (True, [23])
    assert not shared.exists()


def test_link_in_a_trace_never_gets_another_file_removed(kerntap, program):
    kerntap.run(program, "stops", "faults", flags=["--pinpoint"])
    (link,) = kerntap.trace.glob("*.progress")
    link.symlink_to(link.rename(kerntap.folder / "kept"))
    assert kerntap.verdict() == (True, [23]) and (kerntap.folder / "kept").exists()


def test_device_that_only_has_allocations_has_its_peak(kerntap, program):
    kerntap.run(program, "allocations")
    assert column(kerntap.report()["devices"], "launches", "peak_bytes") == [(0, 0x3000)]


def test_memory_counts_for_the_device_that_holds_it(kerntap, program):
    kerntap.run(program, "other_devices")
    peaks = dict(column(kerntap.report()["devices"], "device", "peak_bytes"))
    assert peaks == {0: 64, 1: 1 + 4, 2: 2 + 16}


def test_unchosen_tap_records_nothing(kerntap, program):
    kerntap.program("opencl_api")
    done = kerntap.run(program, "outcomes", flags=["--taps", "opencl"])
    assert "no process used a back end that was tapped (opencl)" in done.stderr


CUBLAS_CALLS = """
import ctypes, sys
blas, wide = ctypes.CDLL(sys.argv[1]), ctypes.c_int64
for m, ldc in ((1 << 32, 1 << 32), (2, 1)):
    print(blas.cublasDgemm_v2_64(0, 1, 0, wide(m), wide(3), wide(4), *(7 * [0]), wide(ldc)))
e4m3, bf16 = 28, 14
# The whole batch shares its second factor, whose stride is 0.
operands = (0, e4m3, 2, wide(1 << 32), 0, e4m3, 4, wide(0), 0, 0, bf16, 2, wide(6))
print(blas.cublasGemmStridedBatchedEx(0, 0, 2, 2, 3, 4, 0, *operands, 5, 0, 0))
"""


def test_cublas_call_counts_once_at_the_outermost(kerntap):
    done = kerntap.run(
        sys.executable, "-c", CUBLAS_CALLS, kerntap.program("fake_cuda/libcublas.so")
    )
    assert done.stdout.split() == ["0", "7", "0"]
    launches = kerntap.log()
    assert column(launches, "work") == 2 * ["cublasDgemm"] + 2 * ["cublasGemmStridedBatchedEx"]
    assert set(column(launches, "library")) == {str(kerntap.program("fake_cuda/libcublas.so"))}
    keys = ("m", "n", "k", "batch", "transposes", "types", "flops", "bytes")
    assert [row for row in column(launches, *keys) if row[-1]] == [
        (1 << 32, 3, 4, 1, "TN", "f64", 24 << 32, (56 << 32) + 96),
        (2, 3, 4, 5, "NC", "e4m3*e4m3->bf16", 240, 5 * 8 + 12 + 5 * 12),
    ]
