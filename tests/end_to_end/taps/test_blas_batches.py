"""What vendors add to BLAS: batches, products of short types, and products of packed matrices."""

import sys

import pytest
from blas_libraries import ONE_THREAD, SYSTEM, WHEELS, installed, run_unchanged
from launches import column, values

MKL = (WHEELS, "lib/libmkl_rt.so.*")
OPENBLAS = (WHEELS, "lib/python*/site-packages/numpy.libs/libscipy_openblas64_*")
BLIS = (SYSTEM, "blis-serial/libblas.so.3")

# Three products of one size and two of another. OpenBLAS 0.3.31 crashes in batches of smaller ones.
OPERANDS = "dd __ 110,110 __ 110,110 dd __ 110,110 2 3,2"
GROUPS = f"101,104 102,105 103,106 {OPERANDS}"
FIRST_FLOPS, FIRST_BYTES = 2 * 101 * 102 * 103, 8 * (101 * 102 + 101 * 103 + 102 * 103)
GROUPS_FLOPS = 3 * FIRST_FLOPS + 2 * 2 * 104 * 105 * 106
GROUPS_BYTES = 3 * FIRST_BYTES + 2 * 8 * (104 * 105 + 104 * 106 + 105 * 106)
STRIDED = "101 102 103 d _ 110 12100 _ 110 12100 d _ 110 12100 2"


def caller(kerntap, library, bits, calls):
    script = kerntap.source / "tests/programs/blas/blas_batches.py"
    return [sys.executable, script, installed(*library), bits, *calls]


def traced(kerntap, library, bits, calls, env=None):
    return run_unchanged(kerntap, *caller(kerntap, library, bits, calls), env=env)


@pytest.mark.parametrize(
    ("library", "bits", "fortran", "cblas", "env"),
    [
        (MKL, 32, "dgemm_batch_", "cblas_dgemm_batch", {}),
        (MKL, 64, "dgemm_batch_64", "cblas_dgemm_batch_64", {}),
        (MKL, 64, "dgemm_batch_", "cblas_dgemm_batch", {"MKL_INTERFACE_LAYER": "ILP64"}),
        (OPENBLAS, 64, "dgemm_batch_", "scipy_cblas_dgemm_batch64_", {}),
        (BLIS, 32, "dgemm_batch_", "cblas_dgemm_batch", {}),
    ],
    ids=["mkl", "mkl_64", "mkl_ilp64", "openblas", "blis"],
)
def test_batch_is_one_launch_with_the_flops_of_all_groups(
    kerntap, library, bits, fortran, cblas, env
):
    calls = [
        f"{fortran} N,T N,N {GROUPS}",
        f"{cblas} e101 e111,112 e111,111 {GROUPS}",
        f"{cblas} e102 e112,112 e111,111 101,101 102,102 103,103 {OPERANDS}",
    ]
    launches = traced(kerntap, library, bits, calls, env)
    mixed = ("dgemm_batch", None, None, 5, None, GROUPS_FLOPS, GROUPS_BYTES)
    assert column(launches, "name", "m", "k", "batch", "transposes", "flops", "bytes") == [
        mixed,
        mixed,
        ("dgemm_batch", 101, 103, 5, "TN", 5 * FIRST_FLOPS, 5 * FIRST_BYTES),
    ]


@pytest.mark.parametrize(("library", "bits"), [(MKL, 32), (OPENBLAS, 64)], ids=["mkl", "openblas"])
def test_strided_batch(kerntap, library, bits):
    calls = [
        f"dgemm_batch_strided_ N T {STRIDED}",
        f"cblas_dgemm_batch_strided e102 e111 e112 {STRIDED}",
        f"cblas_zgemm_batch_strided e102 e111 e112 {STRIDED.replace('d', 'z')}",
    ]
    launches = traced(kerntap, library, bits, calls)
    assert column(launches, "m", "n", "k", "batch", "transposes", "flops") == [
        (101, 102, 103, 2, "NT", times * FIRST_FLOPS) for times in (2, 2, 8)
    ]
    assert values(launches[0])[-1] == values(launches[1])[-1] == 2


def test_a_matrix_that_a_batch_shares_counts_once(kerntap):
    calls = [
        f"cblas_dgemm_batch_strided e102 e111 e111 2 3 4 d _ 9 {a} _ 9 {b} d _ 9 99 5"
        for a, b in ((99, 99), (0, 99), (99, 0))
    ]
    elements = [5 * (8 + 12 + 6), 8 + 5 * (12 + 6), 12 + 5 * (8 + 6)]
    launches = traced(kerntap, OPENBLAS, 64, calls)
    assert column(launches, "flops", "bytes") == [(5 * 48, 8 * count) for count in elements]


def test_other_batches_of_mkl(kerntap):
    pivots = "1,2,3,1,2,3"
    flops = {
        "daxpy_batch_ 3,4 dd __ 1,1 __ 1,1 2 1,2": 22,
        "cblas_daxpy_batch_strided 3 d _ 1 9 _ 1 9 2": 12,
        "cblas_dcopy_batch 3,4 __ 1,1 __ 1,1 2 1,2": 0,
        "dcopy_batch_strided_ 3 _ 1 9 _ 1 9 2": 0,
        "dgemv_batch_ N,T 2,3 3,4 dd __ 9,9 __ 1,1 dd __ 1,1 2 1,2": 60,
        "cblas_dgemv_batch_strided e102 e111 2 3 d _ 9 99 _ 1 9 d _ 1 9 2": 24,
        "ddgmm_batch_ L,R 2,3 3,4 __ 9,9 __ 1,1 __ 9,9 2 1,2": 30,
        "ddgmm_batch_strided_ L 2 3 _ 9 99 _ 1 9 _ 9 99 2": 12,
        "zgemm3m_batch_ N,N N,N " + GROUPS: 4 * GROUPS_FLOPS,
        "zgemm3m_batch_strided_ N N " + STRIDED.replace("d", "z"): 8 * FIRST_FLOPS,
        "dsyrk_batch_ U,L N,T 2,3 3,4 dd __ 9,9 dd __ 9,9 2 1,2": 18 + 2 * 48,
        "dsyrk_batch_strided_ U N 3 4 d _ 9 99 d _ 9 99 2": 96,
        "cblas_dtrsm_batch e102 e141, e121, e111, e131, 3, 4, dd __ 9, __ 9, 1 2,": 72,
        "dtrsm_batch_strided_ R U N N 3 4 d _ 9 99 _ 9 99 2": 96,
        "dgetrf_batch_ 3, 3, __ 9, __ 1 2, _": 2 * 16,
        "dgetrf_batch_strided_ 3 3 _ 9 99 _ 9 2 _": 2 * 16,
        "dgetrfnp_batch_ 3, 3, __ 9, 1 2, _": 2 * 16,
        "dgetrfnp_batch_strided_ 3 3 _ 9 99 2 _": 2 * 16,
        f"dgetrs_batch_strided_ N 3 2 _ 9 99 {pivots} 3 _ 9 99 2 _": 2 * 30,
        "dgetrsnp_batch_strided_ N 3 2 _ 9 99 _ 9 99 2 _": 2 * 30,
        f"dgetri_oop_batch_strided_ 3 _ 9 99 {pivots} 3 _ 9 99 2 _": 2 * 32,
        "dgels_batch_strided_ N 3 3 1 _ 9 99 _ 9 99 0 _": 0,
    }
    launches = traced(kerntap, MKL, 32, flops)
    names = [call.split()[0].removeprefix("cblas_").rstrip("_") for call in flops]
    assert column(launches, "name", "flops") == list(zip(names, flops.values(), strict=True))


def test_products_of_other_types_in_mkl(kerntap):
    # The factors have 20 elements, and the result has 6.
    expected = {
        "cblas_gemm_bf16bf16f32 e102 e111 e111 2 3 4 f _ 9 _ 9 f _ 9": ("bf16*bf16->f32", 48, 64),
        "gemm_f16f16f32_ N N 2 3 4 f _ 9 _ 9 f _ 9": ("f16*f16->f32", 48, 64),
        "gemm_e4m3e4m3f32_ N N 2 3 4 f _ 9 _ 9 f _ 9": ("e4m3*e4m3->f32", 48, 44),
        "cblas_hgemm e102 e111 e111 2 3 4 h _ 9 _ 9 h _ 9": ("f16", 48, 52),
        "cblas_gemm_s8u8s32 e102 e111 e111 e173 2 3 4 f _ 9 1 _ 9 2 f _ 9 _": (
            "i8*u8->i32",
            48,
            44,
        ),
        "gemm_s16s16s32_ N N F 2 3 4 f _ 9 1 _ 9 2 f _ 9 _": ("i16*i16->i32", 48, 64),
        "dzgemm_ N N 2 3 4 z _ 9 _ 9 z _ 9": (None, 96, 8 * 8 + 16 * 18),
    }
    launches = traced(kerntap, MKL, 32, expected)
    assert column(launches, "types", "flops", "bytes") == list(expected.values())
    assert values(launches[3])[6] == values(launches[3])[11] == 0.5
    assert [values(launches[4])[place] for place in (3, 10, 13, 16)] == ["F", 1, 2, 9]


PACKED = """
import ctypes as c, sys
mkl, one = c.CDLL(sys.argv[1]), c.c_float(1)
ones, result, packed = (c.c_float * 99)(*(99 * [1])), (c.c_float * 6)(), (c.c_char * 2**26)()
row_major, plain, second, is_packed = 101, 111, 162, 151
mkl.cblas_sgemm_pack(row_major, second, plain, 2, 3, 4, one, ones, 3, packed)
mkl.cblas_sgemm_compute(row_major, plain, is_packed, 2, 3, 4, ones, 4, packed, 0, one, result, 3)
print(*result)
"""


def test_product_of_a_packed_matrix_needs_no_leading_dimension(kerntap):
    launches = run_unchanged(kerntap, sys.executable, "-c", PACKED, installed(*MKL))
    assert column(launches, "name", "transposes", "flops", "status") == [
        ("sgemm_compute", "NP", 48, "done")
    ]


def test_group_with_a_wrong_argument_fails_the_batch(kerntap):
    call = "dgemm_batch_ N,N N,N " + GROUPS.replace("110,110", "110,103", 1)
    launches = kerntap.launches(*caller(kerntap, MKL, 32, [call]), env=ONE_THREAD)
    assert column(launches, "status", "error", "flops") == [
        ("failed", "invalid argument lda", None)
    ]
