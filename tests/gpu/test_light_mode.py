"""Light mode on a real driver, with real frameworks and beside NVIDIA's profilers."""

import json
import os
import shutil
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import Kerntap
from launches import all_timed, column, dependencies

pytestmark = pytest.mark.usefixtures("gpu")

LIGHT = ["--light"]
FRAMEWORKS = ["torch_step", "triton_add", "jax_descent", "cupy_solve", "numba_axpy"]


def comparable(launch):
    """Addresses differ from run to run, and so do the bytes of an empty struct or of padding."""

    def argument(one):
        text = str(one["value"])
        is_steady = one["size"] == 4 if text.startswith("bytes:") else not text.startswith("0x")
        return one["type"], one["size"], text if is_steady else None

    keys = ("kind", "symbol", "grid", "block", "shared_bytes", "range", "site")
    arguments = [argument(one) for one in launch["args"] or []]
    return json.dumps([*(launch.get(key) for key in keys), arguments])


def in_both_modes(kerntap, *program):
    other = Kerntap(kerntap.folder / "default")
    other.folder.mkdir()
    with ThreadPoolExecutor() as pool:
        timed = pool.submit(other.run, *program)
        output = kerntap.run(*program, flags=LIGHT).stdout
    light, default = kerntap.log(), other.log()
    assert set(column(light, "status")) == {"untimed"} and all_timed(default)
    assert Counter(map(comparable, light)) == Counter(map(comparable, default))
    assert sum(column(kerntap.report()["counts"], "calls")) == len(default)
    print(f"{program[-1]}: {len(light)} launches")
    return light, default, (output, timed.result().stdout)


@pytest.mark.parametrize("script", FRAMEWORKS)
def test_frameworks_have_the_launches_of_the_default_mode(kerntap, script):
    *_, outputs = in_both_modes(kerntap, *kerntap.framework_script(f"{script}.py"))
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    "program",
    [
        ("cuda_api", "typed"),
        ("cuda_api", "diamond"),
        ("cuda_api_per_thread", "transfers"),
        ("cuda_graphs", "changes"),
        ("cuda_graphs", "branches"),
    ],
    ids="-".join,
)
def test_static_runtime_has_the_launches_of_the_default_mode(kerntap, program):
    path = kerntap.program(program[0])
    assert "libcudart" not in kerntap.execute("ldd", path).stdout
    light, default, _ = in_both_modes(kerntap, path, *program[1:])
    assert dependencies(light) == dependencies(default)


def test_no_cupti_is_loaded(kerntap):
    done = kerntap.run(kerntap.program("cuda_api"), "typed", flags=LIGHT, env={"LD_DEBUG": "files"})
    assert "libcuda.so" in done.stderr and "libcupti" not in done.stderr


@pytest.mark.parametrize("script", FRAMEWORKS[:3])
def test_frameworks_own_profiler_takes_nothing_from_either(kerntap, script):
    program = (*kerntap.framework_script(f"{script}.py"), "profile")
    apart = Kerntap(kerntap.folder / "default")
    untraced_folder = kerntap.folder / "untraced"  # The profilers write files.
    apart.folder.mkdir()
    untraced_folder.mkdir()
    with ThreadPoolExecutor() as pool:
        untraced = pool.submit(kerntap.execute, *program, cwd=untraced_folder)
        default = pool.submit(apart.run, *program)
        light = kerntap.run(*program, flags=LIGHT).stdout
    assert light == default.result().stdout == untraced.result().stdout
    assert int(light.split()[-1]) > 0
    launches = apart.log()
    assert Counter(column(launches, "symbol")) == Counter(column(kerntap.log(), "symbol"))
    untimed = [k for k in launches if k["status"] == "untimed" and k["kind"] == "kernel"]
    assert untimed and all_timed([k for k in launches if k["status"] != "untimed"])
    assert column(apart.report()["gaps"], "reason") == ["untimed"]
    assert kerntap.report()["gaps"] == []


def run_light(kerntap):
    return kerntap.command, "run", "--force", "-o", kerntap.trace, *LIGHT, "--"


def test_runs_under_nsight_systems(kerntap):
    nsys = os.environ.get("NSYS") or shutil.which("nsys") or pytest.skip("needs Nsight Systems")
    profiler = (nsys, "profile", "-t", "cuda", "-f", "true", "-o", "peer", "--export", "sqlite")
    kerntap.execute(*profiler, *run_light(kerntap), kerntap.program("cuda_api"), "diamond")
    with closing(sqlite3.connect(kerntap.folder / "peer.sqlite")) as peer:
        (kernels,) = peer.execute("select count(*) from CUPTI_ACTIVITY_KIND_KERNEL").fetchone()
    assert kernels == len(kerntap.log()) == 5


def test_runs_under_nsight_compute(kerntap):
    if shutil.which("ncu") is None:
        pytest.skip("needs Nsight Compute")
    lock = kerntap.source / "tests/gpu/test_frameworks.py"  # One profiler has the counters.
    profiler = ("flock", lock, "ncu", "--metrics=launch__grid_size", "--clock-control=none")
    done = kerntap.execute(*profiler, *run_light(kerntap), kerntap.program("cuda_api"), "diamond")
    assert done.stdout.count("launch__grid_size") == len(kerntap.log()) == 5


@pytest.mark.alone
@pytest.mark.parametrize("flags", [[], LIGHT], ids=["timed", "light"])
def test_fault_in_launch_2345_of_3000_is_among_64(kerntap, flags):
    print(kerntap.run(kerntap.program("cuda_faults"), "fault", flags=flags, status=3).stderr)
    certain, suspects = kerntap.verdict()
    assert not certain and 2345 in suspects and len(suspects) <= 64


@pytest.mark.alone
def test_hung_kernel_is_among_64(kerntap):
    with kerntap.launch(
        kerntap.program("cuda_faults"), "hang", flags=[*LIGHT, "--hang-after", 1]
    ) as run:
        program = int(run.stdout.readline())
        told = run.stderr.readline()
        _, suspects = kerntap.verdict()
        os.kill(program, 9)
        run.communicate()
    assert "made no progress" in told and 500 in suspects and len(suspects) <= 64


@pytest.mark.alone
def test_job_is_timed_on_request_again_and_again(kerntap):
    program = kerntap.framework_script("torch_job.py")
    with kerntap.launch(*program, flags=LIGHT) as run:
        try:
            assert run.stdout.readline() == "running\n"
            for attempt in range(4):
                by_steps = kerntap.json("time", kerntap.trace, "--steps", 10)
                time.sleep(0.3 * attempt)
                by_time = kerntap.json("time", kerntap.trace, "--seconds", 0.3)
                assert by_steps["launches"] == 10 * by_steps["steps"]["launches"]
                shapes = kerntap.json("report", by_steps["trace"], "--by", "shape")["shapes"]
                calls = dict(column(shapes, "name", "calls"))
                assert calls["cublasDgemm"] == 10 and "cublasSgemm" in calls
                for report in (by_steps, by_time):
                    assert (report["untimed"], report["unknown"], report["gaps"]) == (0, 0, [])
                    assert (
                        report["line_coverage"] > 0.99
                        and report["op_coverage"] > 0.5
                        and report["steps"]["breakdown"]
                    )
            print(kerntap("time", kerntap.trace, "--steps", 10).stdout)
        finally:
            output, summary = run.communicate("\n", timeout=60)
    print(summary)
    steps, replays_counted = map(int, output.split())
    counts = {row["kernel"]: row["calls"] for row in kerntap.report()["counts"]}
    assert run.returncode == 0 and steps == replays_counted
    assert [calls for name, calls in counts.items() if "sin_kernel" in name] == [20 * steps + 1]
