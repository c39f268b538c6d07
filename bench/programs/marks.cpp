// Times one way of marking an empty region: marks HOW COUNT [THREADS]. It prints a line of JSON.
#include <x86intrin.h>

#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <kerntap/trace.hpp>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

#ifdef KERNTAP_BENCH_LTTNG
#include "lttng_probes.h"
#endif

namespace {

/// Sizes change from one region to the next, as they do in a sparse solver.
struct Sizes {
  explicit Sizes(long index)
      : m(130 + (index & 255)), n(130 + ((index >> 2) & 127)), k(32 + (index & 63)) {}
  [[nodiscard]] double flops() const { return static_cast<double>(2 * m * n * k); }

  long m;
  long n;
  long k;
};

void two_reads(const Sizes& /*sizes*/) {
  const auto begin = __rdtsc();
  const auto end = __rdtsc();
  asm volatile("" : : "r"(begin), "r"(end));
}

void kerntap_launch(const Sizes& sizes) {
  const kerntap::CpuLaunch launch(
      "gemm", {.m = sizes.m, .n = sizes.n, .k = sizes.k, .flops = sizes.flops()});
}

#ifdef KERNTAP_BENCH_LTTNG
void lttng_events(const Sizes& sizes) {
  lttng_ust_tracepoint(bench, begin, sizes.m, sizes.n, sizes.k, sizes.flops());
  lttng_ust_tracepoint(bench, end);
}
#endif

/// The mean over the threads, which start together.
template <void (*Region)(const Sizes&)>
double ns_per_region(long count, long threads) {
  std::vector<double> took_ns(static_cast<size_t>(threads));
  std::barrier start(threads);
  {
    std::vector<std::jthread> team;
    for (double& own_ns : took_ns) {
      team.emplace_back([&] {
        Region(Sizes(0));  // The first one creates the file.
        start.arrive_and_wait();
        const auto begin = std::chrono::steady_clock::now();
        for (long index = 0; index < count; ++index) {
          Region(Sizes(index));
        }
        own_ns = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin)
                     .count();
      });
    }
  }
  return std::reduce(took_ns.begin(), took_ns.end()) / static_cast<double>(count * threads);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view how = argc > 2 ? argv[1] : "";
  auto* measure = how == "counter" ? ns_per_region<two_reads> : nullptr;
  measure = how == "kerntap" ? ns_per_region<kerntap_launch> : measure;
#ifdef KERNTAP_BENCH_LTTNG
  measure = how == "lttng" ? ns_per_region<lttng_events> : measure;
#endif
  if (measure == nullptr) {
    std::fprintf(stderr, "usage: marks counter|kerntap|lttng COUNT [THREADS]\n");
    return 2;
  }
  const long threads = argc > 3 ? std::strtol(argv[3], nullptr, 10) : 1;
  std::printf("{\"ns_per_launch\": %.2f}\n", measure(std::strtol(argv[2], nullptr, 10), threads));
}
