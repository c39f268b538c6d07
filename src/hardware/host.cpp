#include "hardware/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <thread>
#include <vector>

#include "read/support/in_parallel.hpp"

namespace kerntap::tool {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kPasses = 6;
constexpr int kSteps = 2'000'000;
/// So many independent sums hide the latency of an instruction, and still fit into the registers.
constexpr size_t kChains = 12;
constexpr long kLeastBytes = 256 << 20;

/// Returns how many flops it did.
template <typename Vector>
[[gnu::always_inline]] inline double multiply_and_add(float factor) {
  std::array<Vector, kChains> chains{};
  for (size_t chain = 0; chain < kChains; ++chain) {
    chains[chain] += static_cast<float>(chain);
  }
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& chain : chains) {
      chain = (chain * factor) + factor;
    }
  }
  Vector sum{};
  for (const Vector& chain : chains) {
    sum += chain;
  }
  [[maybe_unused]] const volatile Vector kept = sum;
  return 2.0 * kSteps * sizeof chains / sizeof(float);
}

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

[[gnu::target("avx512f")]] double with_avx512(float factor) {
  return multiply_and_add<Floats16>(factor);
}

[[gnu::target("fma")]] double with_fma(float factor) {
  return multiply_and_add<Floats8>(factor);
}

double with_widest_vectors() {
  const volatile float factor = 0.5;
  if (__builtin_cpu_supports("avx512f")) {
    return with_avx512(factor);
  }
  return __builtin_cpu_supports("fma") ? with_fma(factor) : multiply_and_add<Floats4>(factor);
}

/// Each thread calls `prepare` to get a function, which does some work and returns its amount. All
/// threads then call theirs together several times, and the fastest round gives the rate.
template <typename Prepare>
double best_rate(size_t threads, Prepare prepare) {
  std::vector<Clock::time_point> times;
  times.reserve(kPasses + 1);
  std::barrier together(static_cast<std::ptrdiff_t>(threads),
                        [&times]() noexcept { times.push_back(Clock::now()); });
  std::vector<double> amounts(threads);
  std::vector<std::jthread> team;
  for (double& amount : amounts) {
    team.emplace_back([&] {
      auto pass = prepare();
      together.arrive_and_wait();
      for (size_t round = 0; round < kPasses; ++round) {
        amount = pass();
        together.arrive_and_wait();
      }
    });
  }
  team.clear();
  std::chrono::duration<double> fastest = times.back() - times.front();
  for (size_t round = 0; round < kPasses; ++round) {
    fastest = std::min<decltype(fastest)>(fastest, times[round + 1] - times[round]);
  }
  return amounts[0] * static_cast<double>(threads) / fastest.count();
}

}  // namespace

double measure_single_flops_per_second() {
  static const double rate = best_rate(read::usable_cores(), [] { return with_widest_vectors; });
  return rate;
}

double measure_bytes_per_second() {
  const size_t threads = read::usable_cores();
  const auto bytes = static_cast<size_t>(
      std::clamp(4 * sysconf(_SC_LEVEL3_CACHE_SIZE), kLeastBytes, 4 * kLeastBytes));
  static const double rate = best_rate(threads, [count = bytes / threads / sizeof(Floats4)] {
    return [values = std::vector<Floats4>(count)]() mutable {
      for (Floats4& value : values) {
        value += 1;
      }
      return 2.0 * static_cast<double>(values.size() * sizeof(Floats4));
    };
  });
  return rate;
}

}  // namespace kerntap::tool
