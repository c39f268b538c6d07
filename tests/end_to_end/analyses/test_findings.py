"""Each finding, with a program that has the fault and one that does not. tests/gpu has CUDA's."""

import pytest
from scripted import H100, kernel, record, upload, words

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


def only_finding(kerntap, lines):
    record(kerntap, lines)
    (finding,) = kerntap.report()["findings"]
    return finding


@pytest.mark.parametrize("stream", [0, 1], ids=["one stream", "many streams"])
def test_kernels_that_overlap_put_their_time_at_stake_once(kerntap, stream):
    lines = [
        kernel("k", 1000 * MS, gap=-500 * MS if n else 0, block=16, stream=n * stream)
        for n in range(101)
    ]
    # A kernel runs for 1,000 ms, but a steady step lasts 500 ms, of which half is wasted. The first
    # of the 100 steady kernels may also count the time that it shared with the warm-up.
    finding = only_finding(kerntap, lines)
    assert finding["step_stake_ns"] == pytest.approx(250 * MS, rel=0.011)
    assert finding["stake_ns"] == pytest.approx(101 * 250 * MS, rel=0.011)


def side_by_side(names):
    """A kernel on each of several streams, all at once. Each fills a quarter of the device."""
    return [
        kernel(name, MS, gap=-MS if n else 0, grid=33, stream=n + 1) for n, name in enumerate(names)
    ]


@pytest.mark.parametrize("names", ["aaaa", "abcd"])
def test_small_grids_that_fill_the_device_together_are_no_finding(kerntap, names):
    record(kerntap, 20 * [*5 * [kernel("fine", MS)], *side_by_side(names)])
    assert kinds(kerntap) == []


def test_a_small_grid_that_runs_alone_is_found_though_others_run_side_by_side(kerntap):
    alone = 2 * [kernel("alone", MS, grid=33)]
    # Each process numbers the setups in the order in which it meets them.
    later = [kernel("fine", MS, gap=100_000 * MS), *20 * [*side_by_side("aaaa"), *alone]]
    record(kerntap, 20 * [*alone, *side_by_side("aaaa")], later)
    (finding,) = kerntap.report()["findings"]
    assert (finding["kind"], finding["kernel"]) == ("small_grid", "alone")
    assert finding["stake_ns"] == pytest.approx(0.75 * 80 * MS, rel=0.01)


def test_processes_side_by_side_put_their_time_at_stake_once(kerntap):
    for n in range(4):
        (kerntap.folder / f"s{n}").write_text(
            f"device gpu{n} {words(H100)}\n{kernel('k', 100_000 * MS, block=16)}"
        )
    kerntap.run("sh", "-c", f"for s in s?; do {kerntap.program('scripted')} $s & done; wait")
    (finding,) = kerntap.report()["findings"]
    assert finding["stake_ns"] == pytest.approx(50_000 * MS, rel=0.05)


@pytest.mark.parametrize(("roomy_ns", "expected"), [(2 * MS, []), (MS / 2, ["low_occupancy"])])
def test_a_flaw_of_the_fastest_configuration_is_no_finding(kerntap, roomy_ns, expected):
    tight = kernel("k", MS, shared=200_000, code=1)
    record(kerntap, 10 * [tight, kernel("k", roomy_ns, code=2)])
    assert kinds(kerntap) == expected


def test_a_larger_problem_disproves_no_small_grid(kerntap):
    lines = 10 * [kernel("k", MS, grid=8), kernel("k", 2 * MS)]
    assert only_finding(kerntap, lines)["kind"] == "small_grid"


def test_copies_that_kernels_hide_are_no_finding(kerntap):
    record(kerntap, 20 * [upload(10**7, MS, pageable=1), kernel("k", MS, gap=-MS)])
    assert kinds(kerntap) == []


def test_advice_is_not_what_the_program_already_does(kerntap):
    remedy = only_finding(kerntap, 1000 * [kernel("k", 3000, gap=9000, graph=1)])["remedy"]
    assert remedy.startswith("Fuse the captured kernels") and "graph" not in remedy
    assert "cudaMallocHost" not in only_finding(kerntap, [upload(10**8, 100 * MS)])["remedy"]
    spilling = kernel("k", MS, grid=132, registers=255, private_bytes=800)
    assert "more registers" not in only_finding(kerntap, 10 * [spilling])["remedy"]


def test_real_programs_get_no_advice_that_their_traces_contradict(kerntap, h100):
    assert kerntap.json("report", h100 / "triton-autotune")["findings"] == []
    (idle,) = kerntap.json("report", h100 / "decode-graph")["findings"]
    assert "87.0% of this idle time came before launches outside them" in idle["evidence"]
    assert "graph" not in idle["remedy"]


def test_a_few_stalls_are_not_blamed_on_the_grid(kerntap):
    record(kerntap, [*500 * [kernel("k", 1000, grid=1)], *3 * [kernel("k", 10 * MS, grid=1)]])
    assert kinds(kerntap) == ["slow_launches"]
