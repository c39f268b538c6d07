"""Lines and operators in the report, `show`, `diff`, the findings and the filters."""

import json
import os
import shutil
import time

import pytest
from scripted import called_from, kernel, record, upload, work

MS = 10**6
TORCH = "/env/site-packages/torch/nn/functional.py:9:linear"
LIBRARY = "/env/site-packages/transformers/llama.py"


def at(line, op, *launches, function="forward", file="/app/model.py"):
    return called_from(op, [TORCH, f"{file}:{line}:{function}", "/app/main.py:3:main"], launches)


@pytest.fixture
def model(kerntap):
    product = work("gemm", [kernel("mm", 6 * MS), kernel("reduce", MS)], m=8, flops=7 * 10**9)
    lines = [
        at(10, "aten::linear", product),
        at(11, "aten::add", kernel("each", MS // 2), kernel("each", MS // 2)),
        at(12, "aten::mul", kernel("each", MS // 2)),
        at(12, "aten::add", kernel("each", MS // 4)),
        at(5, "aten::to", upload(10**8, 4 * MS), function="load"),
        kernel("unseen", 5 * MS // 4),
    ]
    record(kerntap, lines, lines)
    return kerntap


def picked(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_each_line_has_its_launches_time_rate_and_main_operator(model):
    report = model.json("report", "trace", "--by", "line")
    assert picked(report["lines"], "line", "function", "calls", "total_ns", "op", "other_ops") == [
        (10, "forward", 4, 14 * MS, "aten::linear", 0),
        (11, "forward", 4, 2 * MS, "aten::add", 0),
        (12, "forward", 4, 1.5 * MS, "aten::mul", 1),
        (5, "load", 0, 0, "aten::to", 0),
        (None, None, 2, 2.5 * MS, None, None),
    ]
    first, *_, copying, _ = report["lines"]
    assert picked([first], "file", "share", "flops_per_second", "kernel") == [
        ("/app/model.py", 0.7, 1e12, "mm")
    ]
    assert (copying["transfers"], copying["transfers_ns"]) == (2, 8 * MS)
    assert report["line_coverage"] == report["op_coverage"] == 0.875
    text = " ".join(model("report", "trace", "--by", "line").stdout.split())
    assert "87.5% of the kernel time has a line, and 2 launches have none." in text
    assert "All of the time in transfers comes from /app/model.py:5 (aten::to)." in text
    assert "inner-line" not in text
    assert [row["line"] for row in model.csv("report", "trace", "--by", "line")][:2] == ["10", "11"]


def test_each_operator_has_its_launches_time_and_main_line(model):
    rows = model.view("op")
    assert picked(rows, "op", "calls", "total_ns") == [
        ("aten::linear", 4, 14 * MS),
        ("aten::add", 6, 2.5 * MS),
        ("aten::mul", 2, MS),
        ("aten::to", 0, 0),
        (None, 2, 2.5 * MS),
    ]
    site = {"file": "/app/model.py", "line": 11, "function": "forward"}
    assert picked(rows[1:2], "site", "site_share", "other_sites") == [(site, 0.8, 1)]


def test_a_kernel_has_its_main_line_and_the_operator_on_that_line(kerntap):
    lines = [at(1, "a", kernel("k", 4 * MS))] + [at(n, "b", kernel("k", 3 * MS)) for n in (2, 3)]
    summary = record(kerntap, lines).stderr
    assert " a +1 " in summary and "model.py:1 +2 " in summary
    for by, rows in ("kernel", "kernels"), ("shape", "shapes"):
        (row,) = kerntap.json("report", "trace", "--by", by)[rows]
        assert (row["site"]["line"], row["site_share"], row["op"]) == (1, 0.4, "a")


@pytest.mark.parametrize("width", [80, 120])
def test_long_names_fit_the_terminal_and_keep_the_lines_number(kerntap, width):
    file = f"/app/{'deep/' * 20}{'long' * 20}.py"
    record(kerntap, [at(1234, "Op" * 50, kernel("k" * 200, MS), file=file, function="f" * 99)])
    for words in ["report"], ["report", "--by", "line"], ["report", "--by", "op"]:
        text = kerntap(*words, "trace", env={"COLUMNS": width}).stdout
        assert max(map(len, text.splitlines())) <= width
        assert ":1234" in text and "OpOp" in text and "SHARE" in text


def test_a_trace_without_lines_says_how_to_get_them(kerntap):
    assert "LINE" not in record(kerntap, [kernel("k", MS)]).stderr
    assert "--stacks" in kerntap("report", "trace", "--by", "line").stdout
    done = kerntap("report", "trace", "--by", "op", "--format", "csv")
    assert "No launch has an operator." in done.stderr
    assert picked(kerntap.view("line"), "file", "calls") == [(None, 1)]
    assert "Launched from" not in kerntap("show", "trace", "--kernel", "k").stdout


def test_a_thin_caller_leads_to_the_inner_lines(kerntap):
    def inside(line, op, ns):
        frames = [TORCH, f"{LIBRARY}:{line}:MLP.forward", "/app/main.py:7:main"]
        return called_from(op, frames, [kernel("k", ns)])

    backward = [at(8, op, kernel("k", MS)) for op in ("MmBackward0", "AddBackward0")]
    record(kerntap, [inside(40, "aten::mm", 4 * MS), inside(41, "aten::add", 2 * MS), *backward])
    assert picked(kerntap.view("line"), "line", "calls") == [(7, 2), (8, 2)]
    text = " ".join(kerntap("report", "trace", "--by", "line").stdout.split())
    assert "75.0% of the kernel time comes from inside transformers" in text
    assert "--by inner-line" in text and "The backward pass counts at /app/model.py:8" in text
    rows = kerntap.json("report", "trace", "--by", "inner-line")["inner_lines"]
    assert picked(rows, "line", "total_ns") == [(40, 4 * MS), (8, 2 * MS), (41, 2 * MS)]
    assert kerntap.json("report", "trace", "--line", "llama.py:41")["launches"] == 1


def test_the_users_compiled_functions_do_not_pass_for_a_package(kerntap):
    wrapper = "/v/lib/python3.12/site-packages/torch/_dynamo/eval_frame.py"

    def compiled(line):
        function = f"/app/net.py:{line}:forward"
        frames = [f"{wrapper}:1263:_fn", function, f"{wrapper}:1024:enter", "/app/main.py:7:main"]
        return called_from("aten::mm", frames, [kernel("k", MS)])

    record(kerntap, [compiled(3), compiled(9)])
    rows = kerntap.json("report", "trace", "--by", "inner-line")["inner_lines"]
    assert picked(kerntap.view("line"), "line", "calls") == [(7, 2)] and len(rows) == 2
    text = " ".join(kerntap("report", "trace", "--by", "line").stdout.split())
    assert "comes from inside" not in text


def test_source_text_is_shown_only_while_the_file_is_the_one_that_ran(kerntap):
    file = kerntap.folder / "model.py"
    text = ["key = f(k, 'b h', token=t)", "m = load('x', token='hf_abcDEF123abcDEF123abcDEF')"]
    file.write_text("".join(f"    {line}\n" for line in text))
    record(kerntap, [at(n, "op", kernel("k", (9 - n) * MS), file=file) for n in (1, 2, 3)])
    masked = "m = load('x', token='***')"
    assert picked(kerntap.view("line"), "source") == [(text[0],), (masked,), (None,)]
    assert text[0] in kerntap("report", "trace", "--by", "line").stdout
    # A copy may come from another machine with the same name. This one arrives over a second late.
    manifest = shutil.copytree(kerntap.trace, kerntap.folder / "copy") / "kerntap-trace.json"
    began = json.loads(manifest.read_text())["start_unix_ns"]
    time.sleep(max(0, began + 1.1e9 - time.time_ns()) / 1e9)
    manifest.touch()
    assert text[0] not in kerntap("report", "copy", "--by", "line").stdout
    before = file.stat()
    file.write_text("edited\n" * 3)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert picked(kerntap.view("line"), "source") == 3 * [(None,)]


def test_users_text_stays_text(kerntap):
    record(kerntap, [at(1, "o\x1b[0m|p", kernel("k", MS), file="/a\x1b|`.py", function="<f>\x07")])
    for words in ["report"], ["report", "--by", "line"], ["show", "--kernel", "k"]:
        text = kerntap(*words, "trace").stdout
        assert r"o\x1b[0m|p" in text and not {"\x1b", "\x07"} & set(text)
        markdown = kerntap(*words, "trace", "--format", "markdown").stdout
        assert "0m|p" not in markdown and "|`.py" not in markdown


def test_lines_stay_exact_when_there_are_too_many_origins_to_keep(kerntap):
    lines = [at(n % 2 + 1, f"op{n}", kernel("k", 1000)) for n in range(70_000)]
    record(kerntap, lines)
    done = kerntap("report", "trace", "--by", "line")
    assert done.stdout.count("35,000  35.0 ms  50.0%") == 2
    assert "too many places" in done.stdout
    assert "too many places" in kerntap("show", "trace", "--kernel", "k").stdout


@pytest.mark.parametrize(
    ("flags", "launches"),
    [
        (("--op", "aten::add"), 6),
        (("--op", "add", "--op", "*::mul"), 8),
        (("--line", "model.py:12"), 4),
        (("--line", "app/m*.py:11-12", "--op", "add"), 6),
        (("--line", "/app/model.py"), 14),
        (("--line", "del.py:12"), 0),
        (("--line", "model.py:1"), 0),
    ],
)
def test_filters_select_by_operator_and_line(model, flags, launches):
    assert model.json("report", "trace", *flags)["launches"] == launches
    assert len(model.log(*flags)) == launches


def test_a_filter_that_matches_nothing_gets_a_remark(model):
    assert "did you mean linear?" in model("report", "trace", "--op", "aten::linaer").stderr
    assert "no launch's line matches x.py:1" in model("log", "trace", "--line", "x.py:1").stderr


def test_show_gives_the_shares_of_a_kernels_lines_and_operators(model):
    shown = model.json("show", "trace", "--kernel", "each")
    assert picked(shown["lines"], "line", "calls", "share") == [(11, 4, 4 / 7), (12, 4, 3 / 7)]
    assert picked(shown["ops"], "op", "share") == [("aten::add", 5 / 7), ("aten::mul", 2 / 7)]
    assert picked(model.json("show", "trace", "--kernel", "gemm")["lines"], "line") == [(10,)]
    assert "model.py:12" in model("show", "trace", "--kernel", "each").stdout


def test_diff_names_the_line_that_changed_although_all_lines_moved(kerntap):
    def run(first, slow_ns, last):
        times = [4 * MS, slow_ns, MS]
        adds = [at(first + n, "aten::add", *9 * [kernel("k", ns)]) for n, ns in enumerate(times)]
        return [*adds, at(first + 5, f"aten::{last}", kernel(last, MS))]

    record(kerntap, *3 * [run(10, MS, "old")], trace="before")
    record(kerntap, *3 * [run(11, 3 * MS, "new")], trace="after")
    result = kerntap.json("diff", "before", "after")
    rows = {row["name"]: (row["site"]["line"], row["site_trace"]) for row in result["kernels"]}
    assert rows == {"k": (12, "after"), "old": (15, "before"), "new": (16, "after")}
    assert picked(result["ops"], "op", "verdict", "after_ns") == [
        ("aten::add", "slower", 72 * MS),
        ("aten::new", "added", MS),
        ("aten::old", "removed", 0),
    ]
    for flags in (), ("--by", "op"):
        for width in 80, 200:
            text = kerntap("diff", "before", "after", *flags, env={"COLUMNS": width}).stdout
            assert "model.py:12 +2" in text and "model.py:15 (before)" in text
    assert kerntap.csv("diff", "before", "after", "--by", "op")[0]["op"] == "aten::add"
    said = kerntap("diff", "before", "after", "--fail-over", "5", status=1).stderr
    assert "from /app/model.py:12 (aten::add)" in said


@pytest.mark.parametrize("moved", [0, 7])
def test_diff_names_a_light_line_that_was_removed_or_added(kerntap, moved):
    def run(*lines):
        return [at(line, "aten::add", *9 * [kernel("k", ns)]) for line, ns in lines]

    record(kerntap, *3 * [run((10, 3 * MS), (11, 2 * MS), (14, 4 * MS))], trace="long")
    record(kerntap, *3 * [run((10 + moved, 3 * MS), (14 + moved, 4 * MS))], trace="short")
    for sides, side in ((("long", "short"), "before"), (("short", "long"), "after")):
        (row,) = kerntap.json("diff", *sides)["kernels"]
        assert (row["site"]["line"], row["site_trace"]) == (11, side)


def test_diff_compares_no_operators_with_a_trace_that_has_none(kerntap):
    record(kerntap, [kernel("k", MS)], trace="before")
    record(kerntap, [at(1, "op", kernel("k", MS))], trace="after")
    assert (
        "only if both traces have them" in kerntap("diff", "before", "after", "--by", "op").stdout
    )
    assert kerntap.json("diff", "before", "after")["kernels"][0]["site"]["line"] == 1


#: Line 1 has most of the kernel's time, but line 2 has the fault.
FAULTS = {
    "small_grid": ([kernel("k", 9 * MS)], 5 * [kernel("k", MS, grid=8)]),
    "slow_launches": ([kernel("k", 90 * MS), *40 * [kernel("k", MS)]], [kernel("k", 60 * MS)]),
    "small_transfers": ([upload(10**8, 9 * MS)], 2000 * [upload(16, 2000)]),
    "idle_device": (5000 * [kernel("k", 3000)], 1000 * [kernel("k", 3000, gap=40_000)]),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_finding_names_the_line_of_its_own_launches(kerntap, kind):
    healthy, faulty = FAULTS[kind]
    lines = [at(1, "good", *healthy), at(2, "bad", *faulty)]
    record(kerntap, lines, lines)
    (finding,) = kerntap.report()["findings"]
    assert (finding["kind"], finding["site"]["line"], finding["op"]) == (kind, 2, "bad")
    assert finding["site_share"] == 1
    assert finding["evidence"].endswith("from /app/model.py:2 (bad).")


def test_a_column_that_does_not_fit_leaves_no_note(kerntap):
    product = work("gemm", [kernel("mm", MS)], flops=10**9)
    record(kerntap, [at(1, "aten::linear", product, kernel("bias", MS), file=f"/{'m' * 40}.py")])
    for width, has_rate in (200, True), (60, False):
        text = kerntap("report", "trace", "--by", "line", env={"COLUMNS": width}).stdout
        assert ("FLOP/S" in text) == ("“for N%”" in text) == has_rate


def test_a_kernels_line_has_its_folder_only_if_two_files_share_a_name(kerntap):
    files = ["/a/net.py", "/b/net.py", "/c/loss.py"]
    text = record(
        kerntap, [at(1, "op", kernel(f"k{file}", MS), file=file) for file in files]
    ).stderr
    assert all(f" {place}:1 " in text for place in ("/a/net.py", "/b/net.py", "loss.py"))


def test_addresses_do_not_pass_for_lines(kerntap):
    kerntap.execute("strip", "-o", "stripped", kerntap.program("marks_c"))
    kerntap.run("./stripped", flags=["--stacks"])
    text = kerntap("report", "trace", "--by", "line", env={"COLUMNS": 200}).stdout
    assert "0.0% of the kernel time has a line, and 100.0% has only an address" in text
    assert kerntap.json("report", "trace")["line_coverage"] == 0
