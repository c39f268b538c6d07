// Operation counts for BLAS and LAPACK, by LAPACK Working Note 41. It needs no library.
//
//   kerntap::flops::gemm(m, n, k).real()       2mnk
//   kerntap::flops::potrf(n).of<Scalar>()      for float, double or std::complex of either
//
// Sizes are those of the routine's arguments, in the same order. As in the note, scaling by alpha
// and beta is left out, and so is what a unit diagonal saves. A Hermitian routine has the count of
// its symmetric twin, a packed one that of the full one, and `ung` and `unm` those of `org` and
// `orm`.
#pragma once

#include <algorithm>
#include <type_traits>

namespace kerntap::flops {

/// Multiplications (with divisions and square roots) and additions of the routine's own scalars.
struct Count {
  double multiplications = 0;
  double additions = 0;

  [[nodiscard]] constexpr double real() const { return multiplications + additions; }

  /// A complex product takes six real operations, and a sum two.
  [[nodiscard]] constexpr double complex() const { return (6 * multiplications) + (2 * additions); }

  /// `real` for float and double, and `complex` for std::complex.
  template <typename Scalar>
  [[nodiscard]] constexpr double of() const {
    constexpr bool kReal = std::is_arithmetic_v<Scalar>;
    static_assert(kReal || std::is_constructible_v<Scalar, float, float>,
                  "this is neither a built-in number nor complex: call real() or complex()");
    return kReal ? real() : complex();
  }

  constexpr Count operator+(const Count& other) const {
    return {multiplications + other.multiplications, additions + other.additions};
  }
};

/// Any integer, as a double, so that products cannot overflow.
class Size {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it stands for a plain number.
  template <typename Number>
  constexpr Size(Number size) : size_(static_cast<double>(size)) {}
  constexpr operator double() const { return size_; }
  // NOLINTEND(google-explicit-constructor)

 private:
  double size_;
};

/// The side on which the symmetric, triangular or orthogonal matrix stands.
enum class Side { kLeft, kRight };

// NOLINTBEGIN(readability-math-missing-parentheses): these read best as polynomials. Each divides
// last, so that a whole count comes out exact.

// BLAS level 1.

constexpr Count axpy(Size n) {
  return {n, n};
}
constexpr Count dot(Size n) {
  return {n, n};
}
constexpr Count scal(Size n) {
  return {n, 0};
}
constexpr Count nrm2(Size n) {
  return {n, n};
}
constexpr Count asum(Size n) {
  return {0, n};
}
constexpr Count rot(Size n) {
  return {4 * n, 2 * n};
}

// BLAS level 2.

/// How many elements of an m by n matrix lie within `kl` diagonals below the main one and `ku`
/// above.
constexpr double band_elements(Size m, Size n, Size kl, Size ku) {
  const auto corner = [](double order, double depth) {
    const double rest = std::max(order - depth, 0.0);
    order = std::max(order, 0.0);
    return (order * (order + 1) - rest * (rest + 1)) / 2;
  };
  return m * n - corner(m - kl - 1, n) - corner(n - ku - 1, m);
}

constexpr Count gemv(Size m, Size n) {
  return {m * n, m * n};
}
constexpr Count gbmv(Size m, Size n, Size kl, Size ku) {
  return gemv(band_elements(m, n, kl, ku), 1);
}
constexpr Count symv(Size n) {
  return gemv(n, n);
}
constexpr Count sbmv(Size n, Size k) {
  return gbmv(n, n, k, k);
}
constexpr Count tbmv(Size n, Size k) {
  const double elements = band_elements(n, n, k, 0);
  return {elements, elements - n};
}
constexpr Count trmv(Size n) {
  return tbmv(n, n);
}
constexpr Count tbsv(Size n, Size k) {
  return tbmv(n, k);
}
constexpr Count trsv(Size n) {
  return trmv(n);
}
constexpr Count ger(Size m, Size n) {
  return gemv(m, n);
}
constexpr Count syr(Size n) {
  return {n * (n + 1) / 2, n * (n + 1) / 2};
}
constexpr Count syr2(Size n) {
  return {n * n, n * n + n};
}

// BLAS level 3.

constexpr Count gemm(Size m, Size n, Size k) {
  return {m * n * k, m * n * k};
}
constexpr Count symm(Side side, Size m, Size n) {
  return gemm(m, n, side == Side::kLeft ? m : n);
}
constexpr Count syrk(Size n, Size k) {
  return gemm(n * (n + 1) / 2, 1, k);
}
constexpr Count gemmt(Size n, Size k) {
  return syrk(n, k);
}
constexpr Count syr2k(Size n, Size k) {
  return {k * n * n, k * n * n + n};
}
constexpr Count trmm(Side side, Size m, Size n) {
  const double order = side == Side::kLeft ? m : n;
  return {m * n * (order + 1) / 2, m * n * (order - 1) / 2};
}
constexpr Count trsm(Side side, Size m, Size n) {
  return trmm(side, m, n);
}

// LU.

constexpr Count getrf(Size m, Size n) {
  const double s = std::min<double>(m, n);
  const double l = std::max<double>(m, n);
  return {s * (3 * s * l - s * s - 3 * s + 3 * l + 4) / 6, s * (3 * s * l - s * s - 3 * l + 1) / 6};
}
constexpr Count getrs(Size n, Size nrhs) {
  return {nrhs * n * n, nrhs * n * (n - 1)};
}
constexpr Count gesv(Size n, Size nrhs) {
  return getrf(n, n) + getrs(n, nrhs);
}
constexpr Count getri(Size n) {
  return {n * (4 * n * n + 3 * n + 5) / 6, n * (4 * n * n - 9 * n + 5) / 6};
}
constexpr Count gbtrs(Size n, Size kl, Size ku, Size nrhs) {
  const double elements = band_elements(n, n, kl, kl + ku);
  return {nrhs * elements, nrhs * (elements - n)};
}
constexpr Count trtrs(Size n, Size nrhs) {
  return trsm(Side::kLeft, n, nrhs);
}
constexpr Count trtri(Size n) {
  return {n * (n + 1) * (n + 2) / 6, n * (n - 1) * (n - 2) / 6};
}

// Cholesky.

constexpr Count potrf(Size n) {
  return {n * (n + 1) * (n + 2) / 6, n * (n * n - 1) / 6};
}
constexpr Count potrs(Size n, Size nrhs) {
  return {nrhs * n * (n + 1), nrhs * n * (n - 1)};
}
constexpr Count posv(Size n, Size nrhs) {
  return potrf(n) + potrs(n, nrhs);
}
constexpr Count potri(Size n) {
  return {n * (n + 1) * (n + 2) / 3, n * (2 * n * n - 3 * n + 1) / 6};
}
constexpr Count pbtrf(Size n, Size kd) {
  const double k = std::min<double>(kd, n);
  return {(k + 1) * (k + 2) * (3 * n - 2 * k) / 6, k * (k + 1) * (3 * n - 2 * k - 1) / 6};
}
constexpr Count pbtrs(Size n, Size kd, Size nrhs) {
  const Count one = tbsv(n, kd);
  return {2 * nrhs * one.multiplications, 2 * nrhs * one.additions};
}
constexpr Count pbsv(Size n, Size kd, Size nrhs) {
  return pbtrf(n, kd) + pbtrs(n, kd, nrhs);
}
constexpr Count pttrf(Size n) {
  const double below = std::max(n - 1, 0.0);
  return {2 * below, below};
}
constexpr Count pttrs(Size n, Size nrhs) {
  const double below = std::max(n - 1, 0.0);
  return {nrhs * (n + 2 * below), 2 * nrhs * below};
}
constexpr Count ptsv(Size n, Size nrhs) {
  return pttrf(n) + pttrs(n, nrhs);
}

// Symmetric indefinite.

constexpr Count sytrf(Size n) {
  return {n * (n * n + 3 * n + 20) / 6, n * (n * n - 1) / 6};
}
constexpr Count sytrs(Size n, Size nrhs) {
  return potrs(n, nrhs);
}
constexpr Count sysv(Size n, Size nrhs) {
  return sytrf(n) + sytrs(n, nrhs);
}
constexpr Count sytri(Size n) {
  return {n * (n * n + 2) / 3, n * (n * n - 1) / 3};
}

// QR and LQ.

constexpr Count geqrf(Size m, Size n) {
  if (m >= n) {
    return {n * (6 * m * n - 2 * n * n + 6 * m + 3 * n + 23) / 6,
            n * (6 * m * n - 2 * n * n + 3 * n + 5) / 6};
  }
  return {m * (6 * m * n - 2 * m * m + 12 * n - 3 * m + 23) / 6,
          m * (6 * m * n - 2 * m * m + 6 * n - 3 * m + 5) / 6};
}
constexpr Count gelqf(Size m, Size n) {
  if (m >= n) {
    return {n * (6 * m * n - 2 * n * n + 6 * m + 3 * n + 29) / 6,
            n * (6 * m * n - 2 * n * n + 6 * m - 3 * n + 5) / 6};
  }
  return {m * (6 * m * n - 2 * m * m + 12 * n - 3 * m + 29) / 6,
          m * (6 * m * n - 2 * m * m + 3 * m + 5) / 6};
}
constexpr Count orgqr(Size m, Size n, Size k) {
  const double leading = 6 * m * n - 3 * (m + n) * k + 2 * k * k;
  return {k * (leading + 6 * n - 3 * k - 5) / 3, k * (leading + 3 * (n - m) + 1) / 3};
}
constexpr Count orglq(Size m, Size n, Size k) {
  const double leading = 6 * m * n - 3 * (m + n) * k + 2 * k * k;
  return {k * (leading + 3 * (m + n) - 3 * k - 2) / 3, k * (leading + 3 * (m - n) + 1) / 3};
}
constexpr Count ormqr(Side side, Size m, Size n, Size k) {
  if (side == Side::kLeft) {
    return {n * k * (2 * m - k + 2), n * k * (2 * m - k + 1)};
  }
  return {m * k * (2 * n - k + 1) + k * (2 * n - k + 1) / 2, m * k * (2 * n - k + 1)};
}
constexpr Count ormlq(Side side, Size m, Size n, Size k) {
  return ormqr(side, m, n, k);
}
constexpr Count gels(Size m, Size n, Size nrhs) {
  const double s = std::min<double>(m, n);
  const double l = std::max<double>(m, n);
  return (m >= n ? geqrf(m, n) : gelqf(m, n)) + ormqr(Side::kLeft, l, nrhs, s) + trtrs(s, nrhs);
}

// Reductions to Hessenberg, tridiagonal and bidiagonal form, less the working note's constant
// terms.

/// Of rows and columns that are not yet triangular, the matrix has `active`: ihi - ilo + 1.
constexpr Count gehrd(Size n, Size active) {
  const double a = active;
  const double outside = a * a * (n - a);
  return {a * (10 * a * a + 3 * a - 7) / 6 + outside, a * (5 * a * a - 3 * a - 2) / 3 + outside};
}
constexpr Count sytrd(Size n) {
  return {n * (4 * n * n + 15 * n - 1) / 6, n > 1 ? n * (2 * n * n + 3 * n - 8) / 3 : 0};
}
constexpr Count gebrd(Size m, Size n) {
  const double s = std::min<double>(m, n);
  const double l = std::max<double>(m, n);
  return {s * (6 * l * s - 2 * s * s + 6 * s + 20) / 3,
          s * (6 * l * s - 2 * s * s + 3 * s - 3 * l + 5) / 3};
}

// NOLINTEND(readability-math-missing-parentheses)

}  // namespace kerntap::flops
