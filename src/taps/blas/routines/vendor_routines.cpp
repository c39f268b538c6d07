// The table of what MKL, OpenBLAS and BLIS add to BLAS and LAPACK: batches of problems, products of
// short types, and products of packed matrices. A new routine is a new row.
#include "taps/blas/routines/routines.hpp"
#include "taps/blas/routines/shared_problems.hpp"

namespace kerntap::blas {
namespace {

using enum Family;

constexpr Elements kBfloatToFloat{"bf16*bf16->f32", 2, 4};
constexpr Elements kHalfToFloat{"f16*f16->f32", 2, 4};
constexpr Elements kE4m3ToFloat{"e4m3*e4m3->f32", 1, 4};
constexpr Elements kE5m2ToFloat{"e5m2*e5m2->f32", 1, 4};
constexpr Elements kBytesToInt{"i8*u8->i32", 1, 4};
constexpr Elements kShortsToInt{"i16*i16->i32", 2, 4};
constexpr Elements kHalves{"f16", 2, 2, "half"};
constexpr Elements kBfloats{"bf16", 2, 2, "std::bfloat16_t"};

constexpr std::string_view kGemv = "trans m n alpha a lda x incx beta y incy";
constexpr std::string_view kGemm = "transa transb m n k alpha a lda b ldb beta c ldc";
constexpr std::string_view kGemmOfPacked = "transa transb m n k a lda b ldb beta c ldc";
constexpr std::string_view kGemmOfBytes =
    "transa transb offsetc m n k alpha a lda ao:b b ldb bo:b beta c ldc co";
constexpr std::string_view kGemmOfShorts =
    "transa transb offsetc m n k alpha a lda ao:s b ldb bo:s beta c ldc co";
constexpr std::string_view kGemmGroups =
    "transa transb m n k alpha a lda b ldb beta c ldc groups batch";
constexpr std::string_view kGemmStrided =
    "transa transb m n k alpha a lda stridea b ldb strideb beta c ldc stridec:i batch";

/// A matrix times a diagonal one.
void dgmm(Given a, Problem& p) {
  general(a, p).matrix(a.m, a.n, a.ldc).stored(a.order());
  p.costs(flops::scal(flops::Size(a.m) * flops::Size(a.n)));
}

/// A real matrix, whose elements are half the size, times a complex one.
void real_by_complex_gemm(Given a, Problem& p) {
  gemm(a, p);
  p.costs_per_part(flops::gemm(a.m, a.n, a.k)).stored(-flops::Size(a.m) * flops::Size(a.k) / 2);
}

// With std::to_array around it, clang-format gives up on the table.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
constexpr Routine kVendorRoutines[] = {
    // Batches of BLAS.
    {kLevel1, "?axpy_batch", "sdcz", "n alpha x incx y incy groups batch", axpy},
    {kLevel1, "?axpy_batch_strided", "sdcz", "n alpha x incx stridex:i y incy stridey:i batch",
     axpy},
    {kLevel1, "?copy_batch", "sdcz", "n x incx y incy groups batch", move},
    {kLevel1, "?copy_batch_strided", "sdcz", "n x incx stridex:i y incy stridey:i batch", move},
    {kLevel2, "?gemv_batch", "sdcz", "trans m n alpha a lda x incx beta y incy groups batch", gemv},
    {kLevel2, "?gemv_batch_strided", "sdcz",
     "trans m n alpha a lda stridea x incx stridex:i beta y incy stridey:i batch", gemv},
    {kLevel2, "?dgmm_batch", "sdcz", "side m n a lda x incx:i c ldc groups batch", dgmm},
    {kLevel2, "?dgmm_batch_strided", "sdcz",
     "side m n a lda stridea x incx:i stridex:i c ldc stridec:i batch", dgmm},
    {kLevel3, "?gemm_batch", "sdcz", kGemmGroups, gemm},
    {kLevel3, "?gemm_batch_strided", "sdcz", kGemmStrided, gemm},
    {kLevel3, "?gemm3m_batch", "cz", kGemmGroups, gemm},
    {kLevel3, "?gemm3m_batch_strided", "cz", kGemmStrided, gemm},
    {kLevel3, "?syrk_batch", "sdcz", "uplo trans n k alpha a lda beta c ldc groups batch",
     syrk<'C'>},
    {kLevel3, "?syrk_batch_strided", "sdcz",
     "uplo trans n k alpha a lda stridea beta c ldc stridec:i batch", syrk<'C'>},
    {kLevel3, "?trsm_batch", "sdcz", "side uplo transa diag m n alpha a lda b ldb groups batch",
     trmm},
    {kLevel3, "?trsm_batch_strided", "sdcz",
     "side uplo transa diag m n alpha a lda stridea b ldb strideb batch", trmm},

    // Batches of LAPACK. Their `info` has an entry for each problem, and is not read.
    {kLapack, "?getrf_batch", "sdcz", "m n a lda ipiv groups batch info:p", getrf},
    {kLapack, "?getrf_batch_strided", "sdcz", "m n a lda stridea ipiv strideipiv:i batch info:p",
     getrf},
    {kLapack, "?getrfnp_batch", "sdcz", "m n a lda groups batch info:p", getrf},
    {kLapack, "?getrfnp_batch_strided", "sdcz", "m n a lda stridea batch info:p", getrf},
    {kLapack, "?getrs_batch_strided", "sdcz",
     "trans n nrhs a lda stridea ipiv strideipiv:i b ldb strideb batch info:p", getrs},
    {kLapack, "?getrsnp_batch_strided", "sdcz",
     "trans n nrhs a lda stridea b ldb strideb batch info:p", getrs},
    {kLapack, "?getri_batch_strided", "sdcz",
     "n a lda stridea ipiv strideipiv:i work lwork batch info:p", getri},
    {kLapack, "?getri_oop_batch", "sdcz", "n a lda ipiv ainv ldainv:i groups batch info:p", getri},
    {kLapack, "?getri_oop_batch_strided", "sdcz",
     "n a lda stridea ipiv strideipiv:i ainv ldainv:i strideainv:i batch info:p", getri},
    {kLapack, "?potrf_batch_strided", "sdcz", "uplo n a lda stridea batch info:p", potrf},
    {kLapack, "?geqrf_batch_strided", "sdcz",
     "m n a lda stridea tau stridetau:i work lwork batch info:p", geqrf},
    {kLapack, "?gels_batch_strided", "sdcz",
     "trans m n nrhs a lda stridea b ldb strideb batch info:p", gels},

    // MKL's products of other types. Those that end in `_compute` also take packed matrices.
    {kLevel3, "?gemm_compute", "sd", kGemmOfPacked, gemm},
    {kLevel3, "scgemm", "c", kGemm, real_by_complex_gemm},
    {kLevel3, "dzgemm", "z", kGemm, real_by_complex_gemm},
    {kLevel3, "hgemm", "s", kGemm, gemm, &kHalves},
    {kLevel3, "hgemm_compute", "s", kGemmOfPacked, gemm, &kHalves},
    {kLevel3, "gemm_bf16bf16f32", "s", kGemm, gemm, &kBfloatToFloat},
    {kLevel3, "gemm_bf16bf16f32_compute", "s", kGemm, gemm, &kBfloatToFloat},
    {kLevel3, "gemm_f16f16f32", "s", kGemm, gemm, &kHalfToFloat},
    {kLevel3, "gemm_f16f16f32_compute", "s", kGemm, gemm, &kHalfToFloat},
    {kLevel3, "gemm_e4m3e4m3f32", "s", kGemm, gemm, &kE4m3ToFloat},
    {kLevel3, "gemm_e4m3e4m3f32_compute", "s", kGemm, gemm, &kE4m3ToFloat},
    {kLevel3, "gemm_e5m2e5m2f32", "s", kGemm, gemm, &kE5m2ToFloat},
    {kLevel3, "gemm_e5m2e5m2f32_compute", "s", kGemm, gemm, &kE5m2ToFloat},
    {kLevel3, "gemm_s8u8s32", "s", kGemmOfBytes, gemm, &kBytesToInt},
    {kLevel3, "gemm_s8u8s32_compute", "s", kGemmOfBytes, gemm, &kBytesToInt},
    {kLevel3, "gemm_s16s16s32", "s", kGemmOfShorts, gemm, &kShortsToInt},
    {kLevel3, "gemm_s16s16s32_compute", "s", kGemmOfShorts, gemm, &kShortsToInt},

    // OpenBLAS's.
    {kLevel1, "sbdot", "s", "n x incx y incy", dot, &kBfloatToFloat},
    {kLevel2, "sbgemv", "s", kGemv, gemv, &kBfloatToFloat},
    {kLevel2, "shgemv", "s", kGemv, gemv, &kHalfToFloat},
    {kLevel2, "bgemv", "s", kGemv, gemv, &kBfloats},
    {kLevel3, "sbgemm", "s", kGemm, gemm, &kBfloatToFloat},
    {kLevel3, "sbgemm_compute", "s", kGemmOfPacked, gemm, &kBfloatToFloat},
    {kLevel3, "sbgemm_batch", "s", kGemmGroups, gemm, &kBfloatToFloat},
    {kLevel3, "sbgemm_batch_strided", "s", kGemmStrided, gemm, &kBfloatToFloat},
    {kLevel3, "shgemm", "s", kGemm, gemm, &kHalfToFloat},
    {kLevel3, "bgemm", "s", kGemm, gemm, &kBfloats},
};

}  // namespace

std::span<const Routine> vendor_routines() {
  return kVendorRoutines;
}

}  // namespace kerntap::blas
