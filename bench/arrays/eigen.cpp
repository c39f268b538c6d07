// Eigen's expression templates, with the rows split over the cores.
#include <Eigen/Core>

#include "arrays/problem.hpp"

namespace bench {
namespace {

using Matrix = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Part = Eigen::Map<Matrix, Eigen::Aligned64>;

constexpr int64_t kPartRows = 64;

/// As one functor, since 100 nested templates are more than the compiler inlines.
struct Chain {
  template <typename Packet>
  [[nodiscard]] Packet packetOp(Packet x) const {  // NOLINT(readability-identifier-naming)
    using namespace Eigen::internal;
    for (int link = 0; link < kChainLinks; ++link) {
      x = padd(pmul(x, pset1<Packet>(kChainFactor)), pset1<Packet>(kChainTerm));
    }
    return x;
  }
  float operator()(float x) const { return packetOp(x); }
};

}  // namespace
}  // namespace bench

template <>
struct Eigen::internal::functor_traits<bench::Chain> {
  enum : uint8_t { Cost = 2 * bench::kChainLinks, PacketAccess = 1 };
};

void bench::run_eigen(const Problem& problem, Case which) {
  const auto data = [](const kerntap::Buffer<float>& buffer) {
    return static_cast<float*>(buffer.native());
  };
  double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
  for (int64_t top = 0; top < problem.rows; top += kPartRows) {
    const auto part = [&](const kerntap::Buffer<float>& buffer) {
      return Part(data(buffer) + (top * problem.columns), kPartRows, problem.columns);
    };
    const Part a = part(problem.inputs[0]);
    const Part b = part(problem.inputs[1]);
    Part out = part(problem.output);
    if (which == Case::kProducts) {
      out = (a * b) + (part(problem.inputs[2]) * part(problem.inputs[3])) - part(problem.inputs[4]);
    } else if (which == Case::kGelu) {
      out = 0.5F * a * (1.0F + (kGeluScale * (a + (kGeluCubic * a * a * a))).tanh());
    } else if (which == Case::kChain) {
      out = a.unaryExpr(Chain());
    } else if (which == Case::kSquares) {
      total += (a - b).square().sum();
    } else if (which == Case::kBroadcast) {
      out = (a * b).rowwise() + Part(data(problem.inputs[2]), 1, problem.columns).row(0);
    } else {
      out = a + Part(data(problem.inputs[1]), problem.columns, problem.rows)
                    .middleCols(top, kPartRows)
                    .transpose();
    }
  }
  if (which == Case::kSquares) {
    *data(problem.output) = static_cast<float>(total);
  }
}
