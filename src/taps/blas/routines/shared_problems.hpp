// What several rows of the routines' tables have in common.
//
// `m` and `n` are the rows and columns of the result in BLAS, and of the matrix in LAPACK. `k` is a
// product's inner size, a band's diagonals beside the main one, or the right-hand sides.
#pragma once

#include <algorithm>

#include "taps/blas/routines/problem.hpp"

namespace kerntap::blas {

using Given = const Arguments&;

// BLAS level 1, where a negative length is valid and means none.

inline Problem& vectors(Given a, Problem& p, int count) {
  p.sizes(Problem::kNone, std::max<int64_t>(a.n, 0));
  return p.stored(count * flops::Size(p.n));
}
inline void scalars(Given /*a*/, Problem& p) {
  p.stored(4);
}
inline void move(Given a, Problem& p) {
  vectors(a, p, 2).costs({});
}
inline void axpy(Given a, Problem& p) {
  vectors(a, p, 2).costs(flops::axpy(p.n));
}
inline void dot(Given a, Problem& p) {
  vectors(a, p, 2).costs(flops::dot(p.n));
}
inline void real_scal(Given a, Problem& p) {
  vectors(a, p, 1).costs_per_part(flops::scal(p.n));
}
inline void nrm2(Given a, Problem& p) {
  vectors(a, p, 1).costs_per_part(flops::nrm2(p.n));
}
inline void asum(Given a, Problem& p) {
  vectors(a, p, 1).costs_per_part(flops::asum(p.n));
}
inline void rot(Given a, Problem& p) {
  vectors(a, p, 2).costs_per_part(flops::rot(p.n));
}

// Shapes.

inline Problem& general(Given a, Problem& p) {
  return p.sizes(a.m, a.n).matrix(a.m, a.n, a.lda);
}
inline Problem& updated(Given a, Problem& p) {
  return p.sizes(a.m, a.n).matrix(a.m, a.n, a.ldc);
}
inline Problem& square(Given a, Problem& p) {
  return p.sizes(a.n, a.n).matrix(a.n, a.n, a.lda);
}
inline Problem& symmetric(Given a, Problem& p) {
  return p.sizes(a.n, a.n).triangle(a.n, a.lda);
}
inline Problem& packed(Given a, Problem& p) {
  return p.sizes(a.n, a.n).packed(a.n);
}
inline Problem& banded(Given a, Problem& p) {
  return p.sizes(a.n, a.n, a.k).band(a.n, a.n, a.k, 0, a.lda);
}
inline Problem& right_sides(Given a, Problem& p) {
  return p.sizes(a.n, a.n, a.nrhs).matrix(a.n, a.nrhs, a.ldb);
}
inline Problem& general_system(Given a, Problem& p) {
  return right_sides(a, p.matrix(a.n, a.n, a.lda));
}
inline Problem& symmetric_system(Given a, Problem& p) {
  return right_sides(a, p.triangle(a.n, a.lda));
}
inline Problem& band_system(Given a, Problem& p) {
  return right_sides(a, p.band(a.n, a.n, a.kl, a.kl + a.ku, a.lda));
}
inline Problem& tridiagonal_system(Given a, Problem& p) {
  return right_sides(a, p).stored(flops::band_elements(a.n, a.n, 1, 0));
}
inline Problem& least_squares(Given a, Problem& p) {
  return general(a, p).sizes(a.m, a.n, a.nrhs).matrix(std::max(a.m, a.n), a.nrhs, a.ldb);
}

// BLAS level 2.

inline void gemv(Given a, Problem& p) {
  general(a, p).costs(flops::gemv(a.m, a.n)).stored(a.m).stored(a.n);
  p.result_elements = flops::Size(a.transa == 'T' || a.transa == 'C' ? a.n : a.m);
}
inline void symv(Given a, Problem& p) {
  symmetric(a, p).costs(flops::symv(a.n)).stored(a.n).stored(a.n);
}
inline void sbmv(Given a, Problem& p) {
  banded(a, p).costs(flops::sbmv(a.n, a.k)).stored(a.n).stored(a.n);
}
inline void spmv(Given a, Problem& p) {
  packed(a, p).costs(flops::symv(a.n)).stored(a.n).stored(a.n);
}
inline void trmv(Given a, Problem& p) {
  symmetric(a, p).costs(flops::trmv(a.n)).stored(a.n);
}
inline void tbmv(Given a, Problem& p) {
  banded(a, p).costs(flops::tbmv(a.n, a.k)).stored(a.n);
}
inline void tpmv(Given a, Problem& p) {
  packed(a, p).costs(flops::trmv(a.n)).stored(a.n);
}
inline void ger(Given a, Problem& p) {
  general(a, p).costs(flops::ger(a.m, a.n)).stored(a.m).stored(a.n);
}
inline void syr(Given a, Problem& p) {
  symmetric(a, p).costs(flops::syr(a.n)).stored(a.n);
}
inline void spr(Given a, Problem& p) {
  packed(a, p).costs(flops::syr(a.n)).stored(a.n);
}
inline void syr2(Given a, Problem& p) {
  symmetric(a, p).costs(flops::syr2(a.n)).stored(a.n).stored(a.n);
}
inline void spr2(Given a, Problem& p) {
  packed(a, p).costs(flops::syr2(a.n)).stored(a.n).stored(a.n);
}

// BLAS level 3.

inline void gemm(Given a, Problem& p) {
  p.sizes(a.m, a.n, a.k).costs(flops::gemm(a.m, a.n, a.k));
  p.operand(a.transa, a.m, a.k, a.lda).operand(a.transb, a.k, a.n, a.ldb).matrix(a.m, a.n, a.ldc);
  p.result_elements = flops::Size(a.m) * flops::Size(a.n);
}
inline void gemmt(Given a, Problem& p) {
  p.sizes(a.n, a.n, a.k).costs(flops::gemmt(a.n, a.k));
  p.operand(a.transa, a.n, a.k, a.lda).operand(a.transb, a.k, a.n, a.ldb).triangle(a.n, a.ldc);
}
inline void symm(Given a, Problem& p) {
  p.sizes(a.m, a.n, a.order()).costs(flops::symm(a.which_side(), a.m, a.n));
  p.triangle(a.order(), a.lda).matrix(a.m, a.n, a.ldb).matrix(a.m, a.n, a.ldc);
}
inline void trmm(Given a, Problem& p) {
  p.sizes(a.m, a.n, a.order()).costs(flops::trmm(a.which_side(), a.m, a.n));
  p.triangle(a.order(), a.lda).matrix(a.m, a.n, a.ldb);
}

/// A complex symmetric update has no conjugate transpose, and a Hermitian one no plain transpose.
template <char Barred>
inline void syrk(Given a, Problem& p) {
  p.sizes(a.n, a.n, a.k).costs(flops::syrk(a.n, a.k));
  p.require(!p.is_complex() || a.transa != Barred, a.transa);
  p.operand(a.transa, a.n, a.k, a.lda).triangle(a.n, a.ldc);
}
template <char Barred>
inline void syr2k(Given a, Problem& p) {
  syrk<Barred>(a, p);
  p.costs(flops::syr2k(a.n, a.k)).operand(a.transa, a.n, a.k, a.ldb);
}

// LAPACK.

inline void getrf(Given a, Problem& p) {
  general(a, p).costs(flops::getrf(a.m, a.n));
}
inline void getrs(Given a, Problem& p) {
  general_system(a, p).costs(flops::getrs(a.n, a.nrhs));
}
inline void getri(Given a, Problem& p) {
  square(a, p).costs(flops::getri(a.n));
}
inline void gels(Given a, Problem& p) {
  least_squares(a, p).costs(flops::gels(a.m, a.n, a.nrhs));
}
inline void potrf(Given a, Problem& p) {
  symmetric(a, p).costs(flops::potrf(a.n));
}
inline void sytrf(Given a, Problem& p) {
  symmetric(a, p).costs(flops::sytrf(a.n));
}
inline void sytri(Given a, Problem& p) {
  symmetric(a, p).costs(flops::sytri(a.n));
}
inline void sytrs(Given a, Problem& p) {
  symmetric_system(a, p).costs(flops::sytrs(a.n, a.nrhs));
}
inline void sysv(Given a, Problem& p) {
  symmetric_system(a, p).costs(flops::sysv(a.n, a.nrhs));
}
inline void sptrf(Given a, Problem& p) {
  packed(a, p).costs(flops::sytrf(a.n));
}
inline void sptrs(Given a, Problem& p) {
  right_sides(a, p).costs(flops::sytrs(a.n, a.nrhs)).packed(a.n);
}
inline void spsv(Given a, Problem& p) {
  right_sides(a, p).costs(flops::sysv(a.n, a.nrhs)).packed(a.n);
}
inline void geqrf(Given a, Problem& p) {
  general(a, p).costs(flops::geqrf(a.m, a.n));
}
inline void gelqf(Given a, Problem& p) {
  general(a, p).costs(flops::gelqf(a.m, a.n));
}
inline void orgqr(Given a, Problem& p) {
  general(a, p).sizes(a.m, a.n, a.k).costs(flops::orgqr(a.m, a.n, a.k));
  p.require(a.n <= a.m, a.n).require(a.k <= a.n, a.k);
}
inline void orglq(Given a, Problem& p) {
  general(a, p).sizes(a.m, a.n, a.k).costs(flops::orglq(a.m, a.n, a.k));
  p.require(a.n >= a.m, a.n).require(a.k <= a.m, a.k);
}
inline void ormqr(Given a, Problem& p) {
  p.sizes(a.m, a.n, a.k).costs(flops::ormqr(a.which_side(), a.m, a.n, a.k));
  p.require(a.k <= a.order(), a.k).matrix(a.order(), a.k, a.lda).matrix(a.m, a.n, a.ldc);
}
inline void ormlq(Given a, Problem& p) {
  p.sizes(a.m, a.n, a.k).costs(flops::ormlq(a.which_side(), a.m, a.n, a.k));
  p.require(a.k <= a.order(), a.k).matrix(a.k, a.order(), a.lda).matrix(a.m, a.n, a.ldc);
}

// Reductions to condensed forms. Their Q is that of a QR or LQ factorization, often a smaller one.

inline flops::Count form_square_q(double order) {
  order = std::max(order, 0.0);
  return flops::orgqr(order, order, order);
}
inline flops::Count apply_square_q(Given a, double order) {
  order = std::max(order, 0.0);
  return a.side == 'L' ? flops::ormqr(a.which_side(), order, a.n, order)
                       : flops::ormqr(a.which_side(), a.m, order, order);
}
inline void gehrd(Given a, Problem& p) {
  square(a, p).costs(flops::gehrd(a.n, std::min<double>(a.reflectors() + 1, flops::Size(a.n))));
}
inline void orghr(Given a, Problem& p) {
  square(a, p).costs(form_square_q(a.reflectors()));
}
inline void ormhr(Given a, Problem& p) {
  updated(a, p.matrix(a.order(), a.order(), a.lda)).costs(apply_square_q(a, a.reflectors()));
}
inline void sytrd(Given a, Problem& p) {
  symmetric(a, p).costs(flops::sytrd(a.n));
}
inline void orgtr(Given a, Problem& p) {
  square(a, p).costs(form_square_q(flops::Size(a.n) - 1));
}
inline void ormtr(Given a, Problem& p) {
  updated(a, p.matrix(a.order(), a.order(), a.lda));
  p.costs(apply_square_q(a, flops::Size(a.order()) - 1));
}
inline void gebrd(Given a, Problem& p) {
  general(a, p).costs(flops::gebrd(a.m, a.n));
}
inline void orgbr(Given a, Problem& p) {
  general(a, p).sizes(a.m, a.n, a.k);
  if (a.vect == 'Q') {
    p.costs(a.m >= a.k ? flops::orgqr(a.m, a.n, a.k) : form_square_q(flops::Size(a.m) - 1));
  } else {
    p.costs(a.n > a.k ? flops::orglq(a.m, a.n, a.k) : form_square_q(flops::Size(a.n) - 1));
  }
}
inline void ormbr(Given a, Problem& p) {
  const bool takes_all = a.vect == 'Q' ? a.order() >= a.k : a.order() > a.k;
  p.operand(a.vect == 'Q' ? 'N' : 'T', a.order(), std::min(a.order(), a.k), a.lda);
  updated(a, p).sizes(a.m, a.n, a.k);
  p.costs(takes_all ? flops::ormqr(a.which_side(), a.m, a.n, a.k)
                    : apply_square_q(a, flops::Size(a.order()) - 1));
}

// The routines that state no flops, mostly because those depend on the data.

inline void refined(Given a, Problem& p) {
  symmetric_system(a, p);
}
inline void iterated(Given a, Problem& p) {
  general(a, p);
}
inline void one_square(Given a, Problem& p) {
  square(a, p);
}
inline void two_squares(Given a, Problem& p) {
  square(a, p).matrix(a.n, a.n, a.ldb);
}
/// This also serves a triangle whose leading dimension has another name than `lda`.
inline void one_packed(Given a, Problem& p) {
  packed(a, p);
}
inline void two_packed(Given a, Problem& p) {
  packed(a, p).packed(a.n);
}
inline void sbev(Given a, Problem& p) {
  banded(a, p);
}
inline void stev(Given a, Problem& p) {
  p.sizes(a.n, a.n).stored(flops::band_elements(a.n, a.n, 1, 0));
}
inline void one_triangle(Given a, Problem& p) {
  symmetric(a, p);
}
inline void sygv(Given a, Problem& p) {
  symmetric(a, p).triangle(a.n, a.ldb);
}

}  // namespace kerntap::blas
