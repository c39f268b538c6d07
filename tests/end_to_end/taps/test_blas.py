"""The BLAS tap under real libraries and real programs."""

import collections
import os
import re
import sys

import pytest
from blas_libraries import (
    ONE_THREAD,
    REFERENCE,
    SYSTEM,
    WHEELS,
    installed,
    run_unchanged,
    wheels_environment,
)
from launches import all_timed, column, values

LIBRARIES = {
    "reference": (SYSTEM, "blas/libblas.so.3", ":32"),
    "openblas": (SYSTEM, "openblas-pthread/libopenblas.so.0", ":32"),
    "openblas64": (SYSTEM, "openblas64-pthread/libopenblas64.so.0", ":64"),
    "blis": (SYSTEM, "blis-serial/libblas.so.3", ":32"),
    "mkl": (WHEELS, "lib/libmkl_rt.so.*", ":32"),
    "mkl_64": (WHEELS, "lib/libmkl_rt.so.*", "64:64"),
}


def caller(kerntap, *names):
    words = [f"{installed(*LIBRARIES[name][:2])}:{LIBRARIES[name][2]}" for name in names]
    return [sys.executable, kerntap.source / "tests/programs/blas/blas_caller.py", *words]


@pytest.mark.parametrize("name", LIBRARIES)
def test_library_gives_the_same_bits_and_each_call_counts_once(kerntap, name):
    gemm, *others = run_unchanged(kerntap, *caller(kerntap, name))
    keys = ("name", "m", "n", "k", "transposes", "flops", "bytes", "status")
    assert column([gemm], *keys) == [("dgemm", 5, 6, 7, "TN", 420, 8 * 107, "done")]
    assert gemm["library"] == str(installed(*LIBRARIES[name][:2]).resolve())
    assert values(gemm)[:6] == ["T", "N", 5, 6, 7, 0.3]
    if name != "mkl_64":
        assert column(others, *keys) == [("zgemv", 3, 4, None, "C", 96, 16 * 19, "done")]
        assert values(others[0])[:5] == ["R", "C", 3, 4, [0.5, -2]]


@pytest.mark.parametrize("mode", [os.RTLD_LOCAL, os.RTLD_GLOBAL, os.RTLD_DEEPBIND])
def test_32_and_64_bit_libraries_in_one_process_each_get_their_own_calls(kerntap, mode):
    program = caller(kerntap, "openblas64", "openblas", "openblas64")
    launches = run_unchanged(kerntap, *program, env={"OPEN_MODE": mode})
    products = [launch for launch in launches if launch["name"] == "dgemm"]
    assert ["blas64" in launch["library"] for launch in products] == [True, False, True]
    assert [launch["args"][2]["size"] for launch in products] == [8, 4, 8]


def test_libraries_that_are_closed_give_their_stubs_back(kerntap):
    program = caller(kerntap, *(40 * ["reference", "blis"]))
    launches = run_unchanged(kerntap, *program, env={"CLOSE_EACH": 1})
    assert ["blis" in launch["library"] for launch in launches] == 40 * [False, False, True, True]
    assert kerntap.report()["gaps"] == []


@pytest.mark.parametrize("source", ["debian", "debian-reference", "wheels"])
def test_numpy_and_scipy(kerntap, source):
    environment = REFERENCE if source == "debian-reference" else {}
    if source == "wheels":
        environment = wheels_environment()
    else:
        installed("/usr/lib/python3/dist-packages", "scipy")
    program = [sys.executable, kerntap.source / "tests/programs/blas/numpy_solve.py"]
    launches = run_unchanged(kerntap, *program, env=environment)
    keys = ("name", "m", "n", "k", "flops")
    assert column(launches, *keys)[0] == ("dgemm", 200, 100, 300, 12_000_000)
    assert ("libscipy_openblas64_" in launches[0]["library"]) == (source == "wheels")
    assert column(launches[1:], "name") == [
        *("dgesv", "dpotrf", "dgeqrf", "dorgqr", "dsyevd", "zgeev", "dgesdd", "dgelsd"),
        *("zgetrf", "zgetrs", "dsytrf", "dptsv"),
    ]
    assert column(launches[1:3], *keys) == [
        ("dgesv", 40, 40, 3, 41_900 + 9_480),
        ("dpotrf", 40, 40, None, 22_140),
    ]
    assert column(launches[5:9], "flops") == 4 * [None] and all_timed(launches)

    last = run_unchanged(kerntap, *program, env=environment, flags=["--blas-level1"])[-3:]
    assert column(last, "name", "n", "flops") == [
        ("zdotc", 40, 320),
        ("cdotu", 40, 320),
        ("dnrm2", 300, 600),
    ]


LAPACK_STEPS = """
import numpy, scipy.linalg as la
a = numpy.random.default_rng(0).random((30, 30)) * {}
h = a + a.conj().T
for result in (
    la.hessenberg(a, calc_q=True), la.qz(a, h), la.rq(a), la.eig_banded(h[:3]),
    la.eigh_tridiagonal(h[0].real, h[1, 1:].real, lapack_driver="stemr"),
    la.get_lapack_funcs("gecon", [a])(a, 1.0), la.get_lapack_funcs("trsyl", [a])(a, a, h),
):
    print(numpy.sum(result[0]))
"""


@pytest.mark.parametrize(
    ("unit", "names"),
    [
        ("1", "dgebal dgehrd dorghr dgges dgerqf dorgrq dsbevd dstemr dgecon dtrsyl"),
        ("1j", "zgebal zgehrd zunghr zgges zgerqf zungrq zhbevd dstemr zgecon ztrsyl"),
    ],
)
def test_steps_of_lapack_are_launches_and_not_their_inner_calls(kerntap, unit, names):
    installed("/usr/lib/python3/dist-packages", "scipy")
    launches = run_unchanged(kerntap, sys.executable, "-c", LAPACK_STEPS.format(unit))
    assert column(launches, "name", "n", "status") == [(n, 30, "done") for n in names.split()]
    assert values(launches[1])[:3] == [30, 1, 30] and values(launches[-1])[:3] == ["N", "N", 1]
    # The working note's counts for n = 30, and for the 29 reflectors.
    flops = [89_495, 33_321] if unit == "1" else [360_650, 134_850]
    assert column(launches[1:3], "flops") == flops


OPERANDS = """
import ctypes as c, sys
lapack = c.CDLL("liblapack.so.3")
for name, *words in map(str.split, sys.argv[1:]):
    lapack[name + "_"](*(
        (c.c_double * 4096)() if word == "_" else word.encode() if word.isalpha()
        else c.byref(c.c_int(int(word))) for word in words
    ))
"""


def test_bytes_count_each_operand_and_a_query_of_columns_is_no_launch(kerntap):
    installed(SYSTEM, "lapack/liblapack.so.3")
    elements = {
        "dtrsyl N N 1 3 4 _ 3 _ 4 _ 3 _ _": 6 + 10 + 12,
        "dgglse 5 4 2 _ 5 _ 2 _ _ _ _ 999 _": 20 + 8 + 5 + 2,
        "dhgeqz E N N 4 1 4 _ 4 _ 4 _ _ _ _ 4 _ 4 _ 999 _": 10 + 10,
        "dormhr L N 3 5 1 3 _ 3 _ _ 3 _ 999 _": 9 + 15,
        "dormtr R U N 3 5 _ 5 _ _ 3 _ 999 _": 25 + 15,
        "dormbr Q L N 4 5 2 _ 4 _ _ 4 _ 999 _": 8 + 20,
        "dormbr P R N 4 5 2 _ 2 _ _ 4 _ 999 _": 10 + 20,
        "dbdsqr U 2 0 0 5 _ _ _ 1 _ 1 _ 2 _ _": 3 + 10,
        "dporfs U 3 2 _ 3 _ 3 _ 3 _ 3 _ _ _ _ _": 6 + 6 + 6 + 6,
    }
    query = "dstemr V A 4 _ _ _ _ 1 1 _ _ _ 4 -1 _ _ _ 999 _ 999 _"
    launches = kerntap.launches(sys.executable, "-c", OPERANDS, *elements, query, env=REFERENCE)
    assert column(launches, "name", "bytes", "status") == [
        (call.split()[0], 8 * count, "done") for call, count in elements.items()
    ]


def test_lapack_rows_have_the_parameters_of_its_header(kerntap):
    """A wrong count of words or letters would cut the arguments that the tap hands on."""
    header = installed("/usr/include", "lapack.h").read_text()
    header = re.sub(r"#ifdef LAPACK_FORTRAN_STRLEN_END.*?#endif", "", header, flags=re.DOTALL)
    declared = dict(re.findall(r"\n\w+ LAPACK_(\w+?)(?:_base)?\(([^;]*)\);", header))
    tap = kerntap.source / "src/taps/blas"
    letters = re.findall(r'\{"(\w+)", kLetter', (tap / "signature.cpp").read_text())
    table = (tap / "routines/lapack_routines.cpp").read_text()
    rows = re.findall(r'\{kLapack,\s*"(\S+)",\s*"(\w+)",\s*((?:"[^"]*"\s*)+)', table)
    assert len(rows) == table.count("{kLapack,") > 0
    for name, precisions, parameters in rows:
        for precision in precisions:
            left_out = "-" if precision in "cz" else "+"
            words = [word for word in re.findall(r'[^\s"]+', parameters) if word[0] != left_out]
            ours = [word.lstrip("+-") in letters or word.endswith(":c") for word in words]
            theirs = declared[name.replace("?", precision)].split(",")
            assert ours == ["char" in parameter for parameter in theirs], name


def test_complex_result_through_a_hidden_argument_and_names_in_upper_case(kerntap):
    script = """
import ctypes as c, sys
mkl, x, result = c.CDLL(sys.argv[1]), (c.c_double * 6)(1, 2, 3, 4, 5, 6), (c.c_double * 2)()
n, one = c.byref(c.c_int(3)), c.byref(c.c_int(1))
for name in ("zdotu_", "zdotu", "ZDOTU"):
    mkl[name](result, n, x, one, x, one)
    print(*result)
"""
    program = [sys.executable, "-c", script, installed(WHEELS, "lib/libmkl_rt.so.*")]
    launches = run_unchanged(kerntap, *program, flags=["--blas-level1"])
    assert column(launches, "name", "n") == 3 * [("zdotu", 3)]


def count_calls(kerntap):
    """By routine, those that were done and those that failed."""
    kernels = kerntap.report()["kernels"]
    assert set(column(kernels, "unknown")) == {0}
    done = {row["name"]: row["calls"] - row["failed"] for row in kernels}
    return done, {row["name"] for row in kernels if row["failed"]}


@pytest.mark.parametrize("interface", ["fortran", "c"])
@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("precision", "sdcz")
def test_reference_test_programs_pass_and_their_counts_agree(kerntap, precision, level, interface):
    name, given = f"xblat{level}{precision}", f"{precision}blat{level}.in"
    if interface == "c":
        name, given = f"x{precision}cblat{level}", f"{precision}in{level}"
    program = installed(SYSTEM, f"blas/{name}")
    printed = kerntap.run(program, stdin=program.with_name(given).read_text(), env=REFERENCE).stdout
    printed += "".join(file.read_text() for file in kerntap.folder.glob("*.out"))
    assert not re.search("FAIL|SUSPECT|FATAL", printed)
    expected = collections.Counter()
    for routine, calls in re.findall(r"(\w+) +PASSED THE .*TESTS \( *(\d+) CALLS", printed):
        expected[routine.lower().removeprefix("cblas_")] += int(calls)
    refused = re.findall(r"(\w+) +PASSED THE TESTS OF ERROR-EXITS", printed)
    assert len(expected) >= 6
    assert count_calls(kerntap) == (
        expected,
        {name.lower().removeprefix("cblas_") for name in refused},
    )


@pytest.mark.parametrize("name", ["xblat1s", "xblat1z", "xdcblat1", "xccblat1"])
def test_reference_test_programs_of_level_1(kerntap, name):
    program = installed(SYSTEM, f"blas/{name}")
    printed = kerntap.run(program, env=REFERENCE, flags=["--blas-level1"]).stdout
    tested = re.findall(r"subprogram number *\d+ +(?:CBLAS_)?(\w+)", printed)
    assert printed.count("PASS") == len(tested) >= 10
    assert set(count_calls(kerntap)[0]) == {routine.lower() for routine in tested}
    as_launches = sorted(column(kerntap.report()["kernels"], "name", "calls", "flops"))
    assert kerntap.launches(program, env=REFERENCE) == []
    counted = kerntap.report()["counted"]["routines"]
    assert sorted(column(counted, "name", "calls", "flops")) == as_launches


def test_mumps_is_reported_by_routine_and_shape(kerntap):
    solver, side = installed("/usr/lib/mumps", "dsimpletest"), 40
    entries = [(at, at, 5) for at in range(side * side)]
    for at in range(side * side):
        for other in (at - side, at - 1 if at % side else -1):
            entries += [(at, other, -1), (other, at, -1)] if other >= 0 else []
    lines = [side * side, len(entries), *(f"{i + 1} {j + 1} {x}" for i, j, x in entries)]
    system = "".join(f"{line}\n" for line in [*lines, *(side * side * [1])])
    alone = {"OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1"}
    done = kerntap.run(solver, stdin=system, env=ONE_THREAD | alone)
    assert done.stdout.split("Solution is")[1].split()[0].startswith("0.4")
    shapes = kerntap.csv("report", kerntap.trace, "--by", "shape")
    assert {"dgemm", "dtrsm"} <= set(column(shapes, "name")) and len(shapes) > 50
    for row in (row for row in shapes if row["name"] == "dgemm"):
        calls, m, n, k = (int(row[key]) for key in ("calls", "m", "n", "k"))
        assert float(row["flops"]) == 2 * calls * m * n * k


CUBLAS_SETTINGS = """
import ctypes, sys
blas = ctypes.CDLL(sys.argv[1])
for stored, mode, compute in (map(int, word.split()) for word in sys.argv[2:]):
    operands = (0, stored, 2, 0, stored, 2, 0, 0, stored, 2)
    # CuPy passes this algorithm, CUBLAS_GEMM_DEFAULT_TENSOR_OP, and it rounds nothing.
    blas.cublasGemmEx(ctypes.c_int64(mode + 1), 0, 0, 2, 2, 2, 0, *operands, compute, 99)
"""


@pytest.mark.parametrize("override", ["", "0", "1"])
def test_cublas_types_follow_the_settings_that_allow_rounding(kerntap, override):
    """The stand-in for cuBLAS checks the rules. tests/gpu/test_cublas.py checks the library."""
    tf32 = "f32" if override == "0" else "tf32*tf32->f32"
    # Each key is the operands' type, the handle's math mode and the compute type.
    expected = {
        "0 0 68": tf32 if override == "1" else "f32",
        "0 3 68": tf32,
        "0 19 68": tf32,
        "0 0 77": tf32,
        "4 0 77": "cf32" if override == "0" else "ctf32*ctf32->cf32",
        "0 3 69": "f32",
        "0 2 68": "f32",
        "0 0 74": "f16*f16->f32",
        "0 0 75": "bf16*bf16->f32",
        "1 3 70": "f64",
        "14 3 77": "bf16",
    }
    program = [sys.executable, "-c", CUBLAS_SETTINGS, kerntap.program("fake_cuda/libcublas.so")]
    launches = kerntap.launches(*program, *expected, env={"NVIDIA_TF32_OVERRIDE": override})
    assert dict(zip(expected, column(launches, "types"), strict=True)) == expected
    assert set(column(launches[:4] + launches[5:9], "bytes")) == {3 * 4 * 4}


def test_doctor_traces_a_call(kerntap):
    installed(SYSTEM, "libblas.so.3")
    blas = kerntap.json("doctor")[2]
    assert blas["status"] == "ready" and "libblas" in blas["detail"]
