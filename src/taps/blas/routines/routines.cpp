// The table of BLAS's and cuBLAS's tapped routines. A new routine is a new row.
#include "taps/blas/routines/routines.hpp"

#include "taps/blas/routines/shared_problems.hpp"

namespace kerntap::blas {
namespace {

using enum Family;

// With std::to_array around it, clang-format gives up on the table.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
constexpr Routine kRoutines[] = {
    // BLAS level 1.
    {kLevel1, "?axpy", "sdcz", "n alpha x incx y incy", axpy},
    {kLevel1, "?axpby", "sdcz", "n alpha x incx beta y incy",
     [](Given a, Problem& p) { vectors(a, p, 2).costs(flops::scal(p.n) + flops::axpy(p.n)); }},
    {kLevel1, "?scal", "sdcz", "n alpha x incx",
     [](Given a, Problem& p) { vectors(a, p, 1).costs(flops::scal(p.n)); }},
    {kLevel1, "csscal", "c", "n alpha:r x incx", real_scal},
    {kLevel1, "zdscal", "z", "n alpha:r x incx", real_scal},
    {kLevel1, "?copy", "sdcz", "n x incx y incy", move},
    {kLevel1, "?swap", "sdcz", "n x incx y incy", move},
    {kLevel1, "?dot", "sd", "n x incx y incy", dot},
    {kLevel1, "?dotu", "cz", "n x incx y incy", dot},
    {kLevel1, "?dotc", "cz", "n x incx y incy", dot},
    {kLevel1, "dsdot", "s", "n x incx y incy", dot},
    {kLevel1, "sdsdot", "s", "n sb:r x incx y incy", dot},
    {kLevel1, "?nrm2", "sd", "n x incx", nrm2},
    {kLevel1, "scnrm2", "c", "n x incx", nrm2},
    {kLevel1, "dznrm2", "z", "n x incx", nrm2},
    {kLevel1, "?asum", "sd", "n x incx", asum},
    {kLevel1, "scasum", "c", "n x incx", asum},
    {kLevel1, "dzasum", "z", "n x incx", asum},
    {kLevel1, "i?amax", "sdcz", "n x incx",
     [](Given a, Problem& p) { vectors(a, p, 1).costs({}); }},
    {kLevel1, "?rot", "sd", "n x incx y incy c:r s:r", rot},
    {kLevel1, "csrot", "c", "n x incx y incy c:r s:r", rot},
    {kLevel1, "zdrot", "z", "n x incx y incy c:r s:r", rot},
    {kLevel1, "?rotm", "sd", "n x incx y incy param",
     [](Given a, Problem& p) { vectors(a, p, 2); }},
    {kLevel1, "?rotg", "sdcz", "a b c s", scalars},
    {kLevel1, "?rotmg", "sd", "d1 d2 x1 y1:r param", scalars},

    // BLAS level 2.
    {kLevel2, "?gemv", "sdcz", "trans m n alpha a lda x incx beta y incy", gemv},
    {kLevel2, "?gbmv", "sdcz", "trans m n kl ku alpha a lda x incx beta y incy",
     [](Given a, Problem& p) {
       p.sizes(a.m, a.n, a.kl + a.ku).costs(flops::gbmv(a.m, a.n, a.kl, a.ku));
       p.band(a.m, a.n, a.kl, a.ku, a.lda).stored(a.m).stored(a.n);
     }},
    {kLevel2, "?symv", "sdcz", "uplo n alpha a lda x incx beta y incy", symv},
    {kLevel2, "?hemv", "cz", "uplo n alpha a lda x incx beta y incy", symv},
    {kLevel2, "?sbmv", "sd", "uplo n k alpha a lda x incx beta y incy", sbmv},
    {kLevel2, "?hbmv", "cz", "uplo n k alpha a lda x incx beta y incy", sbmv},
    {kLevel2, "?spmv", "sdcz", "uplo n alpha ap x incx beta y incy", spmv},
    {kLevel2, "?hpmv", "cz", "uplo n alpha ap x incx beta y incy", spmv},
    {kLevel2, "?trmv", "sdcz", "uplo trans diag n a lda x incx", trmv},
    {kLevel2, "?trsv", "sdcz", "uplo trans diag n a lda x incx", trmv},
    {kLevel2, "?tbmv", "sdcz", "uplo trans diag n k a lda x incx", tbmv},
    {kLevel2, "?tbsv", "sdcz", "uplo trans diag n k a lda x incx", tbmv},
    {kLevel2, "?tpmv", "sdcz", "uplo trans diag n ap x incx", tpmv},
    {kLevel2, "?tpsv", "sdcz", "uplo trans diag n ap x incx", tpmv},
    {kLevel2, "?ger", "sd", "m n alpha x incx y incy a lda", ger},
    {kLevel2, "?geru", "cz", "m n alpha x incx y incy a lda", ger},
    {kLevel2, "?gerc", "cz", "m n alpha x incx y incy a lda", ger},
    {kLevel2, "?syr", "sdcz", "uplo n alpha x incx a lda", syr},
    {kLevel2, "?her", "cz", "uplo n alpha:r x incx a lda", syr},
    {kLevel2, "?spr", "sdcz", "uplo n alpha x incx ap", spr},
    {kLevel2, "?hpr", "cz", "uplo n alpha:r x incx ap", spr},
    {kLevel2, "?syr2", "sd", "uplo n alpha x incx y incy a lda", syr2},
    {kLevel2, "?her2", "cz", "uplo n alpha x incx y incy a lda", syr2},
    {kLevel2, "?spr2", "sd", "uplo n alpha x incx y incy ap", spr2},
    {kLevel2, "?hpr2", "cz", "uplo n alpha x incx y incy ap", spr2},

    // BLAS level 3.
    {kLevel3, "?gemm", "sdcz", "transa transb m n k alpha a lda b ldb beta c ldc", gemm},
    {kLevel3, "?gemm3m", "cz", "transa transb m n k alpha a lda b ldb beta c ldc", gemm},
    {kLevel3, "?gemmt", "sdcz", "uplo transa transb n k alpha a lda b ldb beta c ldc", gemmt},
    {kLevel3, "?gemmtr", "sdcz", "uplo transa transb n k alpha a lda b ldb beta c ldc", gemmt},
    {kLevel3, "?symm", "sdcz", "side uplo m n alpha a lda b ldb beta c ldc", symm},
    {kLevel3, "?hemm", "cz", "side uplo m n alpha a lda b ldb beta c ldc", symm},
    {kLevel3, "?syrk", "sdcz", "uplo trans n k alpha a lda beta c ldc", syrk<'C'>},
    {kLevel3, "?herk", "cz", "uplo trans n k alpha:r a lda beta:r c ldc", syrk<'T'>},
    {kLevel3, "?syr2k", "sdcz", "uplo trans n k alpha a lda b ldb beta c ldc", syr2k<'C'>},
    {kLevel3, "?her2k", "cz", "uplo trans n k alpha a lda b ldb beta:r c ldc", syr2k<'T'>},
    {kLevel3, "?trmm", "sdcz", "side uplo transa diag m n alpha a lda b ldb", trmm},
    {kLevel3, "?trsm", "sdcz", "side uplo transa diag m n alpha a lda b ldb", trmm},

    // cuBLAS and cuBLASLt.
    {kCublas, "cublas?gemm_v2", "SDCZ", "handle transa transb m n k alpha a lda b ldb beta c ldc"},
    {kCublas, "cublasHgemm", "H", "handle transa transb m n k alpha a lda b ldb beta c ldc"},
    {kCublas, "cublas?gemm3m", "CZ", "handle transa transb m n k alpha a lda b ldb beta c ldc"},
    {kCublas, "cublas?gemmEx", "SC",
     "handle transa transb m n k alpha a atype lda b btype ldb beta c ctype ldc"},
    {kCublas, "cublasCgemm3mEx", "C",
     "handle transa transb m n k alpha a atype lda b btype ldb beta c ctype ldc"},
    {kCublas, "cublasGemmEx", "X",
     "handle transa transb m n k alpha a atype lda b btype ldb beta c ctype ldc compute "
     "algo"},
    {kCublas, "cublas?gemmBatched", "HSDCZ",
     "handle transa transb m n k alpha a lda b ldb beta c ldc batch"},
    {kCublas, "cublasCgemm3mBatched", "C",
     "handle transa transb m n k alpha a lda b ldb beta c ldc batch"},
    {kCublas, "cublasGemmBatchedEx", "X",
     "handle transa transb m n k alpha a atype lda b btype ldb beta c ctype ldc batch "
     "compute algo"},
    {kCublas, "cublas?gemmStridedBatched", "HSDCZ",
     "handle transa transb m n k alpha a lda stridea b ldb strideb beta c ldc stridec "
     "batch"},
    {kCublas, "cublasCgemm3mStridedBatched", "C",
     "handle transa transb m n k alpha a lda stridea b ldb strideb beta c ldc stridec "
     "batch"},
    {kCublas, "cublasGemmStridedBatchedEx", "X",
     "handle transa transb m n k alpha a atype lda stridea b btype ldb strideb beta c "
     "ctype ldc stridec batch compute algo"},
    {kCublas, "cublas?gemmGroupedBatched", "SD",
     "handle transas transbs ms ns ks alphas as ldas bs ldbs betas cs ldcs groups batches"},
    {kCublas, "cublasGemmGroupedBatchedEx", "X",
     "handle transas transbs ms ns ks alphas as atype ldas bs btype ldbs betas cs ctype "
     "ldcs groups batches compute"},
    {kCublas, "cublasLtMatmul", "X",
     "handle operation alpha a alayout b blayout beta c clayout d dlayout algo:p workspace "
     "bytes stream"},
};

}  // namespace

std::span<const Routine> blas_routines() {
  return kRoutines;
}

}  // namespace kerntap::blas
