"""Each finding, with a program that has the fault and one that does not. tests/gpu has CUDA's."""

import pytest
from scripted import kernel, record, upload

MS = 10**6
HEALTHY = 20 * [kernel("fine", MS)]

CASES = {
    "idle_device": (1000 * [kernel("k", 3000, gap=9000)], 1000 * [kernel("k", 30_000, gap=1000)]),
    "small_grid": (10 * [kernel("k", MS, grid=8)], 10 * [kernel("k", MS, grid=132)]),
    "group_size": (10 * [kernel("k", MS, block=65)], 10 * [kernel("k", MS, block=250)]),
    "low_occupancy": (
        10 * [kernel("k", MS, registers=255)],
        10 * [kernel("k", MS, registers=255, grid=132)],
    ),
    "local_memory": (
        10 * [kernel("k", MS, private_bytes=800)],
        10 * [kernel("k", MS, private_bytes=32)],
    ),
    "slow_transfers": ([upload(10**8, 10 * MS, pageable=1)], [upload(10**8, 10 * MS)]),
    "small_transfers": (2000 * [upload(16, 2000)], 50 * [upload(16, 2000)]),
    "repeated_transfers": (20 * [upload(10**7, MS)], [upload(10**7 + n, MS) for n in range(20)]),
    "slow_launches": ([*HEALTHY, kernel("fine", 30 * MS)], [kernel("fine", 30 * MS), *HEALTHY]),
}


def kinds(kerntap):
    return [finding["kind"] for finding in kerntap.report()["findings"]]


@pytest.mark.parametrize("kind", CASES)
def test_exact_times(kerntap, kind):
    bad, good = CASES[kind]
    assert "Findings" in record(kerntap, bad + HEALTHY).stderr
    assert kinds(kerntap) == [kind]
    assert "Findings" not in record(kerntap, good + HEALTHY).stderr
    assert kinds(kerntap) == []


def test_five_at_most_close_the_report_by_the_time_at_stake(kerntap):
    record(kerntap, [kernel(f"k{n}", (10 + n) * MS + 5000, grid=33) for n in range(7)])
    findings = kerntap.report()["findings"]
    assert [(f["kernel"], f["stake_ns"]) for f in findings] == [
        (f"k{n}", 0.75 * (10 + n) * MS) for n in (6, 5, 4, 3, 2)
    ]
    assert "33 blocks for 132 multiprocessors" in findings[0]["evidence"]
    assert kerntap("report").stdout.split()[-4:] == findings[-1]["remedy"].split()[-4:]


def test_long_gaps_and_a_name_like_a_librarys_hide_nothing(kerntap):
    record(kerntap, 200 * [kernel("k", 5000, gap=2 * MS)])
    assert kinds(kerntap) == ["idle_device"]
    record(kerntap, 10 * [kernel("my_fmha_after_cublas", MS, grid=2)])
    assert kinds(kerntap) == ["small_grid"]


@pytest.mark.parametrize(
    "lines",
    [
        [kernel("k", MS, grid=1, block=7), *(10 * HEALTHY)],
        [kernel("k", 10 * MS, grid=20), *(7 * [kernel("k", 10 * MS, gap=-10 * MS, grid=20)])],
        10 * [kernel("sm90_xmma_gemm", MS, registers=255)],
        10 * [kernel("k", 1000, gap=9000, grid=1)],
    ],
    ids=["a trifle", "side by side", "a library's", "too brief"],
)
def test_no_finding_for(kerntap, lines):
    record(kerntap, lines)
    assert kinds(kerntap) == []


@pytest.mark.parametrize(
    "kind",
    [
        "idle_device",
        "small_grid",
        "group_size",
        "small_transfers",
        "repeated_transfers",
        "repeated_builds",
        "slow_launches",
    ],
)
def test_opencl(kerntap, kind):
    program = kerntap.program("opencl_limits")
    threads = {"POCL_MAX_PTHREAD_COUNT": 2, "POCL_CPU_MAX_CU_COUNT": 2}
    kerntap.run(program, kind, "bad", env=threads)
    assert kind in kinds(kerntap)
    kerntap.run(program, kind, "good", env=threads)
    assert kind not in kinds(kerntap)
