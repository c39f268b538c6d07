"""Blame, progress markers and allocations on a real driver."""

import os
import signal

import pytest
from launches import all_timed, column, tags

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.alone]

PINPOINT = ["--pinpoint"]


@pytest.fixture
def faults(kerntap):
    return kerntap.program("cuda_faults")


@pytest.mark.parametrize("stream", [[], ["default"]])
def test_fault_in_launch_2345_of_3000_is_named(kerntap, faults, stream):
    done = kerntap.run(faults, "fault", *stream, flags=[*PINPOINT, "--stacks"], status=3)
    print(done.stderr)
    assert done.stdout == "cudaErrorIllegalAddress\n"
    assert "Certain: this launch faulted" in done.stderr
    assert kerntap.verdict() == (True, [2345])
    blame = kerntap.blame()
    (process,), (suspect,) = blame["processes"], blame["suspects"]
    assert process["fault"]["error"] == "CUDA_ERROR_ILLEGAL_ADDRESS"
    assert tags(column(process["streams"], "last_finished")) == [2344]
    assert column([suspect["args"][1]], "buffer_bytes", "offset") == [(4096, 16)]
    assert suspect["range"] == "sweep" and "sweep" in suspect["site"]["function"]
    assert all_timed(kerntap.log()[:2000])


def test_without_pinpoint_the_launches_before_the_fault_keep_their_times(kerntap, faults):
    assert "kerntap run --pinpoint" in kerntap.run(faults, "fault", status=3).stderr
    assert all_timed(kerntap.log()[:2000])


def test_blocking_launches_need_no_markers(kerntap, faults):
    kerntap.run(faults, "fault", status=3, env={"CUDA_LAUNCH_BLOCKING": 1})
    assert kerntap.verdict() == (True, [2345])


def test_markers_and_the_newest_launches_name_the_fault(kerntap, faults):
    kerntap.run(faults, "fault", flags=[*PINPOINT, "--keep-last", "48KiB"], status=3)
    assert kerntap.report()["overwritten"] > 0
    assert kerntap.verdict() == (True, [2345])


@pytest.mark.parametrize("victims", ["program", "both"])
def test_long_kernel_is_named_live_and_after_a_kill(kerntap, faults, victims):
    with kerntap.launch(faults, "hang", flags=PINPOINT) as run:
        program = int(run.stdout.readline())
        live = kerntap.verdict()
        for pid in [run.pid, program] if victims == "both" else [program]:
            os.kill(pid, signal.SIGKILL)
        run.communicate()
    kerntap("log", kerntap.trace, "--follow")
    assert live == kerntap.verdict() == (True, [500])


def test_concurrent_streams_each_give_their_running_launch(kerntap, faults):
    kerntap.run(faults, "streams", flags=PINPOINT, status=3)
    certain, suspects = kerntap.verdict()
    assert (certain, sorted(suspects)) == (False, [2, 15])


@pytest.mark.parametrize("where", ["after", "inside"])
def test_capture_works_and_a_replay_is_one_step(kerntap, faults, where):
    kerntap.run(faults, "graph", where, flags=PINPOINT, status=3)
    # The node before the guilty one is cleared if its record came in time.
    inside = [(False, [11, 12, 13]), (False, [12, 13])]
    assert kerntap.verdict() in (inside if where == "inside" else [(True, [4])])


def test_launch_behind_a_host_function_is_not_certain(kerntap, faults):
    kerntap.run(faults, "host_function", flags=PINPOINT, status=3)
    assert kerntap.verdict() == (False, [2])


@pytest.mark.parametrize(("how", "certain"), [([], False), (["awaited"], True)])
def test_unknown_call_on_another_stream_is_a_doubt_until_a_wait(kerntap, faults, how, certain):
    kerntap.run(faults, "beside_write", *how, flags=PINPOINT, status=3)
    assert kerntap.verdict() == (certain, [2])


@pytest.mark.parametrize("program", ["cuda_child_kernel", "cuda_child_graph"])
def test_parent_is_not_certain_when_its_child_may_have_faulted(kerntap, program):
    done = kerntap.run(kerntap.program(program), "faults", flags=PINPOINT)
    assert done.stdout.startswith("cudaErrorIllegalAddress")
    blame = kerntap.blame()
    assert column(blame["suspects"], "name") == ["parent"]
    assert not blame["certain"]


def test_copy_that_tells_of_the_fault_is_there_once(kerntap, faults):
    kerntap.run(faults, "copy", flags=PINPOINT, status=3)
    assert kerntap.verdict() == (True, [2])
    assert column(kerntap.log("--kind", "copy"), "status") == ["failed"]


def test_markers_go_on_after_a_device_reset(kerntap, faults):
    kerntap.run(faults, "reset", flags=PINPOINT, status=3)
    assert kerntap.verdict() == (True, [25])


def test_pointers_show_their_buffers(kerntap, faults):
    pointers = [launch["args"][0] for launch in kerntap.launches(faults, "memory")]
    assert [(p.get("memory"), p.get("buffer_bytes"), p.get("offset")) for p in pointers] == [
        ("device", 1 << 20, 256),
        ("managed", 4096, 0),
        ("host", 8192, 1),
        ("device", 1024, 0),
        ("borrowed", 256, 0),
        ("freed", 8 << 20, 8),
        ("unknown", None, None),
        (None, None, None),
        ("freed", 1024, 0),
    ]
    assert column(kerntap.report()["devices"], "peak_bytes") == [(9 << 20) + 4096 + 1024]


def test_only_memory_of_the_device_counts_towards_its_peak(kerntap, faults):
    pointers = [launch["args"][0] for launch in kerntap.launches(faults, "pools_and_mappings")]
    assert column(pointers, "memory") == ["device", "host", "device", "borrowed"]
    assert column(kerntap.report()["devices"], "peak_bytes") == [(2 << 20) + 1024]


def test_device_side_assert_in_pytorch_is_named(kerntap):
    script = kerntap.framework_script("torch_assert.py")
    print(kerntap.run(*script, flags=PINPOINT, status=1).stderr[-3000:])
    blame = kerntap.blame()
    assert column(blame["suspects"], "range") == ["lookup"] and blame["certain"]
    assert column(blame["processes"], "fault")[0]["error"] == "CUDA_ERROR_ASSERT"
