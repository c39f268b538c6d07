"""The CUDA tap on a real driver."""

import os
import signal

import pytest
from launches import all_timed, column, dependencies, tags, values

pytestmark = pytest.mark.usefixtures("gpu")

# The numbers of two launch attributes.
PROGRAMMATIC_EVENT, LAUNCH_COMPLETION_EVENT = 7, 12

# KERNTAP_TEST_CUPTI lists other CUPTI libraries to run these tests with, such as CUDA 12's.
OTHER_CUPTIS = [path for path in os.environ.get("KERNTAP_TEST_CUPTI", "").split(":") if path]


@pytest.fixture(
    params=[None, *OTHER_CUPTIS], autouse=True, ids=lambda p: os.path.basename(p or "found")
)
def cupti(request, kerntap):
    if request.param:
        kerntap.environment["KERNTAP_CUPTI"] = request.param
    return request.param


@pytest.fixture
def api(kerntap):
    return kerntap.program("cuda_api")


@pytest.fixture(params=["cuda_api", "cuda_api_per_thread"])
def either_api(request, kerntap):
    return kerntap.program(request.param)


@pytest.fixture
def graphs(kerntap):
    return kerntap.program("cuda_graphs")


def skip_if_unsupported(done):
    if "unsupported" in done.stdout:
        pytest.skip("this GPU or toolkit lacks the feature")


def test_launch_has_its_geometry_resources_and_typed_arguments(kerntap, api, cupti):
    pointer, registers, shared, local = kerntap.run(api, "typed").stdout.split()
    rich, plain = kerntap.log()
    assert all_timed([rich, plain])
    assert column([rich], "name", "grid", "block", "cluster") == [
        ("rich<float>", [2, 3, 4], [8, 2, 1], None)
    ]
    assert (rich["registers"], rich["local_bytes"]) == (int(registers), int(local))
    assert (rich["static_shared_bytes"], rich["dynamic_shared_bytes"]) == (int(shared), 256)
    assert rich["shared_bytes"] == 128 + 256
    assert rich["device"] == 0 and "NVIDIA" in rich["device_name"]
    assert values(rich) == [
        pointer,
        -7,
        0.1,
        2**53 + 1,
        True,
        1.5,
        [1, 2, 3, 4.5],
        "bytes:01 00 00 00 02 00 00 00",
    ]
    assert column(rich["args"], "type")[:3] == ["float*", "int", "float"]
    assert column(plain["args"], "type", "value") == [(None, "bytes:02 01 00 00")]
    assert (cupti or "libcupti") in kerntap.report()["processes"][0]["taps"][0]["through"]


def test_every_entry_point_gives_one_launch(kerntap, either_api):
    *modern, legacy = launches = kerntap.launches(either_api, "entry_points")
    assert all_timed(launches)
    assert tags(modern) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert column([legacy], "name", "grid", "block", "args") == [
        ("mark", [3, 2, 1], [5, 1, 1], None)
    ]


def test_cluster_sizes_from_the_kernel_and_from_the_call(kerntap, api):
    skip_if_unsupported(kerntap.run(api, "clusters"))
    assert column(kerntap.log(), "cluster") == [[2, 1, 1], [4, 1, 1]]


def test_refused_launch_is_failed_and_the_program_sees_its_error(kerntap, api):
    assert kerntap.run(api, "refused").stdout == kerntap.execute(api, "refused").stdout
    assert column(kerntap.log(), "status", "error") == [
        ("failed", "CUDA_ERROR_INVALID_VALUE"),
        ("done", None),
    ]


def test_waits_between_streams_become_deps(kerntap, api):
    launches = kerntap.launches(api, "diamond")
    assert dependencies(launches) == [[], [], [0], [2], []]
    assert len(set(column(launches, "stream"))) == 2


def test_copies_and_fills_have_size_and_direction(kerntap, either_api):
    launches = kerntap.launches(either_api, "transfers")
    assert column(launches, "kind", "direction", "bytes") == [
        ("copy", "host_to_device", 4096),
        ("fill", None, 2048),
        ("copy", "device_to_device", 1024),
        ("copy", "device_to_host", 512),
        ("copy", "host_to_device", 256),
        ("fill", None, 128),
    ]
    assert all_timed(launches) and None not in column(launches, "host_ns")


def test_nvtx_ranges_name_their_launches(kerntap, api):
    assert column(kerntap.launches(api, "ranges"), "range") == ["step", "step/forward", None]


def test_eight_threads_give_exactly_their_launches(kerntap, either_api):
    launches = kerntap.launches(either_api, "threads")
    assert len(launches) == 80_000 and all_timed(launches)
    assert len(set(column(launches, "tid"))) == 8
    assert len(set(column(launches, "stream"))) == (8 if "per_thread" in either_api.name else 1)


def test_launch_from_an_exit_handler_is_timed(kerntap, api):
    launches = kerntap.launches(api, "exit_handler")
    assert tags(launches) == [1, 2] and all_timed(launches)


@pytest.mark.alone
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_killed_program_keeps_its_launches(kerntap, api, death):
    launches = kerntap.launches(api, "dies", int(death), status=128 + death)
    assert column(launches, "status") == 1000 * ["done"] + 101 * ["unknown"]


@pytest.mark.alone
def test_times_are_on_the_hosts_clock_and_agree_with_events(kerntap, api):
    before, after, by_events = map(int, kerntap.run(api, "clocked").stdout.split())
    origin = kerntap.report()["start_unix_ns"]
    launch = kerntap.log()[-1]
    assert before <= origin + launch["host_ns"] <= after
    assert (
        before - 50_000
        <= origin + launch["start_ns"]
        <= origin + launch["end_ns"]
        <= after + 50_000
    )
    assert launch["duration_ns"] == pytest.approx(by_events, rel=0.02)


def test_only_keeps_the_named_kernel(kerntap, api):
    assert column(kerntap.launches(api, "typed", flags=["--only", "rich"]), "name") == [
        "rich<float>"
    ]
    assert kerntap.report()["filtered"] == 1


def test_graph_of_three_replayed_five_times_is_fifteen_launches(kerntap, graphs):
    launches = kerntap.launches(graphs, "replays", 5)
    assert column(launches, "name") == 5 * ["first", "second", "third"]
    assert tags(launches) == 5 * [1, 2, 3] and all_timed(launches)
    assert column(launches, "start_ns") == sorted(column(launches, "start_ns"))
    assert dependencies(launches)[:6] == [[], [0], [1], [], [3], [4]]
    assert set(column(launches, "graph")) == {1}


def test_capturing_a_graph_is_no_launch(kerntap, graphs):
    assert kerntap.launches(graphs, "replays", 0) == []


def test_replay_has_the_arguments_of_the_latest_update(kerntap, graphs):
    launches = kerntap.launches(graphs, "changes")
    assert tags(launches) == [11, 12, 13, 21, 13] and all_timed(launches)
    assert launches[3]["grid"] == [7, 1, 1]
    assert dependencies(launches)[4] == [3]


def test_graph_with_branches_transfers_and_a_child(kerntap, graphs):
    launches = kerntap.launches(graphs, "branches")
    assert column(launches, "kind", "bytes")[:4] == [
        ("kernel", None),
        ("fill", 256),
        ("kernel", None),
        ("copy", 128),
    ]
    assert tags(launches[4:]) == [11, 12, 13, 99] and all_timed(launches)
    assert dependencies(launches) == [[], [0], [0], [1, 2], [3], [4], [5], [6]]


def test_each_pass_of_a_conditional_node_is_a_launch(kerntap, graphs):
    skip_if_unsupported(kerntap.run(graphs, "loop"))
    launches = kerntap.kernels()
    assert column(launches, "name", "host_ns") == 3 * [("count_to_three", None)] and all_timed(
        launches
    )


def statuses_beside_profiler(when):
    return (["done"] if when == "after" else []) + 3 * ["untimed"]


@pytest.mark.parametrize("how", ["subscribe", "records"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_records_without_times_beside_the_programs_own_profiler(kerntap, when, how):
    done = kerntap.run(kerntap.program("own_profiler"), when, how)
    assert done.stdout == "2\n"
    assert column(kerntap.log(), "status") == statuses_beside_profiler(when)
    assert column(kerntap.report()["gaps"], "reason") == ["untimed"]


@pytest.mark.parametrize("when", ["before", "after"])
def test_gives_way_to_a_profiler_that_uses_the_v2_interface(kerntap, cupti, when):
    """It needs CUPTI 13.3 or newer, from the toolkit or in KERNTAP_TEST_CUPTI."""
    program = (kerntap.program("own_profiler"), when, "v2")
    if cupti:
        paths = [os.path.dirname(cupti), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        kerntap.environment["LD_LIBRARY_PATH"] = ":".join(paths)
    skip_if_unsupported(kerntap.execute(*program))
    assert kerntap.run(*program).stdout == "2\n"
    assert column(kerntap.log(), "status") == statuses_beside_profiler(when)
    assert column(kerntap.report()["gaps"], "reason") == ["untimed"]


def test_kernels_that_share_a_name_are_told_apart_by_their_code(kerntap):
    program = kerntap.program("cuda_loads")
    *loaded, compiled_in = launches = kerntap.launches(program)
    assert all_timed(launches) and compiled_in["build"] is None
    builds = column(loaded, "build")
    assert builds == 6 * builds[:1] + 6 * builds[-1:] and len(set(builds) - {None}) == 2
    assert column(kerntap.launches(program), "build")[:-1] == builds


def test_launch_links_to_the_build_of_kerntaps_runtime(kerntap):
    for _ in ("compiled", "from the disk"):
        kerntap.run(kerntap.program("compute_lives"), "shapes", "cuda")
        builds = set(column(kerntap.kernels(), "build"))
        assert None not in builds and builds == set(column(kerntap.log("--builds"), "build"))


@pytest.mark.alone
def test_dependent_launches_overlap_and_their_time_counts_once(kerntap):
    skip_if_unsupported(kerntap.run(kerntap.program("cuda_overlap"), "pairs"))
    launches = kerntap.log()[2:]
    assert column(launches, "name") == 20 * ["producer", "consumer"] and all_timed(launches)
    for producer, consumer in zip(launches[::2], launches[1::2], strict=True):
        assert consumer["start_ns"] < producer["end_ns"] < consumer["end_ns"]
    shares = dict(column(kerntap.report()["kernels"], "name", "share"))
    assert shares == pytest.approx({"producer": 0.8, "consumer": 0.2}, abs=0.02)


@pytest.mark.parametrize("attribute", [PROGRAMMATIC_EVENT, LAUNCH_COMPLETION_EVENT])
def test_event_that_a_launch_records_is_no_dependency(kerntap, attribute):
    skip_if_unsupported(kerntap.run(kerntap.program("cuda_overlap"), "event", attribute))
    launches = kerntap.log()[2:]
    assert tags(launches) == [1, 2, 3] and all_timed(launches)
    assert dependencies(launches) == [[], [], []]


@pytest.mark.parametrize("program", ["cuda_child_kernel", "cuda_child_graph"])
def test_launch_from_the_device_is_a_gap(kerntap, program):
    done = kerntap.run(kerntap.program(program))
    assert done.stdout == "cudaSuccess 1\n"
    assert "may launch kernels from the device" in " ".join(done.stderr.split())
    assert column(kerntap.kernels(), "name") == ["parent"]
    assert column(kerntap.report()["gaps"], "reason") == ["device_launches"]


def test_doctor_finds_both_back_ends_ready(kerntap):
    found = kerntap.json("doctor")
    assert column(found[:2], "backend", "status") == [("cuda", "ready"), ("opencl", "ready")]
