"""Steps, idle time and their findings, on real traces and on programs that sleep in a helper."""

import sys
from pathlib import Path

import pytest
from pythons import line_with
from scripted import in_range, kernel, record, upload

MS = 10**6

# The programs' own timers; see traces/README.md.
STORED_STEPS = {
    "train-fp32": (30, 40.6),
    "train-bf16": (30, 15.5),
    "slow-loader": (35, 67.4),
    "slow-loader-marked": (30, 67.4),
    "resnet": (22, 34.2),
    "jax": (31, 2.42),
}

NUMPY_LOOP = """\
import time

import numpy as np


def load():
    time.sleep(0.02)  # the sleep


a = np.ones((200, 200))
for _ in range(15):
    load()
    (a @ a) @ a[:, :50]
"""

# The line with the work is in two functions, since it has a generator.
BUSY_OPENCL_LOOP = """\
from time import perf_counter as now

import pyopencl as cl

queue = cl.CommandQueue(cl.create_some_context(False))
nothing = cl.Program(queue.context, "kernel void nothing() {}").build().nothing
for _ in range(500):
    nothing(queue, (1,), None).wait()
    end = now() + 0.0006
    while any(now() < end for _ in range(9)): pass  # the work
"""

TILED_UPDATE = """\
import numpy as np

tiles = np.zeros((16, 16, 32, 32))
for k in range(16):
    for i in range(k + 1, 16):
        tiles[i, k] @ tiles[k, k, 0]
        for j in range(k + 1, i):
            np.matmul(tiles[i, k], tiles[j, k], out=tiles[i, j])
            tiles[j, k] @ tiles[i, j, 0]
        tiles[i, k] @ tiles[i, k].T
"""


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def assert_adds_up(report):
    idle_ns = sum(device["idle_ns"] for device in report["devices"])
    assert sum(row["total_ns"] for row in report["idle"]) == pytest.approx(idle_ns, rel=1e-6)
    parts = report["steps"]["breakdown"]
    names = ("kernels", "collectives", "transfers", "idle")
    assert sum(parts[name]["step_ns"] for name in names) == pytest.approx(
        report["steps"]["mean_ns"], abs=4
    )
    causes_ns = sum(row["total_ns"] for row in parts["idle"]["causes"])
    assert causes_ns / parts["steps"] == pytest.approx(parts["idle"]["step_ns"], rel=1e-3)


@pytest.mark.parametrize("name", STORED_STEPS)
def test_stored_step_agrees_with_the_programs_timer(kerntap, h100, name):
    count, step_ms = STORED_STEPS[name]
    report = kerntap.json("report", h100 / name)
    assert report["steps"]["count"] == count
    assert report["steps"]["mean_ns"] == pytest.approx(step_ms * MS, rel=0.05)
    assert len(report["steps"]["phases"]) == 1
    assert_adds_up(report)
    if name in ("resnet", "jax"):
        assert kinds(report) == []


def test_a_decoded_token_is_the_step(kerntap, h100):
    report = kerntap.json("report", h100 / "decode-graph")
    assert report["steps"]["mean_ns"] == pytest.approx(2.1 * MS, rel=0.05)
    assert len(report["steps"]["phases"]) == 1
    assert kinds(report) == ["idle_device"]


def test_the_stored_slow_loader_has_its_problems_found(kerntap, h100):
    report = kerntap.json("report", h100 / "slow-loader")
    assert kinds(report)[0] == "waiting_for_input"
    assert report["findings"][0]["host_step_ns"] == pytest.approx(27 * MS, rel=0.1)
    assert {"hidden_synchronization", "fp32_products", "strided_copies"} < set(kinds(report))


def test_steady_leaves_out_the_autotuner(kerntap, h100):
    whole, steady = (kerntap.json("report", h100 / "jax", *flags) for flags in ([], ["--steady"]))
    assert not whole["kernels"][0]["name"].startswith("nvjet")
    assert steady["kernels"][0]["name"].startswith("nvjet")
    assert steady["launches"] == 33 * whole["steps"]["steady_count"]
    assert steady["steps"] == whole["steps"]
    assert steady["devices"][0]["idle_ns"] < 0.05 * steady["devices"][0]["busy_ns"]
    rows = kerntap.csv("log", h100 / "jax", "--steady")
    assert len(rows) == steady["launches"] and rows[-1]["step"] == "30"


def test_a_program_without_steps_says_so(kerntap):
    record(kerntap, [kernel(f"k{number}", MS, gap=5 * MS) for number in range(20)])
    report = kerntap.report()
    assert report["steps"] is None
    assert sum(row["total_ns"] for row in report["idle"]) == 19 * 5 * MS
    assert "IDLE BECAUSE" in kerntap("report", kerntap.trace).stdout
    assert "No step repeats" in kerntap("report", kerntap.trace, "--by", "step").stdout
    assert "no steady state" in kerntap("report", kerntap.trace, "--steady", status=2).stderr


def test_by_step_shows_slow_steps_and_drift(kerntap):
    times = [MS + 10_000 * step for step in range(100)]
    times[70] *= 4
    record(kerntap, [line for ns in times for line in (kernel("a", ns), kernel("b", 1000))])
    rows = kerntap.json("report", kerntap.trace, "--by", "step")["by_step"]
    assert [row["duration_ns"] for row in rows] == [ns + 1000 for ns in times]
    text = " ".join(kerntap("report", kerntap.trace, "--by", "step").stdout.split())
    assert "The steps get slower" in text
    assert " 70 " in text.partition("1.5 times the median")[2]


def test_a_range_named_step_is_the_step_whatever_is_inside(kerntap):
    sizes = [3, 40, 7, 90, 12, 2]
    steps = [in_range(f"step{n}", size * [kernel("k", MS)]) for n, size in enumerate(sizes)]
    record(kerntap, steps)
    found = kerntap.report()["steps"]
    assert (found["count"], found["range"]) == (len(sizes), "step*")


def test_a_range_around_each_layer_is_not_the_step(kerntap):
    layer = in_range("layer", [kernel("attention", MS), kernel("mlp", MS)])
    record(kerntap, 10 * [kernel("embed", MS), *(12 * [layer]), kernel("loss", MS)])
    found = kerntap.report()["steps"]
    assert (found["count"], found["launches"]) == (10, 26)


def assert_sleep_comes_first(report, file, line):
    for first in (report["idle"][0], report["steps"]["breakdown"]["idle"]["causes"][0]):
        assert first["cause"] == "host_asleep"
        assert (Path(first["site"]["file"]).name, first["site"]["line"]) == (file.name, line)
    assert report["findings"][0]["site"]["line"] == line


def test_numpy_loop_that_sleeps_in_a_helper(kerntap):
    script = kerntap.folder / "loop.py"
    script.write_text(NUMPY_LOOP)
    summary = kerntap.run(sys.executable, script, env={"OPENBLAS_NUM_THREADS": 1}).stderr
    report = kerntap.report()
    assert report["steps"]["count"] == 15
    assert_sleep_comes_first(report, script, line_with(script, "# the sleep"))
    assert "time.sleep(0.02)" in summary


def test_opencl_loop_that_sleeps_in_a_helper(kerntap):
    source = kerntap.source / "tests/programs/opencl/opencl_naps.cpp"
    kerntap.run(kerntap.program("opencl_naps_O2"))
    report = kerntap.json("report", kerntap.trace, "--steady")
    assert report["steps"]["count"] == 30
    assert_sleep_comes_first(report, source, line_with(source, "// sleeps"))


def test_the_tiles_of_a_factorization_are_no_steps(kerntap):
    script = kerntap.folder / "tiles.py"
    script.write_text(TILED_UPDATE)
    kerntap.run(sys.executable, script, env={"OPENBLAS_NUM_THREADS": 1})
    assert kerntap.report()["launches"] > 500 and kerntap.report()["steps"] is None


@pytest.mark.parametrize(("steps", "expected"), [(20, ["small_transfers"]), (5000, [])])
def test_waste_before_the_steps_is_told_if_it_outnumbers_them(kerntap, steps, expected):
    """The program takes a second to start, beside which the copies are small."""
    copies = [upload(4, 2000, gap=1000 * MS), *[upload(4, 2000, gap=8000)] * 4095]
    record(kerntap, [*copies, *[kernel("stream", 4 * MS / steps + 20_000)] * steps])
    report = kerntap.report()
    assert report["steps"]["count"] == steps
    assert kinds(report) == expected


def test_a_step_after_another_phase_has_its_wait_for_input(kerntap):
    def phase(name, first_gap, gap):
        return [
            in_range(name, [kernel(name, MS, gap=gap if step else first_gap), kernel("sum", MS)])
            for step in range(8)
        ]

    epoch = [*phase("train_step", 0, 0), *phase("test_step", 500 * MS, 10 * MS)]
    record(kerntap, epoch * 4)
    means_ns = {one["range"]: one["mean_ns"] for one in kerntap.report()["steps"]["phases"]}
    assert means_ns == pytest.approx({"train_step": 2 * MS, "test_step": 12 * MS}, rel=0.01)


def test_work_of_under_a_millisecond_between_launches_has_one_row_for_its_line(kerntap):
    script = kerntap.folder / "loop.py"
    script.write_text(BUSY_OPENCL_LOOP)
    kerntap.run(sys.executable, script)
    rows = [
        row
        for row in kerntap.report()["idle"]
        if row["cause"] == "host_busy" and row["site"]["line"] == line_with(script, "# the work")
    ]
    assert len(rows) == 1
    assert rows[0]["count"] > 100
