// What a routine's row works with: a call's arguments, and the sizes and costs that it derives from
// them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "kerntap/flops.hpp"

namespace kerntap::blas {

/// The arguments that say what a call computes, under BLAS's and LAPACK's names. A letter is in
/// upper case, whether it came as one or as an enum. Those that the routine lacks are zero.
struct Arguments {
  int64_t layout, transa, transb, uplo, side, diag, vect;
  int64_t m, n, k, kl, ku, nrhs, ilo, ihi;
  int64_t lda, ldb, ldc, incx, incy;
  int64_t lwork, lrwork, liwork, info;
  int64_t batch, groups, stridea, strideb;
  // cuBLAS's own. The last two lines are addresses.
  int64_t atype, btype, ctype, compute;
  int64_t ms, ns, ks, batches;
  int64_t handle, operation, alayout, blayout, dlayout;

  [[nodiscard]] flops::Side which_side() const {
    return side == 'L' ? flops::Side::kLeft : flops::Side::kRight;
  }
  /// The order of the square matrix on that side.
  [[nodiscard]] int64_t order() const { return side == 'L' ? m : n; }
  /// The reflectors of a reduction to Hessenberg form.
  [[nodiscard]] double reflectors() const {
    return std::max(flops::Size(ihi) - flops::Size(ilo), 0.0);
  }
  [[nodiscard]] bool is_query() const { return lwork == -1 || lrwork == -1 || liwork == -1; }
};

/// What one call computes. A routine's row fills it in, and checks the leading dimensions as it
/// names each operand.
class Problem {
 public:
  static constexpr int64_t kNone = -1;

  Problem(bool is_complex, bool row_major) : complex_(is_complex), row_major_(row_major) {}

  Problem& sizes(int64_t rows, int64_t columns, int64_t inner = kNone) {
    m = rows;
    n = columns;
    k = inner;
    return *this;
  }

  Problem& costs(flops::Count count) {
    flops = complex_ ? count.complex() : count.real();
    return *this;
  }

  /// For operations on a complex number's two parts, each by itself.
  Problem& costs_per_part(flops::Count count) {
    flops = (complex_ ? 2 : 1) * count.real();
    return *this;
  }

  /// Operands that have no leading dimension, or one that is `least` or more.
  Problem& stored(flops::Size count) {
    elements += count;
    return *this;
  }
  Problem& stored(flops::Size count, const int64_t& leading, int64_t least) {
    shared_elements += &leading == shared[0] || &leading == shared[1] ? double{count} : 0;
    return stored(count).require(leading >= std::max<int64_t>(least, 1), leading);
  }

  Problem& matrix(int64_t rows, int64_t columns, const int64_t& leading) {
    return stored(flops::Size(rows) * flops::Size(columns), leading, row_major_ ? columns : rows);
  }

  /// A matrix that has these sizes once `trans` has been applied to it. If the library has packed
  /// it in a layout of its own, `trans` is P and the leading dimension means nothing.
  Problem& operand(int64_t trans, int64_t rows, int64_t columns, const int64_t& leading) {
    if (trans == 'P') {
      return stored(flops::Size(rows) * flops::Size(columns));
    }
    return trans == 'T' || trans == 'C' ? matrix(columns, rows, leading)  // NOLINT(*-call-argument)
                                        : matrix(rows, columns, leading);
  }

  Problem& packed(flops::Size order) { return stored(triangle_elements(order)); }
  Problem& triangle(int64_t order, const int64_t& leading) {
    return stored(triangle_elements(order), leading, order);
  }
  Problem& band(int64_t rows, int64_t columns, int64_t kl, int64_t ku, const int64_t& leading) {
    return stored(flops::band_elements(rows, columns, kl, ku), leading, kl + ku + 1);
  }

  /// `argument` is a member of the call's Arguments.
  Problem& require(bool holds, const int64_t& argument) {
    invalid = holds || invalid != nullptr ? invalid : &argument;
    return *this;
  }

  [[nodiscard]] bool is_complex() const { return complex_; }

  int64_t m = kNone;
  int64_t n = kNone;
  int64_t k = kNone;
  std::optional<double> flops;
  double elements = 0;
  double result_elements = 0;  ///< Those among them that have the result's type; see Elements.
  /// A batch can use one matrix in all its problems. Such a matrix is identified here by the
  /// address of its leading dimension in the call's Arguments. An unused entry is null.
  std::array<const int64_t*, 2> shared{};
  /// How many of `elements` are in those shared matrices, which a batch counts only once.
  double shared_elements = 0;
  const int64_t* invalid = nullptr;

 private:
  static double triangle_elements(flops::Size order) { return order * (order + 1) / 2; }

  bool complex_;
  bool row_major_;
};

}  // namespace kerntap::blas
