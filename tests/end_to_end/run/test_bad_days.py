"""The traced program outlives the recorder's troubles, and what is lost is counted."""

import array
import json
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from launches import column

MANY = 200_000


@pytest.fixture
def program(kerntap):
    return kerntap.program("bad_days")


def assert_loss_is_exact(report, cause, launched=MANY):
    assert report["lost"] > 0 and report["launches"] + report["lost"] == launched
    assert report["loss"]["causes"] == [cause]


def trace_bytes(kerntap):
    return sum(file.stat().st_size for file in kerntap.trace.glob("*.ktr"))


def test_200_kills_at_random_instants_lose_no_acknowledged_launch(kerntap, program):
    counts = kerntap.folder / "counts"
    instants = random.Random(0)
    for _ in range(200):
        counts.write_bytes(bytes(32))
        flags = ["--quiet", "--taps", "blas"]
        with kerntap.launch(program, "acknowledged", counts, flags=flags, process_group=0) as run:
            run.stdout.readline()
            time.sleep(instants.uniform(0, 0.07) ** 2)
            os.killpg(run.pid, signal.SIGKILL)
            run.communicate()
        flops = dict(column(kerntap.view("group"), "group", "flops"))
        for thread, acknowledged in enumerate(array.array("l", counts.read_bytes())):
            assert (flops.get(str(thread)) or 0) - acknowledged in (0, 1)


def assert_crash_is_kept(kerntap, done, cause):
    """For `long_job`, which has outgrown its file."""
    report = kerntap.report()
    assert report["overwritten"] > 0 and report["lost"] == 0
    assert report["launches"] + report["overwritten"] == MANY + 2
    assert "holds only the newest part" in (told := " ".join(done.stderr.split())) and cause in told
    blame = kerntap.blame()
    assert blame["certain"] and column(blame["suspects"], "name", "range") == [("last", "job")]


def run_on_small_disk(kerntap, mount_namespace, script, status, flags=""):
    """Runs a script in which "$0" is the test's program, with the trace on a disk of 512 KiB."""
    outer = f"""
        mkdir disk && mount -t tmpfs -o size=512k none disk
        "$0" run -o disk/trace {flags} -- sh -c '{script}' "$1"
        status=$?; cp -r disk/trace trace; exit $status"""
    words = ("sh", "-c", outer, kerntap.command, kerntap.program("bad_days"))
    return kerntap.execute(*mount_namespace, *words, status=status)


def test_disk_that_fills_keeps_the_crash(kerntap, mount_namespace):
    done = run_on_small_disk(kerntap, mount_namespace, f'exec "$0" long_job {MANY}', 134)
    assert_crash_is_kept(kerntap, done, "No space left on device")


@pytest.mark.parametrize(
    ("first", "flags"), [("cat /dev/zero > disk/filler 2>&-;", ""), ("", "--max-size 1GB")]
)
def test_full_disk_with_nothing_to_write_over(kerntap, mount_namespace, first, flags):
    done = run_on_small_disk(kerntap, mount_namespace, f'{first} exec "$0" count {MANY}', 7, flags)
    assert done.stdout == "finished\n" and "No space left on device" in done.stderr
    assert_loss_is_exact(kerntap.report(), "No space left on device")


@pytest.mark.parametrize("blocks", [0, 4, 8])
def test_file_size_limit_without_room_for_a_launch(kerntap, program, blocks):
    done = kerntap.run("sh", "-c", f'ulimit -f {blocks}; exec "$0" count {MANY}', program, status=7)
    assert done.stdout == "finished\n"
    assert_loss_is_exact(kerntap.report(), "File too large")


@pytest.mark.parametrize("blocks", [24, 500])
def test_file_size_limit_keeps_the_crash(kerntap, program, blocks):
    script = f'ulimit -f {blocks}; exec "$0" long_job {MANY}'
    done = kerntap.run("sh", "-c", script, program, status=134)
    assert_crash_is_kept(kerntap, done, "File too large")


def test_network_file_system_without_locks_that_tells_late_of_its_quota(kerntap, program):
    disk = kerntap.program("libnetwork_disk.so")
    done = kerntap.run(program, "long_job", MANY, status=134, env={"LD_PRELOAD": disk})
    assert_crash_is_kept(kerntap, done, "Disk quota exceeded")


@pytest.mark.parametrize(
    ("flag", "news"),
    [("--keep-last", "oldest launches now make room"), ("--max-size", "is no longer recorded")],
)
def test_run_says_that_the_limit_is_reached_while_the_program_runs(kerntap, program, flag, news):
    with kerntap.launch(program, "interrupted", 20_000, flags=[flag, "64k", "--quiet"]) as run:
        assert select.select([run.stderr], [], [], 60)[0] and news in run.stderr.readline()
        assert news not in run.communicate("\n")[1]
    assert run.returncode == 7


def test_copies_of_a_file_are_one_process_and_the_fullest_is_read(kerntap, program):
    with kerntap.launch(program, "interrupted", 10) as run:
        run.stdout.readline()
        (original,) = kerntap.trace.glob("*.ktr")
        shutil.copy(original, kerntap.trace / "a-backup.ktr")
        run.communicate("\n")
    whole = original.read_bytes()
    (kerntap.trace / "cut.ktr").write_bytes(whole[:-4096])
    (kerntap.trace / "link.ktr").symlink_to(original.name)
    assert column(kerntap.log(), "m", "id") == [(m, m + 1) for m in range(20)]
    (kerntap.trace / "z (copy).ktr").write_bytes(whole)
    shutil.copy(kerntap.trace / "a-backup.ktr", original)
    report = kerntap.report()
    assert (report["launches"], len(report["processes"]), report["loss"]["cut_bytes"]) == (20, 1, 0)


def test_deleted_folder(kerntap, program):
    with kerntap.launch(
        program, "interrupted", MANY, flags=["--live", "--only", "step"], stderr=subprocess.DEVNULL
    ) as run:
        run.stdout.readline()
        shutil.rmtree(kerntap.trace)
        assert run.communicate("\n")[0] == "finished\n"
    assert run.returncode == 7 and not kerntap.trace.exists()


def test_kerntap_itself_is_killed(kerntap, program):
    with kerntap.launch(program, "interrupted", 1000) as run:
        run.stdout.readline()
        run.kill()
        run.wait()
        run.stdin.write("\n")
        run.stdin.flush()
        assert run.stdout.read() == "finished\n"
    assert column(kerntap.log(), "m") == list(range(2000))
    assert kerntap.blame()["processes"][0]["ending"]["exit_code"] == 7


def test_program_that_closes_every_descriptor(kerntap, program):
    kerntap.run(program, "closes_all", "own")
    assert column([kerntap.report()], "launches", "lost") == [(100_000, 0)]
    assert (kerntap.folder / "own").read_bytes() == b""


def test_1000_short_lived_threads_share_a_few_chunks(kerntap, program):
    launches = kerntap.launches(program, "short_threads")
    assert Counter(column(launches, "n")) == dict.fromkeys(range(1000), 3)
    assert len(set(column(launches, "n", "tid"))) == 1000 and trace_bytes(kerntap) < 1 << 20


@pytest.mark.parametrize("flags", [[], ["--stacks"]])
def test_errno_survives_a_noisy_heap(kerntap, program, flags):
    env = {"LD_PRELOAD": kerntap.program("libnoisy_heap.so")}
    kerntap.execute(program, "short_threads", env=env)
    assert len(kerntap.launches(program, "short_threads", flags=flags, env=env)) == 3000


def test_forks_of_a_threaded_program_with_and_without_exec(kerntap, program):
    in_threads = int(kerntap.run(program, "forks").stdout.split()[-1])
    report = kerntap.report()
    assert Counter(column(report["processes"], "launches")) == {in_threads: 1, 5: 40, 3: 20}
    assert (report["lost"], report["unknown"]) == (0, 0)
    endings = column(column(kerntap.blame()["processes"], "ending"), "how")
    assert Counter(endings) == {"exited": 21, "replaced": 20, "unknown": 20}


UNLOADS = """
import _ctypes, ctypes, sys
for _ in range(3):
    library = ctypes.CDLL(sys.argv[1])
    library.run_once()
    _ctypes.dlclose(library._handle)
"""


def test_library_that_marks_and_calls_opencl_is_unloaded(kerntap):
    plugin = kerntap.program("libopencl_plugin.so")
    launches = kerntap.launches(sys.executable, "-c", UNLOADS, plugin)
    assert column(launches, "name", "range", "status") == 3 * [("a", "plugin", "done")]


def test_past_max_size_recorded_plus_lost_is_launched(kerntap, program):
    done = kerntap.run(program, "count", MANY, flags=["--max-size", "1MB"], status=7)
    assert "--keep-last" in done.stderr and 900_000 < trace_bytes(kerntap) <= 1_000_000
    assert_loss_is_exact(kerntap.report(), "a process's file reached --max-size")


@pytest.mark.parametrize("size", [32 << 10, 1 << 20])
def test_keep_last_has_the_newest_launches_and_the_marks_around_them(kerntap, program, size):
    done = kerntap.run(program, "long_job", MANY, flags=["--keep-last", size], status=134)
    solve, *steps, last = kerntap.log()
    assert 0.9 * size < trace_bytes(kerntap) <= size and len(steps) > size / 50
    assert column(steps, "m") == list(range(MANY - len(steps), MANY))
    assert set(column([*steps, last], "range", "parent")) == {("job", solve["id"])}
    assert_crash_is_kept(kerntap, done, "reached its size limit")


def test_keep_last_keeps_times_and_buffers_of_device_launches(kerntap):
    faults = kerntap.program("opencl_faults")
    kerntap.run(faults, "long_job", flags=["--keep-last", "64KiB"], status=139)
    *done, last = launches = kerntap.log()
    report = kerntap.report()
    assert len(done) > 100 and len(launches) + report["overwritten"] == 50_001
    assert set(column(done, "status")) == {"done"}
    assert kerntap.blame()["suspects"] == [last | {"step": None}]
    assert last["args"][1]["buffer"] == 1 and report["devices"][0]["peak_bytes"] >= 4096 + 64


def test_following_a_trace_that_is_written_over_gives_sound_launches_in_order(kerntap, program):
    with kerntap.launch(program, "interrupted", 10 * MANY, flags=["--keep-last", "256k"]) as run:
        run.stdout.readline()
        words = ("log", kerntap.trace, "--follow", "--format", "jsonl")
        with kerntap.start(kerntap.command, *words) as follower:
            first = follower.stdout.readline()
            run.communicate("\n")
            launches = [json.loads(line) for line in [first, *follower.stdout]]
            assert "damaged" not in follower.stderr.read()
    numbers = column(launches, "m")
    assert numbers == sorted(set(numbers)) and numbers[-1] == 20 * MANY - 1
    assert {launch["id"] - launch["m"] for launch in launches} == {1}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--keep-last", "lots"], "is no size"),
        (["--keep-last", "1,5GB"], "is no size"),
        (["--max-size", "100"], "32KiB or more"),
        (["--max-size", "1G", "--keep-last", "1G"], "excludes"),
        (["--hang-after", "0"], "more than 0"),
    ],
)
def test_bad_flag_is_refused_with_its_cause(kerntap, flags, cause):
    assert cause in kerntap.run("true", flags=flags, status=125).stderr
