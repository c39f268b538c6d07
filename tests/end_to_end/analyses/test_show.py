"""`show`."""

import json
import sys

import pytest
from scripted import H100, in_range, kernel, record, work


def show(kerntap, name, *flags):
    return kerntap.json("show", "trace", "--kernel", name, *flags)


def test_opencl_kernel_has_the_drivers_five_facts(kerntap, platform):
    answers = json.loads(kerntap.run(kerntap.program("opencl_limits"), "facts").stdout)
    (shape,) = show(kerntap, "tiled")["shapes"]
    expected = answers | {
        "required_group_size": [16, 2, 1],
        "grid": [64, 4],
        "block": [16, 2],
        "occupancy": None,
    }
    assert {key: shape[key] for key in expected} == expected
    text = " ".join(kerntap("show", "--kernel", "tiled").stdout.split())
    assert f"maximum group size {answers['max_group_size']:,} required group size 16x2x1" in text


def test_spread_and_shapes(kerntap):
    record(
        kerntap,
        [
            *(kernel("a", 1000 * n) for n in range(1, 102)),
            kernel("a", 10**7, grid=7),
            kernel("ab", 10**9),
        ],
    )
    result = show(kerntap, "a")
    assert [result[f"{key}_ns"] for key in ("min", "p25", "median", "p75", "max")] == [
        1000,
        26_000,
        51_500,
        76_000,
        10**7,
    ]
    assert sum(part["count"] for part in result["histogram"]) == result["calls"] == 102
    assert [(shape["grid"], shape["calls"]) for shape in result["shapes"]] == [
        ([7], 1),
        ([10_000], 101),
    ]
    assert (result["roofline"], result["other_matches"]) == (None, [])
    assert [show(kerntap, "a*")[key] for key in ("name", "other_matches")] == ["ab", ["a"]]
    rows = kerntap.csv("show", "--kernel", "a")
    assert [row["calls"] for row in rows] == ["1", "101"]
    assert "no kernel matches b" in kerntap("show", "--kernel", "b", status=2).stderr


def test_filters_narrow_the_launches(kerntap):
    first = in_range("warm", 2 * [kernel("a", 9000)])
    record(kerntap, [first, kernel("a", 1000), kernel("a", 2000), kernel("b", 1)])
    assert show(kerntap, "a", "--range", "warm")["total_ns"] == 18_000
    assert show(kerntap, "a", "--last", 2)["total_ns"] == 3000
    assert show(kerntap, "a", "--backend", "cuda")["calls"] == 4
    refusal = kerntap("show", "--kernel", "b", "--range", "warm", status=2).stderr
    assert "the filters leave no launch of b" in refusal


def test_every_text_format(kerntap):
    record(kerntap, [kernel("a", 1000), kernel("a", 3000, grid=7)])
    lines = kerntap("show", "--kernel", "a", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line) for line in lines] == show(kerntap, "a")["shapes"]
    markdown = kerntap("show", "--kernel", "a", "--format", "markdown").stdout
    assert "**Resources**" in markdown and "| 1 | 75.0% | 3.00 µs |" in markdown


@pytest.mark.parametrize(
    ("facts", "blocks", "occupancy", "limits"),
    [
        ({"block": 1024, "registers": 16}, 2, 1, ["threads"]),
        ({"block": 32}, 32, 0.5, ["blocks"]),
        ({"block": 128, "registers": 130}, 3, 0.1875, ["registers"]),
        ({"block": 64, "shared": 48_000}, 4, 0.125, ["shared_memory"]),
    ],
)
def test_occupancy_names_its_limit(kerntap, facts, blocks, occupancy, limits):
    record(kerntap, [kernel("k", 1000, grid=330 * blocks, **facts)])
    (shape,) = show(kerntap, "k")["shapes"]
    keys = ("blocks_per_multiprocessor", "occupancy", "limited_by", "waves")
    assert [shape[key] for key in keys] == [blocks, occupancy, limits, 2.5]
    assert f"2.50  {limits[0].replace('_', ' ')}" in kerntap("show", "--kernel", "k").stdout


def test_carveout_can_be_228_kib_on_a_device_that_has_more(kerntap):
    device = H100 | {"capability_major": 10, "capability_minor": 7, "unit_shared_bytes": 328 << 10}
    record(kerntap, [kernel("k", 1000, block=32, shared=37 << 10, carveout=65)], device=device)
    assert show(kerntap, "k")["shapes"][0]["blocks_per_multiprocessor"] == 228 // 38


def sources(roofline):
    return roofline["compute"]["source"], roofline["memory"]["source"]


def test_roofline_of_a_work_names_each_ceilings_source(kerntap):
    lines = [work("w", [kernel("a", 600_000), kernel("b", 400_000)], flops=2 * 10**9, size=10**9)]
    record(kerntap, lines)
    result = show(kerntap, "w")
    roofline = result["roofline"]
    assert (result["kind"], result["median_ns"], len(result["shapes"])) == ("work", 10**6, 2)
    assert (roofline["intensity"], roofline["bound"], sources(roofline)) == (
        2,
        "memory",
        2 * ("device_limits",),
    )
    # NVIDIA states 67 Tflop/s and 3.35 TB/s.
    assert roofline["compute"]["per_second"] == pytest.approx(67e12, rel=0.01)
    assert roofline["share"] == pytest.approx(1 / 3.35, rel=0.01)

    given = show(kerntap, "w", "--peak-flops", "4 Tflop/s", "--peak-bandwidth", "8TB/s")["roofline"]
    assert (given["bound"], given["share"], sources(given)) == ("compute", 0.5, 2 * ("given",))

    record(
        kerntap,
        [*lines, work("fast", [kernel("c", 10**6)], size=4 * 10**9)],
        device=H100 | {"memory_bus_bits": 0},
    )
    best = show(kerntap, "w")["roofline"]
    assert (best["share"], best["memory"]["source"]) == (0.25, "best_in_trace")


def test_ceiling_that_a_kernel_exceeds_is_not_kept(kerntap):
    cached = work("cached", [kernel("a", 10**6)], flops=10**9, size=5 * 10**9)
    tensor = work("tensor", [kernel("b", 10**6)], flops=400 * 10**9, size=10**6)
    record(kerntap, [cached, tensor])
    for name, expected in {
        "cached": ("device_limits", "best_in_trace"),
        "tensor": ("best_in_trace", "device_limits"),
    }.items():
        roofline = show(kerntap, name)["roofline"]
        assert (sources(roofline), roofline["share"]) == (expected, pytest.approx(1))


def test_tf32_has_its_own_ceiling_in_a_trace_that_says_f32(kerntap, h100):
    def roofline(name):
        return kerntap.json("show", h100 / "attention", "--kernel", name)["roofline"]

    tf32, f32 = roofline("*_tf32f32_*"), roofline("*_ffma_*")
    assert (tf32["compute"]["source"], f32["compute"]["source"]) == (
        "tensor_cores",
        "device_limits",
    )
    assert tf32["compute"]["per_second"] == pytest.approx(8 * f32["compute"]["per_second"])
    assert 0.7 < tf32["share"] < 0.8 and 0.7 < f32["share"] < 0.8
    assert roofline("cublasSgemm")["share"] == pytest.approx(f32["share"])


def test_roofline_on_the_host_is_measured(kerntap):
    kerntap.run(sys.executable, "-c", "import numpy as np; np.eye(64) @ np.eye(64)")
    roofline = show(kerntap, "dgemm")["roofline"]
    assert (sources(roofline), roofline["compute"]["precision"]) == (2 * ("host_benchmark",), "f64")
    assert roofline["intensity"] == pytest.approx(2 * 64 / (3 * 8))
