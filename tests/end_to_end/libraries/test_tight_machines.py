"""The runtime and the arrays in a process that is short of threads or memory, or has traps on."""

import os
import signal

import pytest

MIB = 1 << 20
BATCHES_TOTAL = 96 * 4 * MIB
NO_LIMIT = {1: 9223372036854771712, 2: "max"}


@pytest.fixture
def lives(kerntap):
    return kerntap.program("tight_lives")


@pytest.mark.parametrize("granted", [0, 1, 2, 3])
def test_kernels_run_on_the_threads_that_the_system_grants(kerntap, lives, granted):
    done = kerntap.execute(lives, "few-threads", granted, env={"OMP_NUM_THREADS": 4})
    assert (done.stdout, done.stderr) == (f"{max(granted, 1)} 6000000 8\n", "")


def test_launches_without_any_thread_are_traced_in_order(kerntap, lives):
    assert kerntap.run(lives, "few-threads", 0).stdout == "1 6000000 8\n"
    launches = kerntap.log()
    assert {one["status"] for one in launches} == {"done"}
    fill, saxpy = (one for one in launches if one["name"] in ("fill", "saxpy"))
    assert saxpy["deps"] == [fill["id"]]


def test_binding_of_openmp_does_not_crowd_the_threads_onto_one_core(kerntap, lives):
    env = {"OMP_NUM_THREADS": 2, "OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
    cores = kerntap.execute(lives, "bound-threads", env=env).stdout
    assert int(cores) == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("isa", ["avx512", "avx2", "sse2"])
def test_padding_lanes_raise_no_trap(kerntap, lives, isa):
    done = kerntap.execute(lives, "valid-under-traps", env={"KERNTAP_CPU_ISA": isa})
    assert done.stdout == "done\n"


def test_trap_that_was_enabled_after_the_threads_started_is_raised(kerntap, lives):
    kerntap.execute(lives, "invalid-under-traps", status=-signal.SIGFPE)


@pytest.mark.parametrize("flag", ["-v", "-d"])
@pytest.mark.parametrize("kept", ["total", "list"])
def test_dropped_batches_stay_within_a_ulimit(kerntap, lives, flag, kept):
    """The batches take 1.5 GiB together."""
    limited = ("sh", "-c", f'ulimit {flag} {900 * 1024} && exec "$@"', "sh", lives)
    env = {"OMP_NUM_THREADS": 2}
    total, _ = kerntap.execute(*limited, "batches", kept, env=env).stdout.split()
    assert int(total) == BATCHES_TOTAL
    assert kerntap.execute(*limited, "room", 1000).stdout == "900 refused\n"


@pytest.fixture
def in_cgroup(kerntap, lives, mount_namespace):
    """Runs a scenario that finds itself in the group /job/step of a mock hierarchy.

    `groups` gives the limit and the anonymous memory of each mounted group in MiB, outermost first.
    `root` is the group at the mount point, which in a container is not the hierarchy's own root.
    """

    def run(version, groups, *words, root="/"):
        top = folder = kerntap.folder / "control groups"
        for (limit, used), below in zip(groups, ["job", "step", ""][-len(groups) :], strict=True):
            folder.mkdir(exist_ok=True)
            limit_file = "memory.max" if version == 2 else "memory.limit_in_bytes"
            (folder / limit_file).write_text(f"{limit * MIB if limit else NO_LIMIT[version]}\n")
            keys = ("anon", "file") if version == 2 else ("total_rss", "total_cache")
            (folder / "memory.stat").write_text(f"{keys[1]} {200 * MIB}\n{keys[0]} {used * MIB}\n")
            folder /= below
        place = str(top).replace(" ", r"\040")
        kind = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,memory"
        (kerntap.folder / "mountinfo").write_text(
            "30 24 0:26 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
            f"31 24 0:27 {root} {place} rw,nosuid shared:9 - {kind}\n"
        )
        own = "0::/job/step" if version == 2 else "4:memory:/job/step\n0::/"
        (kerntap.folder / "cgroup").write_text(f"5:cpu,cpuacct:/other\n{own}\n")
        script = 'for f in cgroup mountinfo; do mount --bind $f /proc/$$/$f; done && exec "$@"'
        return kerntap.execute(*mount_namespace, "sh", "-c", script, "sh", lives, *words).stdout

    return run


@pytest.mark.parametrize("version", [1, 2])
def test_tightest_cgroup_decides_with_what_its_processes_use(in_cgroup, version):
    assert in_cgroup(version, [(0, 0), (0, 0), (256, 20)], "room", 200) == "256 granted\n"
    assert in_cgroup(version, [(0, 0), (256, 20), (512, 20)], "room", 300) == "256 refused\n"
    assert in_cgroup(version, [(0, 0), (512, 400), (256, 20)], "room", 200) == "256 refused\n"
    assert in_cgroup(version, [(128, 20)], "room", 200, root="/job/step") == "128 refused\n"


@pytest.mark.parametrize("kept", ["total", "list"])
def test_dropped_batches_stay_within_a_cgroup(in_cgroup, kept):
    total, most = in_cgroup(2, [(0, 0), (256, 0), (0, 0)], "batches", kept).split()
    assert int(total) == BATCHES_TOTAL
    assert int(most) < 256
