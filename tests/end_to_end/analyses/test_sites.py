"""The line and the operator of a launch in `log`, `blame` and the exports, and saved symbols."""

import contextlib
import json
import shutil
import signal
import sqlite3
import sys

import pytest
import scripted
from launches import column

PACKAGES = "/v/lib/python3.12/site-packages"
CALL = f"{PACKAGES}/torch/nn/modules/module.py:17:_call_impl"
LINEAR = f"{PACKAGES}/torch/nn/modules/linear.py:125:Linear.forward {CALL}"
MLP = f"{PACKAGES}/timm/layers/mlp.py:44:Mlp.forward {CALL}"


@pytest.fixture
def model(kerntap):
    main = f"{kerntap.folder}/train.py:30:main"
    step = [
        f"from aten::linear {LINEAR} {MLP} {main}",
        scripted.kernel("gemm", 5000),
        f"from aten::relu {kerntap.folder}/net.py:7:act {main}",
        scripted.kernel("relu", 1000),
        "from -",
        scripted.upload(4096, 500),
    ]
    scripted.record(kerntap, 2 * step)


def folded(kerntap, *flags):
    done = kerntap("export", "trace", "--to", "folded", "-o", "out", *flags)
    return (kerntap.folder / "out").read_text().splitlines(), done.stderr


def test_log_gives_the_users_line_and_the_operator(kerntap, model):
    launches = kerntap.log()
    assert column(launches, "op", "place") == 2 * [
        ("aten::linear", "train.py:30"),
        ("aten::relu", "net.py:7"),
        (None, None),
    ]
    for gemm in launches[::3]:
        assert column(gemm["stack"], "line") == [125, 17, 44, 17, 30]
        assert (gemm["site"], gemm["inner_site"]) == (gemm["stack"][4], gemm["stack"][2])
        assert gemm["site"]["file"] == f"{kerntap.folder}/train.py"
    rows = kerntap.csv("log", "--frames", "all")
    assert [json.loads(row["stack"] or "null") for row in rows] == column(launches, "stack")
    lines = kerntap("log").stdout.splitlines()
    assert lines[1].endswith(
        " by aten::linear at main (train.py:30) via Mlp.forward (timm/layers/mlp.py:44)"
    )
    assert lines[2].endswith(" by aten::relu at act (net.py:7)")


def test_log_can_leave_out_frames(kerntap, model):
    gemm = kerntap.log("--frames", "own")[0]
    assert gemm["stack"] == [gemm["site"]] == json.loads(kerntap.csv("log")[0]["stack"])
    gemm = kerntap.log("--frames", "none")[0]
    assert gemm["stack"] is None and gemm["site"]["line"] == 30


def test_sqlite_stores_each_stack_once(kerntap, model):
    kerntap("export", "trace", "--to", "sqlite", "-o", "out.db")
    with contextlib.closing(sqlite3.connect(kerntap.folder / "out.db")) as database:
        assert database.execute("SELECT count(*) FROM stacks").fetchone() == (2,)
        rows = database.execute("SELECT op, place, site, stack FROM log ORDER BY id").fetchall()
    assert [
        (op, place, json.loads(site or "null"), json.loads(stack or "null"))
        for op, place, site, stack in rows
    ] == column(kerntap.log(), "op", "place", "site", "stack")


def test_folded_stacks_run_from_the_root_to_the_kernel(kerntap, model):
    lines, remarks = folded(kerntap)
    call = "_call_impl (torch/nn/modules/module.py:17)"
    assert lines == [
        f"main (train.py:30);{call};Mlp.forward (timm/layers/mlp.py:44);{call};"
        "Linear.forward (torch/nn/modules/linear.py:125);aten::linear;gemm 10000",
        "main (train.py:30);act (net.py:7);aten::relu;relu 2000",
        "[no stack];cuMemcpyHtoD 1000",
    ]
    assert "7.7% of the time is in launches with no stack" in remarks
    assert folded(kerntap, "--name", "relu") == (lines[1:2], "")


def test_names_cannot_break_a_folded_line(kerntap):
    scripted.record(kerntap, ["from a;b x;\x1b.py:1:#f", scripted.kernel("k", 10)])
    assert folded(kerntap)[0] == [r"\x23f (x\x3b\x1b.py:1);a\x3bb;k 10"]


def test_blame_shows_the_users_line_among_folded_frames(kerntap):
    package = kerntap.folder / "site-packages"
    package.mkdir()
    library = next(kerntap.build.glob("lib*/libkerntap_trace.so"))
    (package / "torch.py").write_text(
        "import ctypes, os\n"
        "def call(function): function()\n"
        "def crash():\n"
        f"    ctypes.CDLL('{library}').kerntap_cpu_launch_begin(b'gather', None)\n"
        "    os.abort()\n"
    )
    (package / "timm.py").write_text("import torch\ndef forward(): torch.call(torch.crash)\n")
    (kerntap.folder / "train.py").write_text("import timm, torch\ntorch.call(timm.forward)\n")
    kerntap.run(
        sys.executable, "train.py", env={"PYTHONPATH": package}, status=128 + signal.SIGABRT
    )
    shown = kerntap("blame").stdout
    assert "--stacks" not in shown
    assert shown.partition("\n  gather\n")[2].splitlines()[:5] == [
        "    …    2 frames in torch",
        "    in   forward (timm.py:2)",
        "    …    1 frame in torch",
        "    at   <module> (train.py:2)",
        "           torch.call(timm.forward)",
    ]


CRASH = """\
#include <kerntap/trace.h>
#include <stdlib.h>
static inline __attribute__((always_inline)) void solve(void) {
  kerntap_cpu_launch_begin("solve", NULL);
}
int main(int argc, char** argv) {
  solve();
  if (argc > 1) *(volatile int*)argv[argc] = 0;
  kerntap_cpu_launch_end(NULL);
}
"""


@pytest.fixture
def native(kerntap):
    """A program whose launch is on line 4, inlined into line 7. Any argument makes it crash."""
    if shutil.which("cc") is None:
        pytest.skip("needs a C compiler")
    (kerntap.folder / "main.c").write_text(CRASH)
    library = next(kerntap.build.glob("lib*/libkerntap_trace.so"))
    flags = ("-g", "-O1", f"-I{kerntap.source}/include", f"-Wl,-rpath,{library.parent}")
    kerntap.execute("cc", *flags, "main.c", library, "-o", "main")
    return kerntap.folder / "main"


def test_native_lines_outlive_the_program_and_its_crash(kerntap, native):
    kerntap.run(native, "crash", flags=["--stacks"], status=128 + signal.SIGSEGV)
    native.unlink()
    done = kerntap("blame")
    assert "    at   solve (main.c:4)\n    from main (main.c:7)\n" in done.stdout
    assert done.stderr == "" and "--stacks" not in done.stdout


def test_without_saved_symbols_the_programs_files_are_read(kerntap, native):
    kerntap.run(native, flags=["--stacks", "--repeat", 2])
    (saved,) = kerntap.trace.glob("*.ktsym")
    launches = kerntap.log()
    assert column(launches, "place") == 2 * ["main.c:4"]
    for damaged in (saved.read_bytes()[:40], b""):
        saved.write_bytes(damaged)
        assert kerntap.log() == launches
    native.unlink()
    done = kerntap("log")
    assert " at main+0x" in done.stdout and "main cannot be read" in done.stderr

    kerntap.run("true", flags=["--stacks"])
    assert not any(kerntap.trace.glob("*.ktsym"))


def test_ranks_with_the_same_frames_share_their_symbols(kerntap, native):
    for rank in range(2):
        job = {"PMI_RANK": rank, "PMI_SIZE": 2}
        kerntap("run", "-o", "trace", "--stacks", "--", native, env=job)
    native.unlink()
    assert column(kerntap.log(), "rank", "place") == [(0, "main.c:4"), (1, "main.c:4")]
    assert len(list(kerntap.trace.glob("*.ktsym"))) == 1


def test_compiled_code_leads_back_to_the_call_of_the_compiled_function(kerntap):
    wrapper = f"{PACKAGES}/torch/_dynamo/eval_frame.py"
    runs_graph = f"<eval_with_key>.1:5:forward {wrapper}:1263:_fn"
    called = f"{wrapper}:1024:compile_wrapper {CALL} /p/train.py:30:main"
    stacks = [
        f"{runs_graph} /p/net.py:7:forward {called}",
        f"{runs_graph} /p/net.py:9:resume_in_forward /p/net.py:9:forward {called}",
        f"/p/net.py:9:forward {called}",  # It runs this line itself, between two graphs.
        f"{LINEAR} {wrapper}:1263:_fn /p/train.py:31:main",  # It has only turned compiling off.
    ]
    script = [line for stack in stacks for line in (f"from - {stack}", scripted.kernel("k", 10))]
    scripted.record(kerntap, script)
    found = [(launch["site"]["line"], launch["inner_site"]["line"]) for launch in kerntap.log()]
    assert found == [(30, 7), (30, 9), (9, 9), (31, 31)]
