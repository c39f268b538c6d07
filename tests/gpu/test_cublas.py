"""The cuBLAS tap, device work, pauses and call sites on a real driver."""

import json

import pytest
from launches import all_timed, column, tags

pytestmark = pytest.mark.usefixtures("gpu")

PRODUCT = 2 * 256 * 128 * 64
SHAPE = ("m", "n", "k", "batch", "transposes", "types")


@pytest.fixture
def calls(kerntap):
    return kerntap.program("cublas_calls")


def test_each_call_of_the_family_has_its_shape_and_counts_once(kerntap, calls):
    kerntap.run(calls, "family")
    kernels = kerntap.kernels()
    counted = [launch for launch in kernels if launch["flops"] is not None]
    assert column(counted, "work", *SHAPE, "flops")[:6] == [
        ("cublasSgemm", 256, 128, 64, 1, "NT", "f32", PRODUCT),
        ("cublasZgemm", 256, 128, 64, 1, "CN", "cf64", 4 * PRODUCT),
        ("cublasGemmEx", 256, 128, 64, 1, "TN", "bf16", PRODUCT),
        ("cublasLtMatmul", 256, 128, 64, 2, "TN", "f16", 2 * PRODUCT),
        ("cublasSgemmBatched", 256, 128, 64, 3, "NN", "f32", 3 * PRODUCT),
        ("cublasGemmStridedBatchedEx", 256, 128, 64, 5, "NN", "f16*f16->f32", 5 * PRODUCT),
    ]
    # The batch of cuBLASLt shares its second factor, and the strided batch shares its first.
    a, b, c = 256 * 64, 64 * 128, 256 * 128
    sizes = [2 * (b + 2 * (a + c)), 3 * 4 * (a + b + c), 2 * a + 5 * (2 * b + 4 * c)]
    assert column(counted[3:6], "bytes") == sizes
    grouped = [("cublasSgemmGroupedBatched", 3, 2 * 8**3 + 4 * 16**3)]
    assert column(counted[6:], "work", "batch", "flops") in ([], grouped)
    assert "libcublas.so" in counted[0]["library"] and "libcublasLt.so" in counted[3]["library"]
    assert [launch["name"] for launch in kernels if launch["work"] is None] == ["step"]
    assert all_timed(kernels)


@pytest.mark.parametrize("override", [None, 0, 1])
def test_types_say_what_single_precision_factors_may_be_rounded_to(kerntap, calls, override):
    """It needs a GPU that has TF32. The products' results show what cuBLAS really did."""
    environment = {} if override is None else {"NVIDIA_TF32_OVERRIDE": override}
    printed = kerntap.run(calls, "precisions", env=environment).stdout
    results = dict(line.split() for line in printed.splitlines())
    products = [launch for launch in kerntap.kernels() if launch["flops"] is not None]
    types = dict(zip(results, column(products, "types"), strict=True))
    for setting, launch in zip(results, products, strict=True):
        print(setting, results[setting], types[setting], launch["name"])
    tf32 = "f32" if override == 0 else "tf32*tf32->f32"
    default = tf32 if override == 1 else "f32"
    exact = dict.fromkeys(["default", "lt_default", "old_algorithm"], default) | {"pedantic": "f32"}
    exact |= dict.fromkeys(["mode", "mode_of_ex", "compute", "lt_compute"], tf32)
    assert {setting: types[setting] for setting in exact} == exact
    assert (types["half"], types["bfloat"]) == ("f16*f16->f32", "bf16*bf16->f32")
    rounded = {setting for setting, result in results.items() if result == "rounded"}
    may_be_rounded = {setting for setting in types if types[setting] != "f32"}
    assert rounded == may_be_rounded
    assert set(column(products, "bytes")) == {3 * 4 * 1024**2}


def test_replays_have_the_work_that_was_captured(kerntap, calls):
    kerntap.run(calls, "graph")
    kernels = kerntap.kernels()
    steps = [launch for launch in kernels if launch["name"] == "step"]
    assert column(steps, "work", "m") == 3 * [("two steps", 2), ("two steps", 2), (None, None)]
    assert kerntap.report()["flops"] == 3 * (PRODUCT + 10) and all_timed(kernels)
    shapes = column(kerntap.view("shape"), "name", "calls", "m", "flops")
    assert {("cublasSgemm", 3, 256, 3 * PRODUCT), ("two steps", 3, 2, 30)} < set(shapes)


@pytest.mark.parametrize(("flags", "recorded"), [([], [1, 2]), (["--paused"], [2])])
def test_profiler_start_and_stop_resume_and_pause(kerntap, calls, flags, recorded):
    launches = kerntap.launches(calls, "profiled", flags=flags)
    assert tags(launches) == recorded and all_timed(launches)
    assert set(column(launches, "range")) == {"phase"}


def test_call_site_is_the_line_of_the_launch(kerntap, calls):
    launch = kerntap.launches(calls, "profiled", flags=["--stacks"])[1]
    source = (kerntap.source / "tests/gpu/programs/cublas_calls.cu").read_text().splitlines()
    assert "profiled" in launch["site"]["function"]
    assert "The call site." in source[launch["site"]["line"] - 1]


@pytest.mark.alone
def test_pytorch_products_by_shape_at_the_rate_that_events_give(kerntap):
    done = kerntap.run(*kerntap.framework_script("torch_products.py"))
    print(kerntap("report", kerntap.trace, "--by", "shape").stdout)
    products = [row for row in kerntap.view("shape") if row["flops"]]
    counts = column(products, "m", "n", "k", "batch", "calls")
    assert {(4096, 2048, 1024, 1, 3), (512, 2048, 4096, 1, 3), (96, 96, 32, 6, 5)} < set(counts)
    # Forward, and backward to the weights; only the second layer also passes a gradient on.
    in_steps = 3 * 2 * 2048 * 4096 * (2 * 1024 + 3 * 512)
    assert sum(row["flops"] for row in products if row["calls"] == 3) == in_steps
    for types, by_events in json.loads(done.stdout).items():
        (row,) = (row for row in products if (row["types"], row["calls"]) == (types, 20))
        print(f"{types}: {row['flops_per_second']:.4g} flop/s, and {by_events:.4g} by events")
        assert row["flops_per_second"] == pytest.approx(by_events, rel=0.05)
