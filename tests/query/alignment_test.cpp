#include "query/alignment.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <set>

namespace kerntap::tool {
namespace {

using Pairs = std::multiset<std::string>;

Shape grid(uint64_t blocks, uint64_t threads) {
  return {.grid = {blocks}, .block = {threads}};
}

Shape product(uint64_t m, uint64_t n) {
  return {.m = m, .n = n, .k = 8};
}

class Alignment : public testing::Test {
 protected:
  /// A kernel with `k` among its sizes is a matrix product.
  KernelOutline kernel(const std::string& name, const std::vector<Shape>& shapes,
                       const std::string& code = "") {
    KernelOutline outline{.call = ByKernel::of(kernels_.emplace_back(
                              read::Kernel{.symbol = name, .name = name, .code = code}))};
    for (const Shape& shape : shapes) {
      const uint64_t threads = shape.grid.empty() ? 0 : shape.grid[0] * shape.block[0];
      outline.shapes.push_back(
          {&shapes_.emplace_back(shape), static_cast<double>(threads), shape.k.has_value()});
    }
    return outline;
  }

  /// Each pair of shapes, as "0.1=2.0" for kernel 0's shape 1 and kernel 2's shape 0.
  static Pairs pairs_of(const std::vector<KernelOutline>& before,
                        const std::vector<KernelOutline>& after) {
    const auto text = [](const std::optional<ShapePlace>& place) {
      return place ? fmt::format("{}.{}", place->kernel, place->shape) : "";
    };
    Pairs pairs;
    for (const KernelPair& kernel : align(before, after)) {
      for (const auto& [first, second] : kernel.shapes) {
        pairs.insert(text(first) + '=' + text(second));
      }
    }
    return pairs;
  }

 private:
  std::deque<read::Kernel> kernels_;
  std::deque<Shape> shapes_;
};

TEST_F(Alignment, KernelsPairByNameInAnyOrder) {
  const Shape one = grid(1, 1);
  EXPECT_EQ(
      pairs_of({kernel("a", {one}), kernel("b", {one})}, {kernel("c", {one}), kernel("a", {one})}),
      (Pairs{"0.0=1.0", "1.0=", "=0.0"}));
}

TEST_F(Alignment, AmongKernelsOfOneNameTheEditedOneIsWhatRemains) {
  const Shape one = grid(1, 1);
  EXPECT_EQ(pairs_of({kernel("k", {one}, "aa"), kernel("k", {one}, "bb")},
                     {kernel("k", {one}, "cc"), kernel("k", {one}, "aa")}),
            (Pairs{"0.0=1.0", "1.0=0.0"}));
}

TEST_F(Alignment, NewGeometriesPairByTheirThreads) {
  EXPECT_EQ(pairs_of({kernel("k", {grid(4, 256), grid(8, 32)})},
                     {kernel("k", {grid(2, 128), grid(8, 128)})}),
            (Pairs{"0.0=0.1", "0.1=0.0"}));
}

TEST_F(Alignment, BesideAnEqualShapeAnotherProblemStaysAlone) {
  EXPECT_EQ(pairs_of({kernel("k", {grid(1, 32), grid(4, 32)})},
                     {kernel("k", {grid(1, 32), grid(9, 32)})}),
            (Pairs{"0.0=0.0", "0.1=", "=0.1"}));
}

TEST_F(Alignment, AProductPairsWithItsTransposeInAnotherRoutine) {
  EXPECT_EQ(pairs_of({kernel("sgemm", {product(2, 3), product(5, 5)})},
                     {kernel("matmul", {product(3, 2)})}),
            (Pairs{"0.0=0.0", "0.1="}));
}

TEST_F(Alignment, ABlasRoutinePairsWithItselfInAnotherPrecision) {
  KernelOutline single = kernel("spotrf", {{.m = 4}});
  KernelOutline wide = kernel("dpotrf", {{.m = 4}});
  EXPECT_EQ(pairs_of({single}, {wide}), (Pairs{"0.0=", "=0.0"}));
  single.is_blas_routine = wide.is_blas_routine = true;
  EXPECT_EQ(pairs_of({single}, {wide}), (Pairs{"0.0=0.0"}));
}

TEST_F(Alignment, AKernelThatLacksShapesPairsOnlyEqualOnes) {
  KernelOutline partial = kernel("k", {grid(4, 32)});
  partial.has_all_shapes = false;
  EXPECT_EQ(pairs_of({partial}, {kernel("k", {grid(2, 64)})}), (Pairs{"0.0=", "=0.0"}));
}

}  // namespace
}  // namespace kerntap::tool
