// The table of all tapped routines. A new routine is a new row.
#include "taps/blas/routines.hpp"

#include "taps/blas/shared_problems.hpp"

namespace kerntap::blas {
namespace {

using enum Family;

// With std::to_array around it, clang-format gives up on the table.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
constexpr Routine kRoutines[] = {
    // BLAS level 1.
    {kLevel1, "?axpy", "sdcz", "n alpha x incx y incy",
     [](Given a, Problem& p) { vectors(a, p, 2).costs(flops::axpy(p.n)); }},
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
    {kLevel2, "?gemv", "sdcz", "trans m n alpha a lda x incx beta y incy",
     [](Given a, Problem& p) {
       general(a, p).costs(flops::gemv(a.m, a.n)).stored(a.m).stored(a.n);
     }},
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

    // LU.
    {kLapack, "?getrf", "sdcz", "m n a lda ipiv info", getrf},
    {kLapack, "?getrf2", "sdcz", "m n a lda ipiv info", getrf},
    {kLapack, "?getrs", "sdcz", "trans n nrhs a lda ipiv b ldb info",
     [](Given a, Problem& p) { general_system(a, p).costs(flops::getrs(a.n, a.nrhs)); }},
    {kLapack, "?gesv", "sdcz", "n nrhs a lda ipiv b ldb info",
     [](Given a, Problem& p) { general_system(a, p).costs(flops::gesv(a.n, a.nrhs)); }},
    {kLapack, "?gesvx", "sdcz",
     "fact trans n nrhs a lda af ldaf ipiv equed r c b ldb x ldx rcond ferr berr work "
     "-iwork +rwork info",
     [](Given a, Problem& p) { general_system(a, p); }},
    {kLapack, "?getri", "sdcz", "n a lda ipiv work lwork info",
     [](Given a, Problem& p) { square(a, p).costs(flops::getri(a.n)); }},
    {kLapack, "?gbtrf", "sdcz", "m n kl ku ab ldab ipiv info",
     [](Given a, Problem& p) { p.sizes(a.m, a.n).band(a.m, a.n, a.kl, a.kl + a.ku, a.lda); }},
    {kLapack, "?gbtrs", "sdcz", "trans n kl ku nrhs ab ldab ipiv b ldb info",
     [](Given a, Problem& p) { band_system(a, p).costs(flops::gbtrs(a.n, a.kl, a.ku, a.nrhs)); }},
    {kLapack, "?gbsv", "sdcz", "n kl ku nrhs ab ldab ipiv b ldb info",
     [](Given a, Problem& p) { band_system(a, p); }},
    {kLapack, "?gtsv", "sdcz", "n nrhs dl d du b ldb info",
     [](Given a, Problem& p) { right_sides(a, p).stored(flops::band_elements(a.n, a.n, 1, 1)); }},
    {kLapack, "?gttrf", "sdcz", "n dl d du du2 ipiv info",
     [](Given a, Problem& p) { p.sizes(a.n, a.n).stored(flops::band_elements(a.n, a.n, 1, 1)); }},
    {kLapack, "?gttrs", "sdcz", "trans n nrhs dl d du du2 ipiv b ldb info",
     [](Given a, Problem& p) { right_sides(a, p).stored(flops::band_elements(a.n, a.n, 1, 2)); }},
    {kLapack, "dsgesv", "d", "n nrhs a lda ipiv b ldb x ldx work swork iter info",
     [](Given a, Problem& p) { general_system(a, p); }},
    {kLapack, "zcgesv", "z", "n nrhs a lda ipiv b ldb x ldx work swork rwork iter info",
     [](Given a, Problem& p) { general_system(a, p); }},
    {kLapack, "?trtrs", "sdcz", "uplo trans diag n nrhs a lda b ldb info",
     [](Given a, Problem& p) { symmetric_system(a, p).costs(flops::trtrs(a.n, a.nrhs)); }},
    {kLapack, "?trtri", "sdcz", "uplo diag n a lda info",
     [](Given a, Problem& p) { symmetric(a, p).costs(flops::trtri(a.n)); }},

    // Cholesky.
    {kLapack, "?potrf", "sdcz", "uplo n a lda info", potrf},
    {kLapack, "?potrf2", "sdcz", "uplo n a lda info", potrf},
    {kLapack, "?potrs", "sdcz", "uplo n nrhs a lda b ldb info",
     [](Given a, Problem& p) { symmetric_system(a, p).costs(flops::potrs(a.n, a.nrhs)); }},
    {kLapack, "?posv", "sdcz", "uplo n nrhs a lda b ldb info",
     [](Given a, Problem& p) { symmetric_system(a, p).costs(flops::posv(a.n, a.nrhs)); }},
    {kLapack, "?posvx", "sdcz",
     "fact uplo n nrhs a lda af ldaf equed s b ldb x ldx rcond ferr berr work -iwork "
     "+rwork info",
     [](Given a, Problem& p) { symmetric_system(a, p); }},
    {kLapack, "?potri", "sdcz", "uplo n a lda info",
     [](Given a, Problem& p) { symmetric(a, p).costs(flops::potri(a.n)); }},
    {kLapack, "?pptrf", "sdcz", "uplo n ap info",
     [](Given a, Problem& p) { packed(a, p).costs(flops::potrf(a.n)); }},
    {kLapack, "?pptrs", "sdcz", "uplo n nrhs ap b ldb info",
     [](Given a, Problem& p) { right_sides(a, p).costs(flops::potrs(a.n, a.nrhs)).packed(a.n); }},
    {kLapack, "?ppsv", "sdcz", "uplo n nrhs ap b ldb info",
     [](Given a, Problem& p) { right_sides(a, p).costs(flops::posv(a.n, a.nrhs)).packed(a.n); }},
    {kLapack, "?pbtrf", "sdcz", "uplo n kd ab ldab info",
     [](Given a, Problem& p) { banded(a, p).costs(flops::pbtrf(a.n, a.k)); }},
    {kLapack, "?pbtrs", "sdcz", "uplo n kd nrhs ab ldab b ldb info",
     [](Given a, Problem& p) {
       right_sides(a, p).costs(flops::pbtrs(a.n, a.k, a.nrhs)).band(a.n, a.n, a.k, 0, a.lda);
     }},
    {kLapack, "?pbsv", "sdcz", "uplo n kd nrhs ab ldab b ldb info",
     [](Given a, Problem& p) {
       right_sides(a, p).costs(flops::pbsv(a.n, a.k, a.nrhs)).band(a.n, a.n, a.k, 0, a.lda);
     }},

    {kLapack, "?pttrf", "sdcz", "n d e info",
     [](Given a, Problem& p) {
       p.sizes(a.n, a.n).costs(flops::pttrf(a.n)).stored(flops::band_elements(a.n, a.n, 1, 0));
     }},
    {kLapack, "?pttrs", "sdcz", "+uplo n nrhs d e b ldb info",
     [](Given a, Problem& p) { tridiagonal_system(a, p).costs(flops::pttrs(a.n, a.nrhs)); }},
    {kLapack, "?ptsv", "sdcz", "n nrhs d e b ldb info",
     [](Given a, Problem& p) { tridiagonal_system(a, p).costs(flops::ptsv(a.n, a.nrhs)); }},

    // Symmetric indefinite.
    {kLapack, "?sytrf", "sdcz", "uplo n a lda ipiv work lwork info", sytrf},
    {kLapack, "?hetrf", "cz", "uplo n a lda ipiv work lwork info", sytrf},
    {kLapack, "?sytrs", "sdcz", "uplo n nrhs a lda ipiv b ldb info", sytrs},
    {kLapack, "?hetrs", "cz", "uplo n nrhs a lda ipiv b ldb info", sytrs},
    {kLapack, "?sysv", "sdcz", "uplo n nrhs a lda ipiv b ldb work lwork info", sysv},
    {kLapack, "?hesv", "cz", "uplo n nrhs a lda ipiv b ldb work lwork info", sysv},
    {kLapack, "?sysvx", "sdcz",
     "fact uplo n nrhs a lda af ldaf ipiv b ldb x ldx rcond ferr berr work lwork -iwork "
     "+rwork info",
     refined},
    {kLapack, "?hesvx", "cz",
     "fact uplo n nrhs a lda af ldaf ipiv b ldb x ldx rcond ferr berr work lwork rwork "
     "info",
     refined},
    {kLapack, "?sytri", "sdcz", "uplo n a lda ipiv work info", sytri},
    {kLapack, "?hetri", "cz", "uplo n a lda ipiv work info", sytri},

    {kLapack, "?sytrf_rook", "sdcz", "uplo n a lda ipiv work lwork info", sytrf},
    {kLapack, "?sytrs_rook", "sdcz", "uplo n nrhs a lda ipiv b ldb info", sytrs},
    {kLapack, "?sysv_rook", "sdcz", "uplo n nrhs a lda ipiv b ldb work lwork info", sysv},
    {kLapack, "?sytrf_aa", "sdcz", "uplo n a lda ipiv work lwork info", sytrf},
    {kLapack, "?sytrs_aa", "sdcz", "uplo n nrhs a lda ipiv b ldb work lwork info", sytrs},
    {kLapack, "?sysv_aa", "sdcz", "uplo n nrhs a lda ipiv b ldb work lwork info", sysv},
    {kLapack, "?sytrf_rk", "sdcz", "uplo n a lda e ipiv work lwork info", sytrf},
    {kLapack, "?sytrs_3", "sdcz", "uplo n nrhs a lda e ipiv b ldb info", sytrs},
    {kLapack, "?sysv_rk", "sdcz", "uplo n nrhs a lda e ipiv b ldb work lwork info", sysv},
    {kLapack, "?sytrs2", "sdcz", "uplo n nrhs a lda ipiv b ldb work info", sytrs},
    {kLapack, "?hetrf_rook", "cz", "uplo n a lda ipiv work lwork info", sytrf},
    {kLapack, "?hetrs_rook", "cz", "uplo n nrhs a lda ipiv b ldb info", sytrs},
    {kLapack, "?hesv_rook", "cz", "uplo n nrhs a lda ipiv b ldb work lwork info", sysv},
    {kLapack, "?hetrf_aa", "cz", "uplo n a lda ipiv work lwork info", sytrf},
    {kLapack, "?hetrs_aa", "cz", "uplo n nrhs a lda ipiv b ldb work lwork info", sytrs},
    {kLapack, "?hesv_aa", "cz", "uplo n nrhs a lda ipiv b ldb work lwork info", sysv},
    {kLapack, "?hetrf_rk", "cz", "uplo n a lda e ipiv work lwork info", sytrf},
    {kLapack, "?hetrs_3", "cz", "uplo n nrhs a lda e ipiv b ldb info", sytrs},
    {kLapack, "?hesv_rk", "cz", "uplo n nrhs a lda e ipiv b ldb work lwork info", sysv},
    {kLapack, "?hetrs2", "cz", "uplo n nrhs a lda ipiv b ldb work info", sytrs},
    {kLapack, "?sptrf", "sdcz", "uplo n ap ipiv info", sptrf},
    {kLapack, "?sptrs", "sdcz", "uplo n nrhs ap ipiv b ldb info", sptrs},
    {kLapack, "?spsv", "sdcz", "uplo n nrhs ap ipiv b ldb info", spsv},
    {kLapack, "?hptrf", "cz", "uplo n ap ipiv info", sptrf},
    {kLapack, "?hptrs", "cz", "uplo n nrhs ap ipiv b ldb info", sptrs},
    {kLapack, "?hpsv", "cz", "uplo n nrhs ap ipiv b ldb info", spsv},

    // QR and LQ.
    {kLapack, "?geqrt", "sdcz", "m n nb a lda t ldt work info",
     [](Given a, Problem& p) { general(a, p).costs(flops::geqrf(a.m, a.n)); }},
    {kLapack, "?gemqrt", "sdcz", "side trans m n k nb v ldv t ldt c ldc work info", ormqr},
    {kLapack, "?geqrf", "sdcz", "m n a lda tau work lwork info",
     [](Given a, Problem& p) { general(a, p).costs(flops::geqrf(a.m, a.n)); }},
    {kLapack, "?gelqf", "sdcz", "m n a lda tau work lwork info",
     [](Given a, Problem& p) { general(a, p).costs(flops::gelqf(a.m, a.n)); }},
    {kLapack, "?geqp3", "sdcz", "m n a lda jpvt tau work lwork +rwork info", iterated},
    {kLapack, "?orgqr", "sd", "m n k a lda tau work lwork info", orgqr},
    {kLapack, "?ungqr", "cz", "m n k a lda tau work lwork info", orgqr},
    {kLapack, "?orglq", "sd", "m n k a lda tau work lwork info", orglq},
    {kLapack, "?unglq", "cz", "m n k a lda tau work lwork info", orglq},
    {kLapack, "?ormqr", "sd", "side trans m n k a lda tau c ldc work lwork info", ormqr},
    {kLapack, "?unmqr", "cz", "side trans m n k a lda tau c ldc work lwork info", ormqr},
    {kLapack, "?ormlq", "sd", "side trans m n k a lda tau c ldc work lwork info", ormlq},
    {kLapack, "?unmlq", "cz", "side trans m n k a lda tau c ldc work lwork info", ormlq},

    // Least squares.
    {kLapack, "?gels", "sdcz", "trans m n nrhs a lda b ldb work lwork info",
     [](Given a, Problem& p) { least_squares(a, p).costs(flops::gels(a.m, a.n, a.nrhs)); }},
    {kLapack, "?gelsd", "sdcz", "m n nrhs a lda b ldb s rcond rank work lwork +rwork iwork info",
     [](Given a, Problem& p) { least_squares(a, p); }},
    {kLapack, "?gelss", "sdcz", "m n nrhs a lda b ldb s rcond rank work lwork +rwork info",
     [](Given a, Problem& p) { least_squares(a, p); }},
    {kLapack, "?gelsy", "sdcz", "m n nrhs a lda b ldb jpvt rcond rank work lwork +rwork info",
     [](Given a, Problem& p) { least_squares(a, p); }},

    // Eigenvalues and singular values.
    {kLapack, "?syev", "sd", "jobz uplo n a lda w work lwork info", syev},
    {kLapack, "?heev", "cz", "jobz uplo n a lda w work lwork rwork info", syev},
    {kLapack, "?syevd", "sd", "jobz uplo n a lda w work lwork iwork liwork info", syev},
    {kLapack, "?heevd", "cz", "jobz uplo n a lda w work lwork rwork lrwork iwork liwork info",
     syev},
    {kLapack, "?syevr", "sd",
     "jobz range uplo n a lda vl vu il iu abstol found w z ldz isuppz work lwork iwork "
     "liwork info",
     syev},
    {kLapack, "?heevr", "cz",
     "jobz range uplo n a lda vl vu il iu abstol found w z ldz isuppz work lwork rwork "
     "lrwork iwork liwork info",
     syev},
    {kLapack, "?syevx", "sd",
     "jobz range uplo n a lda vl vu il iu abstol found w z ldz work lwork iwork ifail info", syev},
    {kLapack, "?heevx", "cz",
     "jobz range uplo n a lda vl vu il iu abstol found w z ldz work lwork rwork iwork "
     "ifail info",
     syev},
    {kLapack, "?sygv", "sd", "itype jobz uplo n a lda b ldb w work lwork info", sygv},
    {kLapack, "?hegv", "cz", "itype jobz uplo n a lda b ldb w work lwork rwork info", sygv},
    {kLapack, "?sygvd", "sd", "itype jobz uplo n a lda b ldb w work lwork iwork liwork info", sygv},
    {kLapack, "?hegvd", "cz",
     "itype jobz uplo n a lda b ldb w work lwork rwork lrwork iwork liwork info", sygv},
    {kLapack, "?sygvx", "sd",
     "itype jobz range uplo n a lda b ldb vl vu il iu abstol found w z ldz work lwork "
     "iwork ifail info",
     sygv},
    {kLapack, "?hegvx", "cz",
     "itype jobz range uplo n a lda b ldb vl vu il iu abstol found w z ldz work lwork "
     "rwork iwork ifail info",
     sygv},
    {kLapack, "?geev", "sdcz",
     "jobvl jobvr n a lda -wr -wi +w vl ldvl vr ldvr work lwork +rwork info",
     [](Given a, Problem& p) { square(a, p); }},
    {kLapack, "?gees", "sdcz",
     "jobvs sort select n a lda sdim -wr -wi +w vs ldvs work lwork +rwork bwork info",
     [](Given a, Problem& p) { square(a, p); }},
    {kLapack, "?ggev", "sdcz",
     "jobvl jobvr n a lda b ldb -alphar -alphai +alpha:p beta:p vl ldvl vr ldvr work lwork "
     "+rwork info",
     [](Given a, Problem& p) { square(a, p).matrix(a.n, a.n, a.ldb); }},
    {kLapack, "?gesvd", "sdcz", "jobu jobvt m n a lda s u ldu vt ldvt work lwork +rwork info",
     iterated},
    {kLapack, "?gesdd", "sdcz", "jobz m n a lda s u ldu vt ldvt work lwork +rwork iwork info",
     iterated},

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
     "handle operation alpha a alayout b blayout beta c clayout d dlayout algo workspace "
     "bytes stream"},
};

}  // namespace

std::span<const Routine> routines() {
  return kRoutines;
}

}  // namespace kerntap::blas
