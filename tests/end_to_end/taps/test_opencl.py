"""The OpenCL tap's records, on PoCL and, where there is a GPU, on NVIDIA's driver."""

import json
import shutil
import signal
from collections import Counter

import pytest
from launches import all_timed, column, dependencies, tags, values

pytestmark = pytest.mark.usefixtures("platform")


@pytest.fixture
def api(kerntap):
    return kerntap.program("opencl_api")


@pytest.fixture
def lives(kerntap):
    return kerntap.program("opencl_lives")


def test_launch_has_its_geometry_arguments_and_work_group_facts(kerntap, api, platform):
    drivers_facts = kerntap.run(api, "rich", "-cl-kernel-arg-info").stdout.splitlines()
    launches = kerntap.log()
    assert all_timed(launches)
    for launch, facts, scratch in zip(launches, drivers_facts, [256, 1024], strict=True):
        assert column([launch], "name", "global", "local", "offset") == [
            ("rich", [16, 6], [4, 2], [3, 5])
        ]
        assert launch["required_group_size"] == [4, 2, 1]
        assert json.loads(facts).items() <= launch.items()
        assert values(launch)[1:] == [
            "0x0",
            -7,
            0.1,
            2**53 + 1,
            -3,
            [1, 2, 3, 4.5],
            f"local[{scratch}]",
        ]
        assert column(launch["args"], "name", "type")[:3] == [
            ("out", "float*"),
            ("unused", "int*"),
            ("n", "int"),
        ]
    if platform == "nvidia":
        assert "NVIDIA" in launches[0]["device_name"]
        routes = column(kerntap.report()["processes"][0]["taps"], "through")
        assert "the driver of NVIDIA CUDA" in routes and "a loader's layer" not in routes


def test_arguments_have_names_and_types_where_the_driver_has_none(kerntap, api):
    (asked, _), (read, _) = (
        kerntap.launches(api, "rich", options) for options in ("-cl-kernel-arg-info", "")
    )
    assert column(read["args"], "name", "type") == column(asked["args"], "name", "type")
    assert values(read)[1:] == values(asked)[1:] and kerntap("log").stderr == ""


def test_names_and_types_can_be_asked_of_the_driver(kerntap, api):
    launch, _ = kerntap.launches(api, "rich", "", flags=["--opencl-arg-info"])
    assert column(launch["args"], "name", "type", "value")[2] == ("n", "int", -7)
    assert kerntap("log").stderr == ""


def test_asking_for_names_breaks_no_build(kerntap, api):
    layer = {"OPENCL_LAYERS": kerntap.program("libpicky_layer.so")}
    launch, _ = kerntap.launches(api, "rich", "", flags=["--opencl-arg-info"], env=layer)
    assert launch["status"] == "done"


def test_times_are_in_order_on_the_hosts_clock(kerntap, lives):
    brackets = [
        list(map(int, line.split())) for line in kerntap.run(lives, "clocked").stdout.splitlines()
    ]
    origin = kerntap.report()["start_unix_ns"]
    for launch, (before, after) in zip(kerntap.log("--name", "b"), brackets, strict=True):
        times = [
            origin + launch[f"{key}_ns"] for key in ("host", "queued", "submitted", "start", "end")
        ]
        assert times == sorted(times)
        assert before - 50_000 <= times[0] and times[-1] <= after + 50_000


def test_wait_lists_become_deps_across_queues_and_through_markers(kerntap, api):
    launches = kerntap.launches(api, "diamond")
    assert column(launches, "name", "queue", "out_of_order") == [
        ("a", 1, True),
        ("b", 1, True),
        ("c", 2, False),
        ("d", 1, True),
    ]
    assert dependencies(launches) == [[], [0], [0], [1, 2]]
    assert all_timed(launches)


def test_barriers_pass_their_waits_on_and_chains_of_markers_stay_short(kerntap, api):
    deps = dependencies(kerntap.launches(api, "markers"))
    assert deps[:3] == [[], [0], [0, 1]]
    assert deps[200] == list(range(168, 200))


def test_launch_that_the_program_saw_end_has_its_outcome(kerntap, api, platform):
    if platform == "nvidia":
        pytest.skip("NVIDIA's driver lets no launch overtake a held one")
    assert column(kerntap.launches(api, "overtaken"), "status") == ["unknown", "done"]


def test_failed_user_event_fails_its_dependants(kerntap, api):
    error = "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"
    assert column(kerntap.launches(api, "failed_user_event"), "name", "status", "error") == [
        ("c", "done", None),
        ("a", "failed", error),
        ("b", "failed", error),
    ]


def test_refused_enqueue_is_one_failed_launch(kerntap, api):
    assert kerntap.run(api, "refused").stdout == kerntap.execute(api, "refused").stdout
    launches = kerntap.log()
    assert column(launches, "status", "duration_ns") == 4 * [("failed", None)]
    assert launches[0]["error"] in ("CL_INVALID_WORK_GROUP_SIZE", "CL_INVALID_WORK_ITEM_SIZE")
    assert column(launches[1:], "name", "error") == [
        ("unset", "CL_INVALID_KERNEL_ARGS"),
        ("b", "CL_INVALID_WORK_DIMENSION"),
        ("clEnqueueReadBuffer", "CL_INVALID_VALUE"),
    ]
    assert values(launches[1]) == [None]


def test_clone_keeps_the_arguments_it_was_cloned_with(kerntap, api):
    launches = kerntap.launches(api, "cloned")
    assert tags(launches) == [1, 2, 1, 3] and all_timed(launches)


def test_shared_virtual_memory(kerntap, api):
    pointer, result = kerntap.run(api, "svm").stdout.split()
    launches = kerntap.log()
    assert result == "42" and values(launches[1]) == [pointer]
    assert column(launches, "kind", "direction", "bytes") == [
        ("fill", None, 256),
        ("kernel", None, None),
        ("copy", "device_to_host", 32),
    ]


def test_transfers_have_size_direction_and_rate(kerntap, api):
    launches = kerntap.launches(api, "transfers")
    assert column(launches, "name", "direction", "bytes") == [
        ("clEnqueueWriteBuffer", "host_to_device", 4096),
        ("clEnqueueFillBuffer", None, 2048),
        ("clEnqueueCopyBuffer", "device_to_device", 1024),
        ("clEnqueueReadBuffer", "device_to_host", 512),
        ("clEnqueueReadBufferRect", "device_to_host", 32),
        ("clEnqueueMapBuffer", "map", 256),
        ("clEnqueueUnmapMemObject", "unmap", 256),
        ("clEnqueueWriteImage", "host_to_device", 512),
    ]
    assert all_timed(launches)
    (reads,) = [
        row for row in kerntap.report()["transfers"] if row["direction"] == "device_to_host"
    ]
    took_ns = launches[3]["duration_ns"] + launches[4]["duration_ns"]
    assert (reads["calls"], reads["bytes"], reads["total_ns"]) == (2, 544, took_ns)
    assert reads["bytes_per_second"] == pytest.approx(544e9 / took_ns)


def test_builds_have_time_options_source_and_log(kerntap, api):
    assert kerntap.run(api, "builds").stdout == "-11\n"
    good, bad, *_ = builds = kerntap.log("--builds")
    assert column(builds, "function") == 3 * ["clBuildProgram"] + [
        "clCompileProgram",
        "clLinkProgram",
    ]
    assert column(builds, "status") == ["done", "failed", "done", "done", "done"]
    assert column([good], "options", "source", "log") == [
        ("-DSIDE=3", "kernel void good(void) {}", None)
    ]
    assert bad["error"] == "CL_BUILD_PROGRAM_FAILURE" and "misspelt" in bad["log"]
    assert min(column(builds, "duration_ns")) > 0
    assert kerntap.report()["builds"] == builds
    assert "1 | kernel void bad(void)" in kerntap("log", "--builds", "--status", "failed").stdout
    assert "CL_BUILD_PROGRAM_FAILURE" in kerntap("log", "--builds").stdout.splitlines()[-4]


def test_kernels_of_one_name_are_the_same_only_if_their_code_is(kerntap):
    program = kerntap.program("opencl_programs")
    launches = kerntap.launches(program, "same_name", flags=["--opencl-arg-info"])
    first, second, again, rebuilt, linked, relinked = builds = column(launches[::2], "build")
    assert column(launches[1::2], "build") == builds  # Those are the clones.
    assert first == again and len({first, second, rebuilt, linked, relinked}) == 5
    assert sorted(column(kerntap.report()["kernels"], "calls")) == [2, 2, 2, 2, 4]
    made = {build["build"]: build for build in kerntap.log("--builds")}
    assert made[second]["source"] == "kernel void k(int tag) { return; }"
    assert made[rebuilt]["options"] == "-DREBUILT"
    assert made[linked]["function"] == "clLinkProgram"
    # Neither another process nor the option that kerntap added makes it other code.
    assert column(kerntap.launches(program, "same_name"), "build") == column(launches, "build")


def test_kernel_from_a_binary_is_the_same_as_the_one_from_its_source(kerntap):
    program = kerntap.program("opencl_programs")
    kerntap.environment["XDG_CACHE_HOME"] = str(kerntap.folder / "cache")
    first_run = column(kerntap.launches(program, "from_binaries"), "build")
    sources = {build["build"]: build["source"] for build in kerntap.log("--builds")}
    assert ["return" in sources[build] for build in first_run] == [False, False, True, True]
    assert column(kerntap.launches(program, "from_binaries"), "build") == first_run
    shutil.rmtree(kerntap.folder / "cache/kerntap")
    by_binary = set(column(kerntap.launches(program, "from_binaries"), "build"))
    assert len(by_binary) == 2 and by_binary.isdisjoint(first_run)


def test_program_cannot_see_that_profiling_is_on(kerntap, api):
    untraced = kerntap.execute(api, "queries").stdout
    assert "profiling -7 -7" in untraced and "profiling 0 0" in untraced
    assert kerntap.run(api, "queries").stdout == untraced
    assert len(kerntap.log()) == 7 and all_timed(kerntap.log())


def test_eight_threads_give_exactly_their_launches(kerntap, lives):
    launches = kerntap.launches(lives, "threads", 8, 10_000)
    assert list(Counter(column(launches, "tid")).values()) == 8 * [10_000]
    assert len(set(column(launches, "id"))) == 80_000 and all_timed(launches)
    assert column(launches, "host_ns") == sorted(column(launches, "host_ns"))


def test_four_processes_each_have_their_own_launches(kerntap, lives):
    lines = kerntap.run(lives, "forks", 10, 20, 30, 40).stdout.splitlines()
    expected = dict(map(int, line.split()) for line in set(lines))
    launches = kerntap.log()
    assert Counter(column(launches, "pid")) == expected and all_timed(launches)
    assert len(set(column(launches, "id"))) == 100
    report = kerntap.report()
    assert dict(column(report["processes"], "pid", "launches")) == expected
    assert column(report["kernels"], "calls") == column(report["devices"], "launches") == [100]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_killed_program_keeps_every_launch(kerntap, lives, death):
    launches = kerntap.launches(lives, "dies", 5000, int(death), status=128 + death)
    assert tags(launches[:5000]) == list(range(5000))
    assert column(launches, "status") == 5000 * ["done"] + 100 * ["unknown"]
    assert launches[-1]["duration_ns"] is None


def test_launches_from_an_exit_handler_are_there(kerntap, lives):
    launches = kerntap.launches(lives, "exit_handler")
    assert len(launches) == 3 and all_timed(launches)
