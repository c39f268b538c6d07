"""`log` in each format: a tap's new attributes, and the remark on a range that matches nothing."""

import sqlite3
from contextlib import closing

import pytest
from launches import column
from scripted import attribute, in_range, kernel, record


@pytest.fixture
def steps(kerntap):
    step = in_range("step", [in_range("forward", [kernel("a|b", 1000)]), kernel("update", 2000)])
    record(kerntap, [step, kernel("outside", 3000)])
    return kerntap


def test_markdown_has_a_row_for_each_line_of_the_table(steps):
    header, rule, *rows = steps("log", "trace", "--format", "markdown").stdout.splitlines()
    assert header == "| ID | PID | Start ms | Time | Where | Launch |" and rule.count("|") == 7
    assert [row.count("|") for row in rows] == [7, 7, 7]
    assert "| 2.00 µs |" in rows[1] and rows[1].endswith(" in step` |")


def test_range_narrows_log_and_export_alike(steps):
    assert [launch["name"] for launch in steps.log("--range", "step")] == ["a|b", "update"]
    result = steps("export", "trace", "--to", "sqlite", "-o", "t.db", "--range", "step/f*")
    with closing(sqlite3.connect(steps.folder / "t.db")) as database:
        assert database.execute("SELECT name FROM log").fetchall() == [("a|b",)]
    assert "no range matches" not in result.stderr


@pytest.mark.parametrize("command", [["log"], ["export", "--to", "perfetto", "-o", "out"]])
def test_range_that_matches_nothing_gets_a_remark(steps, command):
    remark = "no range matches forwrd; did you mean forward?"
    assert remark in steps(*command, "trace", "--range", "forwrd").stderr
    assert remark in steps(*command, "trace", "--range", "step", "--range", "forwrd").stderr
    empty = steps(*command, "trace", "--range", "forward", "--name", "update")
    assert "no range matches" not in empty.stderr


def test_a_taps_new_attributes_reach_every_format(kerntap):
    stated = attribute("spill", 2048, "bytes") + attribute("mode", "=mm") + attribute("rung", -3)
    record(kerntap, [kernel("a", 1000) + stated, kernel("b", 1000)])
    keys, values = ("mode", "rung", "spill"), [("=mm", -3, 2048), (None, None, None)]
    assert " mode==mm rung=-3 spill=2.05 kB" in kerntap("log", "trace").stdout
    assert column(kerntap.log(), *keys) == values
    assert column(kerntap.csv("log", "trace"), *keys) == [("'=mm", "-3", "2048"), ("", "", "")]
    kerntap("export", "trace", "--to", "sqlite", "-o", "t.db")
    with closing(sqlite3.connect(kerntap.folder / "t.db")) as database:
        assert (
            database.execute("SELECT mode, rung, spill FROM log ORDER BY id").fetchall() == values
        )
