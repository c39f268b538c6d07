"""`diff` under filters, and on traces with more rows than it keeps."""

import json

import pytest
from scripted import in_range, kernel, record, upload

MS = 10**6


def record_both(kerntap, before, after, runs=3):
    record(kerntap, *runs * [before], trace="before")
    record(kerntap, *runs * [after], trace="after")


def gate(kerntap, *flags, status):
    words = ("diff", "before", "after", "--fail-over", 10, "--format", "json", *flags)
    result = kerntap(*words, status=status)
    return json.loads(result.stdout or "null"), result.stderr


def test_the_gate_sees_only_the_selected_launches(kerntap):
    def program(b_ns):
        return 5 * [upload(1000, MS), kernel("a", 10 * MS), in_range("back", [kernel("b", b_ns)])]

    record_both(kerntap, program(10 * MS), program(30 * MS))
    result, said = gate(kerntap, "--name", "a", status=0)
    assert [row["name"] for row in result["kernels"]] == ["a"]
    assert result["overall"]["wall_time"]["after_ns"] == pytest.approx(50 * MS)
    assert result["overall"]["warm_wall_time"] is None
    assert "the time in which one of them was running" in said

    result, said = gate(kerntap, "--range", "back", status=1)
    assert result["overall"]["kernel_time"]["ratio"] == pytest.approx(3)
    assert "wall time in the selected ranges (+" in said

    assert gate(kerntap, "--kind", "copy", status=0)[0]["kernels"] == []
    assert "the filters leave no timed launch" in gate(kerntap, "--name", "c", status=2)[1]


def test_last_counts_in_each_run(kerntap):
    def program(first_ns):
        return [kernel("k", first_ns), *4 * [kernel("k", MS)]]

    record_both(kerntap, program(MS), program(100 * MS))
    (row,) = gate(kerntap, "--last", 4, status=0)[0]["kernels"]
    assert (row["after_runs"], row["after_calls"], row["verdict"]) == (3, 4, "same")
    gate(kerntap, "--last", 5, status=1)


def test_a_slower_program_fails_though_it_fills_a_window_with_fewer_calls(kerntap):
    record_both(kerntap, 100 * [kernel("k", 1000 * MS)], 100 * [kernel("k", 2000 * MS)])
    result, _ = gate(kerntap, "--from", "20s", "--to", "60s", status=1)
    (row,) = result["kernels"]
    assert (row["before_calls"], row["after_calls"], row["verdict"]) == (40, 20, "slower")
    assert result["overall"]["kernel_time"]["verdict"] == "unclear"


def test_too_many_shapes_leave_the_totals_exact_and_the_gate_honest(kerntap):
    def sweep(first):
        return [kernel("k", 1000, grid=first + index) for index in range(17_000)]

    record_both(kerntap, sweep(1), sweep(5000), runs=1)
    result, said = gate(kerntap, status=2)
    assert result["too_many"] == ["shapes"]
    assert [row["after_total_ns"] for row in result["totals"]] == [17 * MS]
    assert "too many shapes to keep" in said and "could hide a regression in k" in said
    gate(kerntap, "--last", 1000, status=0)
    kerntap("diff", "before", "before", "--fail-over", 10)


def test_json_lines_are_the_rows_of_csv(kerntap):
    record_both(kerntap, *2 * [[kernel("k", MS, grid=1), kernel("k", MS, grid=2)]], runs=1)
    lines = kerntap("diff", "before", "after", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["all_shapes"] for line in lines] == [False, False, True]
