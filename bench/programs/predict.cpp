// The cost of a prediction, at sizes that change with each call: predict MODEL KERNEL
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <kerntap/model.hpp>
#include <random>
#include <vector>

namespace {

constexpr size_t kCalls = 2'000'000;

using Sizes = std::array<long, 3>;

template <typename Predict>
double ns_per_call(const std::vector<Sizes>& sizes, Predict predict) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t call = 0; call < kCalls; ++call) {
    const auto [m, n, k] = sizes[call % sizes.size()];
    [[maybe_unused]] const volatile double seconds = predict(m, n, k);
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         kCalls;
}

}  // namespace

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  const auto costs = kerntap::CostModel::load(argv[1]);
  const std::string_view name = argv[2];
  const kerntap::KernelModel& kernel = costs.kernel(name);
  std::mt19937 random(std::random_device{}());
  std::vector<Sizes> sizes(1 << 16);
  for (Sizes& three : sizes) {
    for (long& size : three) {
      size = std::lround(std::exp2(std::uniform_real_distribution<>(5, 11)(random)));
    }
  }
  std::printf(
      "{\"held\": %.1f, \"by_name\": %.1f, \"clock\": %.1f}\n",
      ns_per_call(sizes, [&](long m, long n, long k) { return kernel.predict(m, n, k).seconds; }),
      ns_per_call(sizes,
                  [&](long m, long n, long k) { return costs.predict(name, m, n, k).seconds; }),
      ns_per_call(sizes, [](long /*m*/, long /*n*/, long /*k*/) {
        return static_cast<double>(std::chrono::steady_clock::now().time_since_epoch().count());
      }));
}
