"""Progress markers narrow a fault or a hang on an OpenCL queue to 64 launches."""

import signal

import pytest
from launches import all_timed, column, tags
from light_jobs import LIGHT
from opencl_hosts import newer_pocl

SEGFAULT = 128 + signal.SIGSEGV
#: Launch 500 lies between the markers behind launches 448 and 512.
BETWEEN_MARKERS = list(range(449, 513))

in_both_modes = pytest.mark.parametrize("flags", [[], LIGHT], ids=["timed", "light"])


@pytest.fixture
def pretended_gpu(kerntap):
    """The start of the command for a scenario of opencl_faults, on PoCL in NVIDIA's disguise."""
    kerntap.environment["GPU_LAYER_HOST_BUFFERS"] = "1"
    return *kerntap.below_tap("libgpu_layer.so"), kerntap.program("opencl_faults")


@pytest.fixture
def on_gpu(kerntap, platform, request):
    """The same on the real GPU, and on the pretended one."""
    if platform == "pocl":
        return request.getfixturevalue("pretended_gpu")
    return (kerntap.program("opencl_faults"),)


def suspects(kerntap):
    return tags(kerntap.blame()["suspects"])


def assert_narrowed_to_64(kerntap):
    """Launches that have their times are no suspects, even if no marker has followed them."""
    blame = kerntap.blame()
    found = tags(blame["suspects"])
    assert 500 in found and found == list(range(found[0], found[0] + 64))
    assert "--pinpoint" in blame["rerun"]


def hold_at_launch_500(kerntap, program, answer):
    """Runs a program until `blame` sees it stand, and then answers it. Returns its exit status."""
    with kerntap.launch(*program, "held_back", flags=LIGHT) as run:
        try:
            assert run.stdout.readline() == "waiting\n"
            assert BETWEEN_MARKERS in (suspects(kerntap) for _ in range(10))
        finally:
            run.communicate(answer, timeout=30)
    return run.returncode


@in_both_modes
@pytest.mark.parametrize(
    "scenario", [("segfault", 0), ("polled",), ("free_running", 500)], ids=lambda words: words[0]
)
def test_fault_of_a_device_is_among_64(kerntap, on_gpu, flags, scenario):
    kerntap.run(*on_gpu, *scenario, flags=flags, status=1)
    assert kerntap.blame()["cause"] == "device_fault"
    assert_narrowed_to_64(kerntap)


@in_both_modes
def test_crash_on_a_cpu_whose_driver_reports_late_is_among_64(kerntap, flags):
    newer_pocl(kerntap).run("faults", "segfault", 0, flags=flags, status=SEGFAULT)
    assert_narrowed_to_64(kerntap)


@in_both_modes
def test_pinpoint_names_the_very_launch_that_faults(kerntap, on_gpu, flags):
    kerntap.run(*on_gpu, "segfault", 0, flags=[*flags, "--pinpoint"], status=1)
    assert kerntap.verdict() == (True, [500])


@in_both_modes
def test_pinpoint_names_the_very_launch_that_crashes_on_a_cpu(kerntap, flags):
    flags = [*flags, "--pinpoint"]
    newer_pocl(kerntap).run("faults", "segfault", 0, flags=flags, status=SEGFAULT)
    assert kerntap.verdict() == (True, [500])


def test_held_queue_is_followed_without_callbacks_while_the_program_waits(kerntap, on_gpu):
    kerntap.environment["GPU_LAYER_REFUSES_CALLBACKS"] = "1"
    assert hold_at_launch_500(kerntap, on_gpu, "\n") == 0
    assert tags(kerntap.log()) == list(range(1, 1001))
    assert suspects(kerntap) == [] and kerntap.report()["lost"] == 0


@pytest.mark.parametrize(
    ("death", "last_suspect"),
    [(signal.SIGKILL, 512), (signal.SIGABRT, 1000)],
    ids=["kill", "abort"],
)
def test_markers_set_a_limit_unless_an_untold_fault_may_have_ended_the_program(
    kerntap, on_gpu, death, last_suspect
):
    assert hold_at_launch_500(kerntap, on_gpu, chr(death)) == 128 + death
    assert suspects(kerntap) == list(range(449, last_suspect + 1))


@in_both_modes
@pytest.mark.parametrize("last_queue", ["idle", "busy"])
def test_markers_keep_no_context_alive_and_make_no_release_wait(kerntap, on_gpu, flags, last_queue):
    """The pretended GPU grants one buffer, which the five queues must pass on."""
    assert kerntap.run(*on_gpu, "many_queues", last_queue, flags=flags).stdout == "destroyed\n"
    launches = kerntap.log()
    assert tags(launches) == 5 * list(range(1, 201)) + [0] and (flags or all_timed(launches))
    assert kerntap.report()["gaps"] == [] and suspects(kerntap) == []


def test_device_without_markers_keeps_every_later_launch_as_a_suspect(kerntap, pretended_gpu):
    del kerntap.environment["GPU_LAYER_HOST_BUFFERS"]
    kerntap.run(*pretended_gpu, "segfault", 0, flags=LIGHT, status=1)
    assert suspects(kerntap) == list(range(449, 1001)) and kerntap.report()["gaps"] == []


def test_refused_marker_is_a_gap_and_sets_no_limit(kerntap, pretended_gpu):
    kerntap.environment["GPU_LAYER_HOST_BUFFERS"] = "0"
    done = kerntap.run(*pretended_gpu, "segfault", 0, flags=LIGHT, status=1)
    assert "CL_MEM_OBJECT_ALLOCATION_FAILURE" in done.stderr
    assert column(kerntap.report()["gaps"], "reason") == ["no_markers"]
    assert suspects(kerntap)[-501:] == list(range(500, 1001))


def test_failed_user_event_ends_the_markers(kerntap):
    newer_pocl(kerntap).run("faults", "failed_gate")
    assert column(kerntap.report()["gaps"], "reason") == ["no_markers"]
    assert "failed a user event" in kerntap("report").stdout


def test_marker_comes_between_earlier_launches_and_a_command_buffer(kerntap):
    """Without it, the 60 launches would seem to be all that can have begun."""
    scenario = ("crashes", "clCommandNDRangeKernelKHR", 10, 60)
    newer_pocl(kerntap).run("command_buffers", *scenario, flags=LIGHT, status=SEGFAULT)
    assert suspects(kerntap) == [*range(1, 11), 0]
