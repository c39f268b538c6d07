"""What `run --capture` saves of an OpenCL launch is enough to run it again."""

import shutil
import signal
import sys
import textwrap

import numpy as np
import pytest
from captures import buffer, capture, listed, replay, replay_each, run_exported
from launches import column
from opencl_hosts import newer_pocl

KILLED = 128 + signal.SIGSEGV
ROOM_FOR_TRACE = 64 << 20


@pytest.fixture
def program(kerntap):
    return kerntap.program("opencl_captures")


def arrays(kerntap, name, *flags):
    replay(kerntap, *flags, "--npy", "out")
    return [np.load(kerntap.folder / f"out/{name}.{x}.npy") for x in ("before", "after", "replay")]


@pytest.mark.parametrize(
    ("scenario", "kernels"), [("in_place", 1), ("parts", 1), ("images", 2), ("shared", 1)]
)
def test_each_kind_of_argument_replays_exactly(kerntap, platform, program, scenario, kernels):
    plain = kerntap.run(program, scenario).stdout
    launches = column(kerntap.log(), "id", "name", "status")
    assert capture(kerntap, program, scenario).stdout == plain
    assert column(kerntap.log(), "id", "name", "status") == launches
    rows = replay_each(kerntap, "--repeat", "2")
    assert column(rows, "verdict", "varies") == [("matches", False)] * kernels
    assert "results match" in run_exported(kerntap, "--launch", rows[0]["id"])


def test_an_in_place_kernel_keeps_its_inputs_and_its_results(kerntap, program):
    capture(kerntap, program, "in_place", choices=["saxpy@3"])
    x = np.arange(1, 1025, dtype=np.float32)
    before, after, replayed = arrays(kerntap, "y", "--repeat", "3")
    assert before.dtype == np.float32
    assert (before == 4 * x).all() and (after == 7 * x).all() and (replayed == 7 * x).all()


def test_sub_buffers_keep_their_overlap_and_leave_their_parent_out(kerntap, program):
    capture(kerntap, program, "parts")
    assert listed(kerntap)[0]["memory_bytes"] == 1536
    (out, *_), (source, *_) = arrays(kerntap, "out"), arrays(kerntap, "in")
    assert out.tolist() == list(range(257, 513)) and source.tolist() == list(range(385, 641))


def test_an_image_has_its_shape_and_no_padding(kerntap, program):
    capture(kerntap, program, "images", choices=["shift"])
    pixels = np.arange(20 * 8 * 4, dtype=np.float32).reshape(8, 20, 4)[:, :16]
    assert np.array_equal(arrays(kerntap, "in")[0], pixels)
    assert np.array_equal(arrays(kerntap, "out")[2][1, :, :13], 2 * pixels[:, 3:])


def test_a_segfault_happens_again_and_an_edit_ends_it(kerntap, program):
    capture(kerntap, program, "store", 1 << 40, choices=["store@2"], status=KILLED)
    assert kerntap.blame()["certain"]
    replayed = replay(kerntap, status=1)
    assert column([replayed], "verdict", "matches", "error") == [("fails_again", False, "SIGSEGV")]
    run_exported(kerntap, status=-signal.SIGSEGV)
    fixed = "kernel void store(global float* y, long at) { if (at < 1024) y[at] = 1; }"
    (kerntap.folder / "fixed.cl").write_text(fixed)
    assert column([replay(kerntap, "--code", "fixed.cl")], "verdict", "matches") == [
        ("no_longer_fails", None)
    ]
    assert "CHANGED" not in kerntap("replay", "--code", "fixed.cl").stdout
    # After a crash, guards catch even a store just past the end.
    (kerntap.folder / "fixed.cl").write_text(fixed.replace("if (at < 1024) y[at]", "y[1024]"))
    assert replay(kerntap, "--code", "fixed.cl", status=1)["error"] == "SIGSEGV"


def test_a_kernel_without_an_end_holds_nothing_up_and_hangs_again(kerntap, program):
    assert (
        capture(kerntap, program, "endless", flags=["--capture-wait", "0.5"]).stdout == "issued\n"
    )
    replayed = replay(kerntap, status=1)
    assert replayed["verdict"] == "fails_again" and "no end after" in replayed["error"]


def test_a_launch_that_waits_for_the_program_is_refused(kerntap, program):
    done = capture(kerntap, program, "gated", flags=["--capture-wait", "0.2"])
    assert done.stdout == f"{3 * 1024 * 1025 // 2}\n"
    assert "did not capture launch 1 (saxpy): the work in front of it" in done.stderr
    refused = replay(kerntap, status=2)
    assert refused["matches"] is None and column(refused["launches"], "verdict") == ["refused"]


def test_a_kernel_in_a_command_buffer_is_refused(kerntap):
    host = newer_pocl(kerntap)
    plain = host.untraced("command_buffers", "replays")
    assert host.run("command_buffers", "replays", flags=["--capture", "*"]) == plain
    assert "command buffer" in listed(kerntap)[0]["error"]


def test_unified_shared_memory_replays(kerntap):
    host = newer_pocl(kerntap)
    host.run("extensions", "usm", flags=["--capture", "*@each"])
    assert "match" in kerntap.execute(*host.prefix, kerntap.command, "replay").stdout


def test_a_kernel_that_dumps_is_captured_and_still_dumps(kerntap):
    pytest.importorskip("pyopencl")
    kerntap.environment["PYOPENCL_CTX"] = "portable"
    capture(kerntap, sys.executable, kerntap.source / "examples/smooth.py", "wrong")
    assert column(kerntap.dumps(), "label") == ["window"]
    assert replay(kerntap)["matches"]


def test_captures_share_their_blocks_and_are_private(kerntap, program):
    count = 1 << 20
    sizes = []
    for choice in ("saxpy@1", "saxpy@1-3"):
        capture(kerntap, program, "in_place", count, choices=[choice])
        (blocks,) = kerntap.trace.glob("*.blocks")
        sizes.append(blocks.stat().st_size)
    # Three launches have twelve buffers before and after them, but only four different ones.
    assert sizes[0] < 2 * 4 * count and sizes[1] < 2.2 * sizes[0]
    files = [blocks, *kerntap.trace.glob("*.capture")]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 4


def test_a_launch_past_the_limit_is_refused(kerntap, program):
    done = capture(kerntap, program, "in_place", 1 << 20, flags=["--capture-limit", "5MB"])
    assert (
        "reach 8,388,608 bytes of memory or more, and the limit is 5,000,000 bytes" in done.stderr
    )
    assert done.stdout == f"{7 * 1024 * 1025 // 2}\n"


def test_the_free_space_is_checked_first(kerntap, program, mount_namespace):
    (kerntap.folder / "small").mkdir()
    mount = (
        f'mount -t tmpfs -o size={ROOM_FOR_TRACE + (4 << 20)} none small && "$@" && du -sk small'
    )
    run = (kerntap.command, "run", "-o", "small/trace", "--capture", "saxpy", "--")
    done = kerntap.execute(
        *mount_namespace, "sh", "-c", mount, "sh", *run, program, "in_place", 1 << 20
    )
    assert "the trace's disk has only" in done.stderr
    result, kilobytes, _ = done.stdout.split()
    assert int(result) == 7 * 1024 * 1025 // 2 and int(kilobytes) < 1000


def test_a_limit_on_the_size_of_files_does_not_kill_the_program(kerntap, program):
    words = ("sh", "-c", 'ulimit -f 12000 && exec "$@"', "sh", program, "in_place", 1 << 22)
    assert "File too large" in capture(kerntap, *words).stderr


def test_pyopencl_replays_after_the_program_and_its_files_are_gone(kerntap):
    pytest.importorskip("pyopencl")
    home = kerntap.folder / "project"
    home.mkdir()
    (home / "factor.h").write_text("#define FACTOR 3\n")
    script = """
        import numpy as np, pyopencl as cl, pyopencl.array as cla, pyopencl.clmath
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        x = cla.to_device(queue, np.linspace(0, 1, 50_000, dtype=np.float32))
        source = '#include "factor.h"\\n'
        source += 'kernel void own(global float* x) { x[get_global_id(0)] *= FACTOR; }'
        cl.Program(queue.context, source).build("-I project").own(queue, x.shape, None, x.data)
        x += cl.clmath.sin(x)
        print(cla.sum(x).get())
    """
    (home / "job.py").write_text(textwrap.dedent(script))
    kerntap.environment |= {"PYOPENCL_CTX": "portable", "XDG_CACHE_HOME": str(home / "cache")}
    capture(kerntap, sys.executable, home / "job.py")
    names = set(column(kerntap.kernels(), "name"))
    shutil.rmtree(home)
    kerntap.trace = kerntap.trace.rename(kerntap.folder / "moved")
    rows = replay_each(kerntap)
    assert {"own", "axpbyz"} < names == set(column(rows, "name"))
    assert set(column(rows, "verdict")) == {"matches"}
    assert buffer(replay(kerntap, "--name", "own"), "x")["changed"]


def test_ffmpeg_replays_after_the_program_and_its_files_are_gone(kerntap):
    ffmpeg = shutil.which("ffmpeg") or pytest.skip("needs FFmpeg")
    copy = shutil.copy(ffmpeg, kerntap.folder)
    words = [copy, "-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    words += ["-f", "lavfi", "-i", "testsrc2=size=160x120:duration=0.12", "-vf"]
    words += [
        "format=rgba,hwupload,unsharp_opencl,avgblur_opencl=3,sobel_opencl,hwdownload,format=rgba"
    ]
    words += ["-f", "framemd5", "-"]
    plain = kerntap.execute(*words).stdout
    assert capture(kerntap, *words).stdout == plain
    (kerntap.folder / "ffmpeg").unlink()
    rows = replay_each(kerntap)
    assert len(rows) >= 4 and set(column(rows, "verdict")) == {"matches"}
