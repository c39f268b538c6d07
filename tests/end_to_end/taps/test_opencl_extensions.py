"""OpenCL's extension functions and command buffers, on Debian's PoCL and on PoCL 7."""

import signal

import pytest
from launches import all_timed, column, dependencies, tags, values
from opencl_hosts import Host, newer_pocl

SEGFAULT = 128 + signal.SIGSEGV
DUMPS = {"TEST_DUMPS": 1}


@pytest.fixture(params=["layer", "layerless"])
def pocl7(request, kerntap):
    return newer_pocl(kerntap, request.param)


@pytest.fixture(params=["system-layer", "system-layerless", "7-layer"])
def any_pocl(request, kerntap):
    version, route = request.param.split("-")
    return newer_pocl(kerntap, route) if version == "7" else Host(kerntap, route=route)


@pytest.fixture
def richer_driver(kerntap):
    """Debian's PoCL with layer_of_extensions.cpp, which goes between it and the tap."""
    host = Host(kerntap)
    host.prefix = list(kerntap.below_tap("liblayer_of_extensions.so"))
    return host


def doubts(kerntap):
    return column(kerntap.blame()["doubts"], "reason")


def dumped(kerntap, label="tag"):
    return kerntap.array(label).flatten().tolist()


def test_kernel_that_dumps_writes_to_its_unified_shared_memory(kerntap, pocl7):
    assert pocl7.run("extensions", "usm", env=DUMPS) == "usm=2 buffer=1\n"
    assert dumped(kerntap) == [1, 2]
    launches = kerntap.log()
    assert all_timed(launches)
    assert column(launches[:5], "name", "direction", "bytes") == [
        ("store", None, None),
        ("clEnqueueMemFillINTEL", None, 512),
        ("store", None, None),
        ("clEnqueueMemcpyINTEL", "device_to_device", 16),
        ("clEnqueueMemcpyINTEL", "device_to_host", 8),
    ]
    assert "store[1, 1](tag=2, x=buf4(512 B)+4, at=0)" in kerntap("log", kerntap.trace).stdout
    assert column(kerntap.report()["devices"], "peak_bytes") == [256 + 128 + 512]


def test_kernel_that_dumps_writes_to_a_buffers_device_address(kerntap, pocl7):
    assert pocl7.run("extensions", "device_address", env=DUMPS) == "other=2 buffer=1\n"
    assert dumped(kerntap) == [1, 2]
    assert "store[1, 1](tag=2, x=buf3(64 B), at=0)" in kerntap("log", kerntap.trace).stdout


def test_arms_shared_virtual_memory_is_recorded_like_the_core_one(kerntap, richer_driver):
    assert richer_driver.run("extensions", "arm_svm", env=DUMPS) == "svm=2\n"
    assert column(kerntap.log(), "name", "direction", "bytes", "dumps") == [
        ("clEnqueueSVMMemFillARM", None, 64, []),
        ("store", None, None, ["tag"]),
        ("clEnqueueSVMMemcpyARM", "device_to_host", 4, []),
    ]


def test_queue_from_an_extension_is_timed_and_keeps_the_profiling_it_asked_for(kerntap, pocl7):
    assert (
        pocl7.run("extensions", "queues", "clCreateCommandQueueWithPropertiesKHR") == 10 * "0 -7 "
    )
    assert all_timed(kerntap.log()) and len(set(column(kerntap.log(), "queue"))) == 20


def test_queue_from_an_unknown_function_is_not_taken_for_an_old_one(richer_driver):
    assert richer_driver.run("extensions", "queues", "clCreateCommandQueueXYZ") == 10 * "0 -7 "


@pytest.mark.parametrize("route", ["layer", "layerless"])
def test_each_platform_keeps_its_own_function_of_a_name(kerntap, route):
    drivers = ["libpocl.so.2", str(kerntap.program("libopencl_second_driver.so"))]
    for index, driver in enumerate(drivers):
        (kerntap.folder / f"{index}.icd").write_text(driver)
    host = Host(kerntap, kerntap.folder if route == "layer" else ":".join(drivers), route)
    assert sorted(host.run("extensions", "two_platforms").split()) == ["-1138", "42"]


def test_unknown_functions_work_as_they_do_untraced(kerntap, richer_driver):
    printed = richer_driver.run("extensions", "unknown_functions", env=DUMPS)
    assert printed == richer_driver.untraced("extensions", "unknown_functions", env=DUMPS)
    assert printed.endswith("buffer=2\n" + " ".join(map(str, range(1, 17))) + " 0.5 -0.25\n")
    assert column(kerntap.kernels(), "args") == [None]
    assert "does not know clSetKernelArgXYZ" in kerntap("report", kerntap.trace).stdout


@pytest.mark.parametrize(
    "steps",
    ["unseen! seen", "seen unseen! seen", "unseen! other", "unseen seen!"],
)
def test_blame_is_not_certain_while_unseen_work_may_be_running(kerntap, richer_driver, steps):
    richer_driver.run("extensions", "steps", *steps.split(), status=SEGFAULT)
    assert not kerntap.blame()["certain"] and "unseen_work" in doubts(kerntap)


@pytest.mark.parametrize("steps", ["unseen finish seen!", "unseen seen seen!"])
def test_blame_is_certain_again_once_unseen_work_has_ended(kerntap, richer_driver, steps):
    richer_driver.run("extensions", "steps", *steps.split(), status=SEGFAULT)
    assert kerntap.verdict() == (True, [3])


def test_function_that_is_looked_up_with_no_platform_counts_as_unseen(kerntap, pocl7):
    pocl7.run("extensions", "without_platform", status=SEGFAULT)
    assert kerntap.verdict() == (False, [1]) and "unseen_work" in doubts(kerntap)


def test_core_function_of_a_newer_loader_counts_as_unseen(kerntap):
    Host(kerntap).run("extensions", "newer_loader", status=SEGFAULT)
    assert kerntap.verdict() == (False, [2]) and doubts(kerntap) == ["unseen_work"]


def test_newer_driver_may_hide_work_where_there_is_no_layer(kerntap):
    drivers = f"libpocl.so.2:{kerntap.program('libopencl_second_driver.so')}"
    Host(kerntap, drivers, "layerless").run("extensions", "steps", "seen!", status=SEGFAULT)
    assert kerntap.verdict() == (False, [1]) and doubts(kerntap) == ["unseen_work"]


def test_kernels_from_il_differ_by_it_and_by_their_constants(kerntap, richer_driver):
    richer_driver.run("programs", "from_il")
    first, other_constant, again, other_il = column(kerntap.log()[::2], "build")
    assert first == again and len({first, other_constant, other_il}) == 3


def test_each_replay_of_a_command_buffer_records_its_commands(kerntap, any_pocl):
    assert any_pocl.run("command_buffers", "replays") == "unfinished -59\nprofiling -7\ncopy=7\n"
    launches = kerntap.log()
    refused, first, second = launches[:4], launches[5:9], launches[9:13]
    for replay in (refused, first, second):
        assert column(replay, "name", "global", "local", "bytes", "queue") == [
            ("clCommandFillBufferKHR", None, None, 256, 1),
            ("store", [5], [1], None, 1),
            ("clCommandCopyBufferKHR", None, None, 64, 1),
            ("clCommandCopyBufferRectKHR", None, None, 24, 1),
        ]
        assert values(replay[1])[0] == 7 and len(set(column(replay, "host_ns"))) == 1
    assert set(column(refused, "status", "error")) == {("failed", "CL_INVALID_OPERATION")}
    assert set(column(first + second, "status", "duration_ns")) == {("done", None)}
    assert dependencies(launches)[5:14] == 4 * [[4]] + 4 * [[]] + [[12]]
    assert set(column(first + second, "graph")) == {1}
    assert kerntap.report()["untimed"] == 8


def test_kernel_that_dumps_runs_in_a_command_buffer_as_it_does_untraced(kerntap, any_pocl):
    untraced = any_pocl.untraced("command_buffers", "replays", env=DUMPS)
    assert "tag" in untraced and untraced.endswith("copy=7\n")
    traced = any_pocl.run("command_buffers", "replays", env=DUMPS)
    assert sorted(traced.splitlines()) == sorted(untraced.splitlines())  # Groups run in any order.
    assert "it is in a command buffer" in kerntap("report", kerntap.trace).stdout


def test_kernel_that_dumps_has_one_set_of_variables_in_a_command_buffer_and_outside(kerntap):
    assert newer_pocl(kerntap).run("command_buffers", "shared_variable") == "launches=3\n"
    assert dumped(kerntap, "now") == [1, 3]


def test_arguments_are_those_at_recording_time_in_a_remapped_buffer_too(kerntap):
    assert newer_pocl(kerntap).run("command_buffers", "remapped") == "buffer=2\n"
    launches = kerntap.kernels()
    assert tags(launches) == [1, 2, 1, 2] and column(launches, "queue") == [1, 1, 2, 2]


def test_update_changes_the_later_replays(kerntap):
    newer_pocl(kerntap).run("command_buffers", "updated", "size")
    assert column(kerntap.log(), "global") == [[2], [2], [2], [6]]


@pytest.mark.parametrize("revision", [0, 2])
def test_update_changes_the_arguments_in_either_revision(kerntap, richer_driver, revision):
    claim = {"TEST_MUTABLE_REVISION": revision}
    richer_driver.run("command_buffers", "updated", "arguments", env=claim)
    launches = kerntap.log()
    assert tags(launches) == [1, 2, 1, 9] and column(launches, "global") == [[2], [2], [2], [6]]


def test_update_of_an_unknown_revision_leaves_no_stale_values(kerntap, richer_driver):
    richer_driver.run("command_buffers", "updated", "arguments", env={"TEST_MUTABLE_REVISION": ""})
    launches = kerntap.log()
    assert tags(launches[:3]) == [1, 2, 1]
    assert column(launches[3:], "args", "global") == [(None, None)]


@pytest.mark.parametrize(("count", "verdict"), [(1, (True, [1])), (3, (False, [1, 2, 3]))])
def test_blame_names_the_kernels_in_a_command_buffer(kerntap, count, verdict):
    scenario = ("crashes", "clCommandNDRangeKernelKHR", count)
    Host(kerntap).run("command_buffers", *scenario, status=SEGFAULT)
    assert kerntap.verdict() == verdict


def test_blame_is_not_certain_of_a_command_buffer_on_a_driver_that_reports_late(kerntap):
    scenario = ("crashes", "clCommandNDRangeKernelKHR", 1)
    newer_pocl(kerntap).run("command_buffers", *scenario, status=SEGFAULT)
    assert kerntap.verdict() == (False, [1, 0])


def test_command_buffer_that_has_ended_is_no_suspect(kerntap):
    Host(kerntap).run("command_buffers", "crashes_after", status=SEGFAULT)
    assert kerntap.verdict() == (True, [3])


def test_unknown_command_in_a_buffer_counts_as_unseen(kerntap, richer_driver):
    richer_driver.run("command_buffers", "crashes", "clCommandKernelXYZ", 1, status=SEGFAULT)
    assert kerntap.verdict() == (False, [0]) and doubts(kerntap) == ["unseen_work"]
