// The routines of BLAS and LAPACK that the test programs call.
#pragma once

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
double ddot_(const int* n, const double* x, const int* incx, const double* y, const int* incy);
double cblas_dnrm2(int n, const double* x, int incx);
void dgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k,
            const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
            const double* beta, double* c, const int* ldc);
void dgeqrf_(const int* m, const int* n, double* a, const int* lda, double* tau, double* work,
             const int* lwork, int* info);
}
// NOLINTEND(readability-identifier-naming)
