// What the benchmark programs share: each prints one line of JSON about its own launches.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace bench {

/// Runs `launch` as often as the first argument says, and `wait` after each batch of the second's
/// size (by default, only at the end). The time includes the waits.
template <typename Launch, typename Wait>
void measure(int argc, char** argv, Launch launch, Wait wait) {
  const long count = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100'000;
  const long batch = argc > 2 ? std::strtol(argv[2], nullptr, 10) : count;
  launch();  // The first one compiles or loads the kernel.
  wait();
  const auto start = std::chrono::steady_clock::now();
  for (long done = 1; done <= count; ++done) {
    launch();
    if (done % batch == 0 || done == count) {
      wait();
    }
  }
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"ns_per_launch\": %.1f, \"peak_bytes\": %ld}\n",
              took.count() / static_cast<double>(count), usage.ru_maxrss * 1024);
}

}  // namespace bench
