"""The NCCL tap and the report, on a fake NCCL. tests/gpu has one rank of the real one."""

import sqlite3
from collections import Counter

import pytest
from conftest import unpack_traces
from launches import column
from nccl_jobs import assert_calls_of_torch_script, line_of, program, start_ranks

MS = 1_000_000


def carriers(kerntap, scenario, ranks=4):
    launches = kerntap.launches(*program(kerntap, scenario, ranks))
    return [launch for launch in launches if launch["collective"]]


def of_rank(launches, rank):
    return [launch for launch in launches if launch["comm_rank"] == rank]


def test_launches_state_the_sizes_and_bandwidths_of_nccl_tests(kerntap):
    launches = carriers(kerntap, "every_operation")
    own = of_rank(launches, 1)
    keys = "collective", "sequence", "collective_bytes", "types", "reduction", "root", "peer"
    assert column(own, *keys) == [
        ("AllReduce", 1, 2000, "bf16", "max", None, None),
        ("ReduceScatter", 2, 16000, "f32", "sum", None, None),
        ("AllGather", 3, 16000, "f32", None, None, None),
        ("AlltoAll", 4, 16000, "f32", None, None, None),
        ("Reduce", 5, 4000, "f32", "sum", 1, None),
        ("Broadcast", 6, 4000, "f32", None, 2, None),  # The refused one took no number.
        ("Gather", 7, 16000, "f32", None, 2, None),
        ("Scatter", 8, 16000, "f32", None, 2, None),
        ("Broadcast", 9, 4000, "f32", None, 3, None),
        ("Recv", 1, 4000, "f32", None, None, 0),
    ]
    assert column(own, "algorithm_bandwidth") == [1e6 * n for n in column(own, "collective_bytes")]
    factors = [launch["bus_bandwidth"] / launch["algorithm_bandwidth"] for launch in own]
    assert factors == [1.5, 0.75, 0.75, 0.75, 1, 1, 0.75, 0.75, 1, 1]
    ((name, size),) = set(column(launches, "communicator", "comm_size"))
    assert size == 4 and len(kerntap.kernels()) == len(launches) + 4
    shown = f"AllReduce #1 on {name} as rank 1 of 4 [2.00 kB bf16 max, 2.00 GB/s, bus 3.00 GB/s]"
    assert shown in kerntap("log").stdout

    totals = kerntap.report()["collective_totals"]
    assert column([totals], "calls", "matched_calls", "failed_calls") == [(40, 40, 4)]
    kerntap("export", "--to", "sqlite", "-o", "trace.db")
    query = "select sequence, bus_bandwidth from launches where collective = 'AllReduce'"
    assert sqlite3.connect(kerntap.folder / "trace.db").execute(query).fetchall() == 4 * [(1, 3e9)]


def test_report_separates_waiting_from_the_transfer_and_names_the_slowest_rank(kerntap):
    for rank in start_ranks(kerntap, "straggler"):
        rank.communicate(timeout=60)
    report = kerntap.report()
    (row,) = report["collectives"]
    keys = "collective", "calls", "bytes", "total_ns", "wait_ns", "transfer_ns", "last_sequence"
    assert column([row], *keys) == [("AllReduce", 40, 160e6, 160 * MS, 120 * MS, 40 * MS, 10)]
    assert (row["algorithm_bandwidth"], row["bus_bandwidth"]) == (4e9, 6e9)
    assert row["site"]["line"] == line_of(kerntap, "gradients")
    assert column(report["collective_ranks"], "rank", "wait_ns", "came_last") == [
        (0, 40 * MS, 0),
        (1, 40 * MS, 0),
        (2, 0, 10),
        (3, 40 * MS, 0),
    ]
    assert report["collective_totals"]["slowest_rank"] == 2
    text = " ".join(kerntap("report", "trace").stdout.split())
    assert "30.0 ms waiting for the slowest rank, and 10.0 ms in the transfer" in text
    assert "The others wait for rank 2. It came last to 10 of 10 collectives" in text

    # One rank alone cannot be compared, and another line has no collectives.
    (alone,) = kerntap.json("report", "trace", "--rank", 0)["collectives"]
    assert column([alone], "calls", "wait_ns", "algorithm_bandwidth") == [(10, None, 8e8)]
    assert kerntap.json("report", "trace", "--line", "ranks.py:1")["collectives"] == []


def test_no_rank_is_named_if_they_take_turns_at_being_last(kerntap):
    printed = kerntap.run(*program(kerntap, "taking_turns")).stderr
    assert kerntap.report()["collective_totals"]["slowest_rank"] is None
    assert "No single rank holds up the others" in printed


def test_one_kernel_carries_all_operations_of_a_group(kerntap):
    launches = of_rank(carriers(kerntap, "groups"), 0)
    assert column(launches, "collective", "operations", "collective_bytes") == [
        ("AllReduce", 2, 8e6),
        ("AlltoAll", 8, 16e6),
        ("SendRecv", 2, 4e6),
    ]
    report = kerntap.report()
    assert column(report["collectives"], "collective", "calls", "wait_ns", "transfer_ns") == [
        ("SendRecv", 4, 12 * MS, 12 * MS),
        ("AlltoAll", 4, 12 * MS, 8 * MS),
        ("AllReduce", 4, 12 * MS, 4 * MS),
    ]
    assert column(report["collective_ranks"], "came_last") == [0, 3, 0, 0]


def test_ranks_agree_on_the_name_of_each_kind_of_communicator(kerntap):
    launches = carriers(kerntap, "communicators")
    members = Counter(column(launches, "communicator", "collective_bytes", "comm_size"))
    assert all(count == size for (_, _, size), count in members.items())
    assert sorted(column(launches, "sequence")) == len(launches) * [1]
    # Three of the whole world, three splits into halves, and one without the last rank.
    assert sorted(members.values()) == [*(6 * [2]), 3, 4, 4, 4]
    assert len({name for name, _, _ in members}) == len(members)


def test_a_nonblocking_communicator_launches_from_another_thread(kerntap):
    launches = kerntap.launches(*program(kerntap, "nonblocking", 2))
    own = [launch for launch in launches if launch["pid"] == launches[0]["pid"]]
    assert column(own, "sequence") == [1, None, 2, None]
    assert own[0]["tid"] != own[1]["tid"]
    assert kerntap.report()["collectives"][0]["site"]["function"].endswith("all_reduce")


def test_each_rank_of_one_thread_gets_the_kernel_on_its_own_stream(kerntap):
    launches = carriers(kerntap, "one_thread", 1)
    assert column(launches, "stream", "comm_rank") == [(15, 2), (14, 1), (13, 0)]
    ranks = kerntap.report()["collective_ranks"]
    assert column(ranks, "rank", "matched_calls") == [(0, 1), (1, 1), (2, 1)]


def test_one_rank_makes_a_copy_or_nothing(kerntap):
    (copy,) = carriers(kerntap, "alone", 1)
    assert column([copy], "kind", "collective", "sequence") == [("copy", "AllGather", 2)]
    assert column(
        kerntap.report()["collectives"], "collective", "calls", "algorithm_bandwidth"
    ) == [
        ("AllGather", 1, 2e9),
        ("AllReduce", 1, None),
    ]


def test_each_replay_of_a_graph_is_a_collective_from_the_captured_line(kerntap):
    launches = of_rank(carriers(kerntap, "graph", 2), 0)
    assert column(launches, "sequence", "graph") == [(1, None), (2, 1), (3, 1), (4, 1), (5, None)]
    report = kerntap.report()
    row = report["collectives"][0]
    assert (row["calls"], row["wait_ns"]) == (6, 6 * MS)
    assert row["site"]["line"] == line_of(kerntap, "captured")
    assert report["collective_totals"]["captured_calls"] == 2


def test_a_linked_program_without_a_driver_is_timed_on_the_host(kerntap):
    assert "only calls of NCCL" in kerntap.run(kerntap.program("nccl_linked")).stderr
    calls = [call for call in kerntap.log("--events", "calls") if call["collective"]]
    assert column(calls, "name", "comm_rank", "bytes") == [
        ("ncclAllReduce", n, 1024) for n in (0, 1)
    ]
    (row,) = kerntap.report()["collectives"]
    assert row["wait_ns"] == 0
    assert column([row], "collective", "timed_calls", "mean_bytes") == [("AllReduce", 2, 1024)]
    assert row["site"]["file"].endswith("linked.c") and row["site"]["line"] == 19


def test_report_says_so_if_the_tap_was_left_out(kerntap):
    printed = kerntap.run(*program(kerntap, "straggler", 2), flags=["--taps", "cuda"]).stderr
    assert "kernels of NCCL, but not the calls" in printed
    assert kerntap.report()["collective_totals"] is None


def test_doctor_tries_nccl_where_the_system_has_it(kerntap):
    folder = kerntap.program("nccl_linked").parent / "fake_nccl"
    found = kerntap.json("doctor", env={"LD_LIBRARY_PATH": folder, "OCL_ICD_VENDORS": folder})
    assert column(found[3:], "backend", "status") == [("nccl", "ready")]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return unpack_traces("h100-nccl.tar.xz", tmp_path_factory.mktemp("nccl"))


@pytest.mark.parametrize("name", ["torch", "nonblocking"])
def test_stored_trace_of_pytorch_has_each_call_with_its_line(kerntap, real, name):
    rows = {row["site"]["line"]: row for row in kerntap.json("report", real / name)["collectives"]}
    assert_calls_of_torch_script([rows[line] for line in (14, 15, 16, 18, 26)])


def test_stored_trace_of_cupy_numbers_the_replays_of_a_graph(kerntap, real):
    kernels = kerntap.json("log", real / "cupy", "--kernel", "nccl*")
    assert column(kernels, "sequence", "operations", "collective_bytes", "graph") == [
        (1, 2, 1 << 22, None),
        (2, 2, 1 << 22, 1),
        (3, 2, 1 << 22, 1),
    ]


def test_groups_stay_whole_in_a_trace_that_is_read_in_parts(kerntap):
    kerntap.run(*program(kerntap, "many_groups", 2, "host"), flags=["--quiet"])
    assert max(file.stat().st_size for file in (kerntap.folder / "trace").glob("*.ktr")) > 3e6
    rows = kerntap.report()["collectives"]
    assert column(rows, "calls", "matched_calls", "operations") == [(200, 200, 100_000)]
