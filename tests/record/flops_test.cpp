// The formulas are checked by walking the textbook algorithms and counting their steps.
#include <gtest/gtest.h>

#include <complex>
#include <kerntap/flops.hpp>

namespace kerntap::flops {
namespace {

void expect_same(const Count& formula, const Count& counted) {
  EXPECT_EQ(formula.multiplications, counted.multiplications);
  EXPECT_EQ(formula.additions, counted.additions);
}

/// Calls `check` for small sizes in every order of size.
template <typename Check>
void for_all_sizes(Check check) {
  for (int index = 0; index < 7 * 7 * 7; ++index) {
    SCOPED_TRACE(index);
    check(index % 7, index / 7 % 7, index / 49);
  }
}

TEST(Flops, BandsCountTheirElements) {
  for_all_sizes([](int m, int n, int kl) {
    double elements = 0;
    for (int at = 0; at < m * n; ++at) {
      const int below = (at % m) - (at / m);
      elements += below <= kl && below >= -2 ? 1 : 0;
    }
    expect_same(gbmv(m, n, kl, 2), {elements, elements});
  });
}

TEST(Flops, LuCountsAReciprocalForEachPivot) {
  for_all_sizes([](int m, int n, int /*k*/) {
    const int rows = n + m;
    Count counted;
    for (int pivot = 1; pivot <= n; ++pivot) {
      counted = counted + Count{1} + scal(rows - pivot) + ger(rows - pivot, n - pivot);
    }
    expect_same(getrf(rows, n), counted);
    expect_same(getrf(n, rows), counted);  // The note counts a wide matrix as its transpose.
  });
}

TEST(Flops, CholeskyIsItsColumnsOneByOne) {
  for_all_sizes([](int n, int kd, int /*k*/) {
    Count counted;
    for (int column = 1; column <= n; ++column) {
      const int below = std::min(kd, n - column);
      counted = counted + Count{1} + scal(below) + syr(below);
    }
    expect_same(pbtrf(n, kd), counted);
    expect_same(potrf(n), pbtrf(n, n));
  });
}

TEST(Flops, BlockedAlgorithmsAddUpToTheWhole) {
  for_all_sizes([](int a, int b, int k) {
    expect_same(potrf(a + b), potrf(a) + trsm(Side::kRight, b, a) + syrk(b, a) + potrf(b));
    expect_same(trsm(Side::kLeft, a + b, k),
                trsm(Side::kLeft, a, k) + gemm(b, k, a) + trsm(Side::kLeft, b, k));
    expect_same(trsm(Side::kLeft, a, 1), trsv(a));
    expect_same(potrs(a, k), trtrs(a, k) + trtrs(a, k));
    expect_same(syr2k(a, 1), syr2(a));
  });
}

TEST(Flops, TotalsAreThoseThatTheWorkingNotePrints) {
  const double m = 90;
  const double n = 60;
  const double k = 30;
  EXPECT_EQ(getri(n).real(), (4 * n * n * n / 3) - (n * n) + (5 * n / 3));
  EXPECT_EQ(potri(n).real(), (2 * n * n * n / 3) + (n * n / 2) + (5 * n / 6));
  EXPECT_EQ(sytrf(n).real(), (n * n * n / 3) + (n * n / 2) + (19 * n / 6));
  EXPECT_EQ(trtri(n).real(), (n * n * n / 3) + (2 * n / 3));
  EXPECT_EQ(geqrf(m, n).real(),
            (2 * m * n * n) - (2 * n * n * n / 3) + (m * n) + (n * n) + (14 * n / 3));
  EXPECT_EQ(gelqf(m, n).real(), (2 * m * n * n) - (2 * n * n * n / 3) + (2 * m * n) + (17 * n / 3));
  EXPECT_EQ(orgqr(m, n, k).real(), (4 * m * n * k) - (2 * (m + n) * k * k) + (4 * k * k * k / 3) +
                                       (3 * n * k) - (m * k) - (k * k) - (4 * k / 3));
  EXPECT_EQ(gehrd(n, n).real(), (10 * n * n * n / 3) - (n * n / 2) - (11 * n / 6));
  EXPECT_EQ(sytrd(n).real(), (4 * n * n * n / 3) + (7 * n * n / 2) - (17 * n / 6));
  EXPECT_EQ(gebrd(n, m).real(),
            (4 * m * n * n) - (4 * n * n * n / 3) + (3 * n * n) - (m * n) + (25 * n / 3));
  EXPECT_EQ(ormqr(Side::kLeft, m, n, k).real(), (4 * n * m * k) - (2 * n * k * k) + (3 * n * k));
}

TEST(Flops, SizesOfAnyTypeAndComplexScalars) {
  static_assert(gemm(200, 100U, size_t{300}).of<float>() == 12e6);
  EXPECT_EQ(gemm(2, 3, 4).of<std::complex<double>>(), 8 * 24);
  EXPECT_EQ(gemm(1 << 30, 1 << 30, 1 << 30).real(), 0x1p91);
}

}  // namespace
}  // namespace kerntap::flops
