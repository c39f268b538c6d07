"""The kernel runtime in whole processes: its choice of device, its disk cache, and its trace."""

import os
import shutil
import stat
from pathlib import Path

import pytest

PUT = "KERNEL k(GLOBAL int* x) { x[X] = VALUE; }"
SLOW = 10_000_000


@pytest.fixture
def cache(kerntap):
    return Path(kerntap.environment["KERNTAP_CACHE_DIR"])


@pytest.fixture
def lives(kerntap):
    return kerntap.program("compute_lives")


@pytest.fixture
def build(kerntap, lives):
    def run(device, options="-DVALUE=1", source=PUT, **more):
        out = kerntap.execute(lives, "build", device, options, stdin=source, **more).stdout
        assert "argument 1 is a buffer of float" in out
        return out.splitlines()[-1]

    return run


def test_runs_on_the_cpu_where_no_driver_loads(kerntap, lives):
    needed = kerntap.execute("ldd", lives).stdout
    assert "libkerntap_compute" in needed
    assert not any(name in needed for name in ("cuda", "nvrtc", "OpenCL"))
    for name in ("libcuda.so.1", "libOpenCL.so.1"):
        (kerntap.folder / name).touch()
    env = {"LD_LIBRARY_PATH": f"{kerntap.folder}:{kerntap.build}/lib", "KERNTAP_DEVICE": ""}
    assert kerntap.execute(lives, "choose", env=env).stdout == "cpu 8\n"
    has_cuda = (kerntap.build / "lib/kerntap/libkerntap_cuda.so").exists()
    no_cuda = "NVIDIA's driver" if has_cuda else "built without the CUDA toolkit"
    for kind, cause in (("cuda", no_cuda), ("opencl", "OpenCL's loader is missing")):
        error = kerntap.execute(
            lives, "choose", env=env | {"KERNTAP_DEVICE": kind}, status=1
        ).stderr
        assert all(part in error for part in (cause, "KERNTAP_DEVICE", "this machine has cpu"))


def test_environment_chooses_unless_the_program_does(kerntap, lives, has_gpu):
    env = {"KERNTAP_DEVICE": "OpenCL"}
    assert kerntap.execute(lives, "choose", env=env).stdout.startswith("opencl:")
    assert kerntap.execute(lives, "choose", "cpu", env=env).stdout == "cpu 8\n"
    best = kerntap.execute(lives, "choose", env={"KERNTAP_DEVICE": ""}).stdout
    assert best == ("cuda:0 8\n" if has_gpu else "cpu 8\n")


def test_example_runs_on_each_device(kerntap):
    out = kerntap.execute(kerntap.build / "examples/saxpy").stdout.splitlines()
    assert len(out) >= 2
    assert all("y[0] = 5" in line for line in out)


@pytest.mark.parametrize("held", [[], ["held"]])
def test_trace_shows_the_four_edges_of_a_diamond(kerntap, lives, device, held):
    kerntap.run(lives, "diamond", device, *held)
    found = kerntap.kernels()
    top, left, right, bottom = churns = [one for one in found if one["name"] == "churn"]
    if held:
        top, left, right, bottom = sorted(
            churns, key=lambda one: [SLOW, 2, SLOW + 1, 4].index(one["args"][3]["value"])
        )
    gates = [one["id"] for one in found if one["name"] == "gate"]
    assert len(gates) == len(held)
    assert [one["args"][3]["value"] for one in (top, left, right, bottom)] == [SLOW, 2, SLOW + 1, 4]
    assert top["deps"] == gates
    assert left["deps"] == right["deps"] == [top["id"]]
    assert sorted(bottom["deps"]) == sorted([left["id"], right["id"]])
    assert {one["status"] for one in found} == {"done"}
    assert len({one["id"] for one in kerntap.log()}) == len(kerntap.log())
    for before, after in ((top, left), (top, right), (left, bottom), (right, bottom)):
        assert before["start_ns"] + before["duration_ns"] <= after["start_ns"]
    if not held or device == "cpu":
        assert {one["range"] for one in churns} == {"diamond"}


def test_launch_appears_once_with_its_geometry(kerntap, lives, device):
    for _ in ("compiled", "from the disk"):
        kerntap.run(lives, "shapes", device)
        visit, reverse = kerntap.kernels()
        assert (visit["name"], reverse["name"]) == ("visit", "reverse")
        assert [one["value"] for one in visit["args"][1:]] == [12, 4]
        assert (visit["work"], visit["flops"]) == ("paint", 288)
        if visit["backend"] == "opencl":
            assert (visit["global"], visit["local"]) == ([12, 4, 6], [4, 2, 3])
        else:
            assert (visit["grid"], visit["block"]) == ([3, 2, 2], [4, 2, 3])
            assert reverse["shared_bytes"] == 16
    assert "visit" in kerntap("show", kerntap.trace, "--kernel", "visit").stdout


def test_launch_whose_dependency_failed_is_in_the_trace(kerntap, lives, device):
    assert "it was barred" in kerntap.run(lives, "failed-dependency", device).stdout
    gate, child = kerntap.kernels()
    assert (gate["status"], child["status"], child["deps"]) == ("failed", "failed", [gate["id"]])
    assert "it was barred" in gate["error"]
    assert (child["name"], child["duration_ns"]) == ("churn", None)


def test_fault_fails_dependants_on_every_device(kerntap, lives, gpu_device):
    far, near, bad, before, late = kerntap.execute(lives, "fault", gpu_device).stdout.splitlines()
    assert all("faulted with" in line for line in (far, near, bad, late))
    assert "'far' on cpu did not run" in far
    assert bad.startswith("kernel 'churn'")
    assert before == "fine"


def test_blame_names_a_kernel_that_crashed_on_the_cpu(kerntap, lives):
    kerntap.run(lives, "fault", "cpu", status=139)
    (suspect,) = kerntap.blame()["suspects"]
    assert (suspect["name"], suspect["args"][3]["value"]) == ("churn", SLOW)
    assert kerntap.blame()["certain"]


def test_full_device_is_out_of_memory_and_recovers(kerntap, lives, gpu_device):
    assert "has no room" in kerntap.execute(lives, "exhaust", gpu_device).stdout


def test_pool_events_are_in_the_trace(kerntap, lives, device):
    kerntap.run(lives, "pool", device)
    events = [one for one in kerntap.log("--events", "mem") if one["in_use_bytes"] is not None]
    story = [(one["event"], one["bytes"], one["in_use_bytes"]) for one in events]
    assert story == [
        ("pool_miss", 1024, 1024),
        ("pool_miss", 2048, 3072),
        ("pool_hold", 2048, 1024),
        ("pool_release", 2048, 1024),
        ("pool_hit", 2048, 3072),
        ("pool_release", 2048, 1024),
        ("pool_release", 1024, 0),
        ("pool_free", 1024, 0),
        ("pool_free", 2048, 0),
        ("out_of_memory", 2 << 20, 0),
    ]
    assert events[1]["address"] == events[4]["address"]


def test_compiles_and_cache_hits_are_in_the_trace(kerntap, lives, compiler):
    for first in (("compile", None), ("cache_hit", "disk")):
        kerntap.run(lives, "pool", compiler)
        events = kerntap.log("--events", "jit")
        assert [(one["event"], one["cache"]) for one in events] == [first, ("cache_hit", "memory")]
        assert {one["kernels"] for one in events} == {"churn, reverse, saxpy, visit"}
        assert events[0]["duration_ns"] > 0
    kerntap.run(lives, "build", compiler, stdin="mistaken", status=1)
    (failed,) = kerntap.log("--builds")
    assert "mistaken" in failed["source"]
    assert "error" in failed["log"]


@pytest.mark.parametrize(
    ("flag", "shown"),
    [
        ("--live", "kernel"),
        ("--live=true", "kernel"),
        ("--live=false", ""),
        ("--live=jit", "jit"),
        ("--live=mem,kernel", "kernel mem"),
        ("--live=kernel,jit,mem", "kernel jit mem"),
    ],
)
def test_live_chooses_its_topics(kerntap, lives, flag, shown):
    lines = kerntap("run", "-q", "-o", kerntap.trace, flag, lives, "pool", "pocl").stderr
    signs = {"kernel": " gate", "jit": "jit: compiled churn", "mem": "mem: pool reused"}
    assert [topic for topic, sign in signs.items() if sign in lines] == shown.split()


def test_unknown_topic_is_refused_before_the_run(kerntap):
    assert "'memory' is none of" in kerntap("run", "--live=memory", "true", status=125).stderr


def test_dumps_work_in_compiled_kernels_traced_or_not(kerntap, lives, compiler):
    source = """#include <kerntap/dump.cl>
        kernel void k(global int* x KERNTAP_DUMP_ARG) {
          int own[1] = {40 + X};
          kerntap_dump_fragment("own", int, own, 1);
        }"""
    if compiler == "cuda":
        source = """#include <kerntap/dump.cuh>
            KERNEL k(int*) { kerntap::dump_fragment("own", 40 + X, {.threads = 2}); }"""
    for _ in range(2):
        assert "[0]: 41" in kerntap.execute(lives, "build", compiler, stdin=source).stdout
        assert "41" not in kerntap.run(lives, "build", compiler, stdin=source).stdout
        assert kerntap.array("own").ravel().tolist() == [40, 41]


def test_dump_in_a_cpu_kernel_belongs_to_its_launch(kerntap, lives):
    kerntap.run(lives, "cpu-dump")
    (launch,) = kerntap.kernels()
    assert sorted(kerntap.array("first", "--launch", launch["id"]).ravel()) == [0, 10, 20, 30]


def test_different_callables_of_one_name_stay_apart(kerntap, lives):
    kerntap.run(lives, "namesakes")
    names = [one["name"] for one in kerntap.kernels()]
    assert names == ["step", "step", "step#2", "step#3", "step#4", "step#5", "step#6"]
    assert sorted(one["calls"] for one in kerntap.report()["kernels"]) == [1, 1, 1, 1, 1, 2]


def test_driver_works_in_a_program_with_floating_point_traps(kerntap, device):
    done = kerntap.execute(kerntap.program("tight_lives"), "traps-around-driver", device)
    assert done.stdout == "501.5 1\n"


def test_exit_waits_for_the_queues(kerntap, lives, device):
    assert kerntap.execute(lives, "leave-early", device).stdout == "!" * 40 + "\n"


def test_forked_child_opens_only_the_cpu_anew(kerntap, lives, device):
    old, again, new = kerntap.execute(lives, "fork", device).stdout.splitlines()
    assert "opened before a fork" in old
    assert ("fine" if device == "cpu" else "does not survive") in again
    assert new.endswith(" 8")
    assert device == "cpu" or new == "cpu 8"


def test_cache_is_private_and_keyed_by_source_and_options(build, cache, compiler):
    assert [build(compiler), build(compiler)] == ["compiler 1", "disk 1"]
    assert build(compiler, "-DVALUE=2") == "compiler 2"
    assert build(compiler, source=PUT.replace("VALUE", "-VALUE")) == "compiler -1"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.iterdir())] == [
        0o700
    ] + 3 * [0o600]


def test_changed_header_is_compiled_again(kerntap, build, compiler):
    folder = kerntap.folder / "headers"
    (folder / "inner").mkdir(parents=True)
    (folder / "outer.h").write_text('#pragma once\n#include "inner/value.h"\n')
    named = {"options": f"-I {folder}", "source": f"# include <outer.h>\n{PUT}"}
    by_macro = {"options": f"-I{folder} -DFILE=<outer.h>", "source": f"#include FILE\n{PUT}"}
    for value in (1, 2):
        (folder / "inner/value.h").write_text(f"#define VALUE {value}\n")
        assert build(compiler, **named) == build(compiler, **by_macro) == f"compiler {value}"
    assert build(compiler, **named) == "disk 2"


def test_damaged_entry_is_rebuilt(build, cache):
    build("pocl", "-DVALUE=2")
    (other,) = cache.iterdir()
    build("pocl")
    (entry,) = set(cache.iterdir()) - {other}
    whole = entry.read_bytes()
    flipped = whole[:-999] + bytes([whole[-999] ^ 1]) + whole[-998:]
    for damaged in (b"", whole[:5], whole[: len(whole) // 2], flipped, other.read_bytes()):
        entry.write_bytes(damaged)
        assert [build("pocl"), build("pocl")] == ["compiler 1", "disk 1"]


def test_processes_share_the_cache(kerntap, lives, build, cache, compiler):
    source = kerntap.folder / "source"
    source.write_text(PUT)
    racers = []
    for _ in range(4):
        with source.open() as text:
            racers.append(kerntap.start(lives, "build", compiler, "-DVALUE=1", stdin=text))
    assert [racer.communicate()[0].split()[-1] for racer in racers] == 4 * ["1"]
    assert len(list(cache.iterdir())) == 1
    assert build(compiler) == "disk 1"


def test_cache_drops_the_least_recently_used_and_only_its_own(build, cache):
    build("pocl")
    (used,) = cache.iterdir()
    names = ["notes.txt", f"{1:016x}.kernel.draft0", f"{2:016x}.kernel", f"{3:016x}.kernel"]
    for age, name in enumerate(names, 1):
        (cache / name).write_bytes(bytes(600_000))
        os.utime(cache / name, (age, age))
    os.utime(used, (0, 0))
    assert build("pocl") == "disk 1"
    build("pocl", "-DVALUE=2", env={"KERNTAP_CACHE_MB": 1})
    assert [(cache / name).exists() for name in (*names, used)] == [True, False, False, True, True]


def test_unfit_cache_gives_one_warning_and_is_not_used(kerntap, lives, build, cache):
    def warnings(**env):
        done = kerntap.execute(lives, "build", "pocl", "-DVALUE=1", stdin=PUT, env=env)
        assert done.stdout.endswith("compiler 1\n")
        return done.stderr

    assert "no whole number" in warnings(KERNTAP_CACHE_MB="1G")
    assert warnings(KERNTAP_CACHE_MB="0") == ""
    assert "Not a directory" in warnings(KERNTAP_CACHE_DIR="/dev/null/kernels")
    cache.chmod(0o777)
    assert "other users can write" in warnings()
    shutil.rmtree(cache)
    assert warnings(KERNTAP_CACHE_DIR="", XDG_CACHE_HOME=cache) == ""
    assert len(list(cache.glob("kerntap/kernels/*"))) == 1


def test_source_builds_where_the_driver_refuses_to_keep_argument_types(kerntap, lives):
    layer = {"OPENCL_LAYERS": kerntap.program("libpicky_layer.so")}
    done = kerntap.execute(lives, "build", "pocl", "-DVALUE=5", stdin=PUT, env=layer)
    assert done.stdout.splitlines()[-1] == "compiler 5"
