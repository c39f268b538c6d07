"""A total says how much it covers, and counts each moment of a stream once."""

import pytest
from scripted import in_range, kernel, record, work


def test_a_rate_says_how_much_of_its_row_it_covers(kerntap):
    product = work("gemm", [kernel("tile", 1000)], flops=2000)
    lines = [in_range("some", [product, kernel("other", 3000)]), in_range("all", [product])]
    summary = record(kerntap, [*lines, kernel("tile", 3000)]).stderr
    assert "at least 4.00 kflop (known for 25.0% of the kernel time)" in " ".join(summary.split())
    assert "2.00 Gflop/s for 40.0%" in summary
    assert kerntap.report()["flops_coverage"] == 0.25
    rows = {row["range"]: row["flops_coverage"] for row in kerntap.view("range")}
    assert rows == {"some": 0.25, "all": 1, None: None}
    some, whole = kerntap("report", "--by", "range").stdout.split("\n\n")[1].splitlines()[1:3]
    assert "≥ 2.00 kflop" in some and "2.00 Gflop/s for 25.0%" in some
    assert "≥" not in whole and " for " not in whole


def test_resnets_flops_are_known_for_little_of_its_time(kerntap, h100):
    ranges = kerntap.json("report", h100 / "resnet", "--by", "range")["ranges"]
    (steady,) = [row for row in ranges if row["range"] == "steady"]
    assert steady["flops_coverage"] == pytest.approx(
        steady["flops"] / steady["flops_per_second"] / (steady["total_ns"] / 1e9), rel=0.02
    )
    assert steady["bytes_coverage"] == steady["flops_coverage"] < 0.05
    assert "536 Tflop/s for 3.0%" in kerntap("report", h100 / "resnet", "--by", "range").stdout


@pytest.mark.parametrize(
    ("second", "shares"),
    [({"stream": 7}, [0.8, 0.2]), ({"stream": 8}, [0.5, 0.5])],
    ids=["one stream", "two streams"],
)
def test_overlap_on_one_stream_belongs_to_the_earlier_kernel(kerntap, second, shares):
    record(kerntap, 5 * [kernel("a", 8000, stream=7), kernel("b", 8000, gap=-6000, **second)])
    rows = kerntap.report()["kernels"]
    assert [row["share"] for row in rows] == shares
    assert [row["total_ns"] for row in rows] == [40_000, 40_000]


def test_a_kernel_that_waits_for_its_product_does_not_take_its_flops(kerntap):
    members = [kernel("gemm", 8000, stream=7), kernel("reduce", 9000, gap=-7000, stream=7)]
    record(kerntap, [work("matmul", members, flops=10_000)])
    rows = [(row["name"], row["flops_per_second"]) for row in kerntap.report()["kernels"]]
    assert rows == [("gemm", 1e9), ("reduce", None)]


def test_repeated_runs_are_not_uneven_workers(kerntap):
    record(kerntap, [kernel("k", 10**8)], [kernel("k", 10**9)])
    balance = kerntap.report()["balance"]
    assert (balance["workers"], balance["ratio"]) == (1, 1)
