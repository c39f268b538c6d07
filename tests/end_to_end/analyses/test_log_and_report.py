"""`log` and `report`: filters, formats, and traces that are growing, cut or not traces at all."""

import json
import math
import signal
import statistics

import pytest
from launches import column

HOSTILE = [
    b'say "hi", twice',
    b"two\nlines",
    b"\x1b[31mred\x07",
    b"bad\xff\xfe",
    b"=1+1",
    "行列\u202e".encode(),
]


@pytest.fixture
def lives(kerntap):
    return kerntap.program("opencl_lives")


@pytest.fixture
def names(kerntap):
    return kerntap.program("record_names")


def test_log_filters(kerntap, lives):
    launches = kerntap.launches(lives, "named", *"abcab")
    pid = launches[0]["pid"]
    for flags, expected in [
        (["--name", "a"], "aa"),
        (["--name", "a", "--name", "c*"], "aca"),
        (["--backend", "cuda"], ""),
        (["--backend", "opencl", "--pid", pid], "abcab"),
        (["--pid", pid + 1], ""),
        (["--last", 2], "ab"),
        (["--last", 0], ""),
        (["--name", "b", "--last", 9], "bb"),
        (["--from", f"{launches[1]['start_ns']}ns", "--to", f"{launches[3]['start_ns']}ns"], "bc"),
        (["--from", "1000"], ""),
    ]:
        assert "".join(column(kerntap.log(*flags), "name")) == expected, flags


@pytest.mark.parametrize("flags", [["--from", "soon"], ["--last", "-1"], ["--format", "xml"]])
def test_bad_usage_is_one_line_and_status_2(kerntap, flags):
    done = kerntap("log", *flags, status=2)
    assert flags[0] in done.stderr and done.stderr.count("\n") == 1


def test_formats_agree(kerntap, lives):
    launches = kerntap.launches(lives, "count", 3)
    assert kerntap.json("log") == launches
    table = kerntap.csv("log")
    assert [int(row["duration_ns"]) for row in table] == column(launches, "duration_ns")
    assert [json.loads(row["args"]) for row in table] == column(launches, "args")
    assert len(kerntap("log").stdout.splitlines()) == 1 + 3
    promised = "id pid tid backend kind name status start_ns duration_ns args deps range work"
    promised += " parent m n k flops bytes global local"
    assert set(promised.split()) <= set(launches[0])


def test_report_agrees_with_the_log(kerntap, lives):
    launches = kerntap.launches(lives, "threads", 3, 333)
    durations = sorted(column(launches, "duration_ns"))
    report = kerntap.report()
    assert column(
        report["kernels"],
        "name",
        "calls",
        "total_ns",
        "share",
        "median_ns",
        "p95_ns",
        "max_ns",
        "flops",
    ) == [
        (
            "a",
            999,
            sum(durations),
            1,
            statistics.median(durations),
            durations[math.ceil(0.95 * 999) - 1],
            durations[-1],
            None,
        )
    ]
    spans = sorted(column(launches, "start_ns", "end_ns"))
    busy, reached = 0, spans[0][0]
    for start, end in spans:
        busy += max(0, end - max(start, reached))
        reached = max(reached, end)
    assert column(report["devices"], "busy_ns", "idle_ns") == [(busy, reached - spans[0][0] - busy)]
    assert report["lost"] == 0
    assert kerntap.csv("report")[0]["calls"] == "999"


@pytest.mark.parametrize("width", [40, 60, 80, 132])
def test_report_fits_the_terminal_with_distinct_names(kerntap, names, width):
    symbols = [
        f"_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_10{op}FunctorIfEESt5arrayIPcLm3EEEEviT0_T1_"
        for op in ("Add", "Mul", "Exp")
    ]
    kerntap.run(names, *symbols)
    lines = kerntap("report", "trace", env={"COLUMNS": width}).stdout.splitlines()
    assert max(map(len, lines)) <= width
    for op in ("Add", "Mul", "Exp"):
        assert sum(op in line for line in lines) == 1
    assert "at::native::AddFunctor<float>" in kerntap("report", "--names", "full").stdout
    assert symbols[0] in kerntap("report", "--names", "mangled").stdout
    assert len(kerntap.log("--name", "MulFunctor")) == 1


@pytest.mark.parametrize("command", ["log", "report"])
def test_hostile_names_stay_text(kerntap, names, command):
    summary = kerntap.run(names, *HOSTILE, flags=["--live"]).stderr
    table = kerntap(command).stdout
    spelled = [
        'say "hi", twice',
        "two\\nlines",
        "\\x1b[31mred\\x07",
        "bad\\xff\\xfe",
        "行列\\xe2\\x80\\xae",
    ]
    for text in (summary, table):
        assert all(name in text for name in spelled)
        assert text.replace("\n", "").isprintable()

    cells = {row["name"] for row in kerntap.csv(command)}
    assert cells == {*spelled, "two\nlines", "'=1+1"} - {"two\\nlines"}

    output = kerntap(command, "--format", "json").stdout
    records = json.loads(output) if command == "log" else json.loads(output)["kernels"]
    assert output.isascii()
    assert set(column(records, "name")) == {name.decode(errors="replace") for name in HOSTILE}


def test_follow_gives_each_launch_once_and_ends_with_the_program(kerntap, lives):
    with kerntap.launch(lives, "gated") as run:
        run.stdout.readline()
        assert column(kerntap.log(), "name", "status") == [("a", "done"), ("b", "unknown")]
        assert kerntap.report()["processes"][0]["running"]
        assert "still being written" in kerntap.run("true", status=125).stderr
        with kerntap.start(kerntap.command, "log", "--follow", "--format", "jsonl") as log:
            first = log.stdout.readline()
            run.communicate("\n", timeout=60)
            lines = [first, *log.stdout]
    followed = [json.loads(line) for line in lines]
    assert log.returncode == 0
    assert sorted(column(followed, "name", "status")) == [(name, "done") for name in "abc"]


def test_follow_outlasts_the_programs_of_a_job_script(kerntap, names):
    exports = kerntap.json("env")
    with kerntap.start(kerntap.command, "log", "--follow", "--format", "jsonl") as log:
        assert "Ctrl+C" in log.stderr.readline()
        for name in "ab":
            kerntap.execute(names, name, env=exports)
            assert json.loads(log.stdout.readline())["name"] == name
        log.send_signal(signal.SIGINT)
        assert log.wait(timeout=30) == 0


@pytest.mark.parametrize("command", ["log", "report"])
def test_path_that_is_no_trace(kerntap, command):
    (kerntap.folder / "file").write_text("text")
    (kerntap.folder / "empty").mkdir()
    for path, cause in [
        ("missing", "No such file"),
        ("file", "not a trace"),
        ("empty", "not a trace"),
    ]:
        done = kerntap(command, path, status=2)
        assert done.stderr.startswith(f"kerntap: {path}: ") and cause in done.stderr
        assert done.stderr.count("\n") == 1 and done.stdout == ""


def test_newer_format_is_refused(kerntap, names):
    kerntap.run(names, "a")
    manifest = kerntap.trace / "kerntap-trace.json"
    manifest.write_text(json.dumps({"format": 3}))
    done = kerntap("report", kerntap.trace, status=2)
    assert (
        "format 3" in done.stderr
        and "newer kerntap" in done.stderr
        and done.stderr.count("\n") == 1
    )


@pytest.mark.parametrize("key", ["format", "start_unix_ns", "tasks"])
def test_manifest_with_an_impossible_number_counts_as_damaged(kerntap, names, key):
    kerntap.run(names, "a")
    manifest = kerntap.trace / "kerntap-trace.json"
    fields = json.loads(manifest.read_text())
    manifest.write_text("{")
    damaged = kerntap("report", kerntap.trace, "--format", "json").stdout
    manifest.write_text(json.dumps({**fields, key: 1.8e21}))
    assert kerntap("report", kerntap.trace, "--format", "json").stdout == damaged


def test_trace_with_cut_files_opens_and_says_what_is_missing(kerntap, names):
    kerntap.run("sh", "-c", f"{names} a; {names} b; {names} c")
    _, second, third = sorted(
        kerntap.trace.glob("*.ktr"), key=lambda file: int(file.name.split(".")[-3])
    )
    for file, size in [(second, 13_000), (third, 100), (kerntap.trace / "kerntap-trace.json", 20)]:
        file.write_bytes(file.read_bytes()[:size])
    assert len(kerntap.log()) == 2
    loss = kerntap.report()["loss"]
    assert loss["cut_bytes"] > 0 and loss["unreadable_files"] == 1
    for shown in (kerntap("report", "trace").stdout, kerntap("log", "trace").stderr):
        assert "cut short" in shown and "1 process's file" in shown
