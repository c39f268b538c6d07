"""Marks from C, Fortran and C++, and the reports that are made of them."""

import json
import shutil

import pytest
from launches import column


def test_c_program_with_mistakes_is_unharmed_and_told_of_them(kerntap):
    program = kerntap.program("marks_c")
    done = kerntap.run(program)
    assert done.stdout == kerntap.execute(program).stdout == "48 48 48\n"
    assert column(kerntap.log(), "name", "status", "range", "group", "m", "n", "flops") == [
        ("gemm", "done", "solve", "left", 2, 3, 48),
        ("pack", "done", "solve", "left", None, None, None),
        ("(null)", "done", None, None, None, 5, None),
        ("never ends", "unknown", None, None, None, None, None),
    ]
    assert kerntap.report()["mistakes"] == {
        "unmatched_ends": 2,
        "null_names": 1,
        "bad_numbers": 2,
        "too_deep": 0,
        "dumps": [],
    }
    assert "2 unmatched ends, 1 null name" in done.stderr


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--level", 0], []),
        (["--level", 1], ["gemm", "(null)", "never ends"]),
        (["--paused"], ["never ends"]),
        (["--only", "pack"], ["pack"]),
    ],
)
def test_flags_choose_what_is_recorded_and_leave_the_totals_alone(kerntap, flags, names):
    assert kerntap.run(kerntap.program("marks_c"), flags=flags).stdout == "48 48 48\n"
    assert column(kerntap.log(), "name") == names
    assert ("solve" in column(kerntap.view("range"), "range")) == (flags != ["--paused"])


def test_disabled_marks_need_no_library(kerntap):
    include, strict = f"-I{kerntap.source}/include", ["-Wall", "-Wextra", "-Werror", "-pedantic"]
    for compiler, standard, source in [
        ("cc", "c99", "tests/programs/marks.c"),
        ("c++", "c++20", "examples/cholesky.cpp"),
    ]:
        flags = [f"-std={standard}", "-O1", "-DKERNTAP_DISABLE", include, *strict]
        kerntap.execute(compiler, *flags, kerntap.source / source, "-o", compiler + ".out")
        assert "kerntap_" not in kerntap.execute("nm", "--undefined-only", compiler + ".out").stdout
    assert kerntap.run("./cc.out").stdout == "0 0 0\n" and kerntap.log() == []


def test_fortran_program(kerntap):
    if shutil.which("gfortran") is None:
        pytest.skip("needs gfortran")
    library = next(kerntap.build.glob("lib*/libkerntap_trace.so"))
    sources = [
        kerntap.source / name
        for name in ("include/kerntap/kerntap.f90", "tests/programs/marks.f90")
    ]
    kerntap.execute("gfortran", "-std=f2008", *sources, library, f"-Wl,-rpath,{library.parent}")
    assert kerntap.run("./a.out").stdout.split() == ["50", "48", "48"]
    assert column(kerntap.log(), "name", "range", "group", "m", "n", "k", "flops") == [
        ("gemm", "solve", "left", 2, 3, 0, 48)
    ]


def test_tiled_cholesky_adds_up_to_the_formula_in_every_view(kerntap):
    order = 250
    formula = order * (order + 1) * (2 * order + 1) // 6
    printed = kerntap.run(kerntap.build / "examples/cholesky", order, 64, flags=["--stacks"]).stdout
    totals = {name: float(flops) for name, flops in map(str.split, printed.splitlines())}
    assert totals["total"] == kerntap.report()["flops"] == formula
    for by in ("kernel", "shape", "group"):
        assert sum(column(kerntap.view(by), "flops")) == formula
    assert all(totals[row["name"]] == row["flops"] for row in kerntap.view("kernel"))
    assert ("gemm", 58, 64, 64, 3) in column(kerntap.view("shape"), "name", "m", "n", "k", "calls")
    assert set(column(kerntap.view("group"), "group")) == {"diagonal", "panel", "trailing"}

    ranges = kerntap.view("range")
    assert column(ranges, "name", "depth", "calls", "launches", "flops") == [
        ("factorize", 0, 1, 20, formula),
        ("update", 1, 4, 10, totals["gemm"] + totals["syrk"]),
        ("check", 0, 1, 0, None),
    ]
    assert ranges[0]["wall_ns"] >= ranges[0]["total_ns"] > ranges[1]["total_ns"]
    table = kerntap("report", kerntap.trace, "--by", "range").stdout
    assert "FLOP/S" in table and "    update" in table
    assert "cholesky" in json.dumps(kerntap.log()[0]["site"])


def test_opencl_launches_have_their_call_sites(kerntap):
    launches = kerntap.launches(kerntap.program("opencl_lives"), "count", 2, flags=["--stacks"])
    assert [launch["site"]["module"].rsplit("/")[-1] for launch in launches] == 2 * ["opencl_lives"]


@pytest.mark.parametrize("example", ["fuse", "saxpy"])
def test_call_site_is_outside_kerntaps_templates(kerntap, example):
    program = kerntap.build / "examples" / example
    launches = kerntap.launches(program, flags=["--stacks"], env={"KERNTAP_DEVICE": "cpu"})
    assert {launch["site"]["function"] for launch in launches} == {"main"}
