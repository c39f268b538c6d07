// One launch that changes a large buffer of random floats in place, for the benchmark of captures.
// The program's argument is the buffer's size in megabytes. With a second argument, it also times a
// plain copy of the buffer to the host and a write of those bytes to that file.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <vector>

namespace bench {

inline std::vector<float> random_floats(char** argv) {
  std::vector<float> values(std::strtoul(argv[1], nullptr, 10) * 1'000'000 / sizeof(float));
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  for (float& value : values) {
    value = (static_cast<float>(random()) / 0x1p30F) - 1;
  }
  return values;
}

template <typename Work>
void print_time(const char* key, Work work) {
  const auto begin = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begin;
  std::printf("{\"%s\": %.6f}\n", key, taken.count());
}

/// `read` copies the buffer into `values`. That memory has been touched, which makes the copy as
/// quick as it can be.
template <typename Launch, typename Read>
void measure_large_launch(int argc, char** argv, std::vector<float>& values, Launch launch,
                          Read read) {
  print_time("work_seconds", launch);
  if (argc > 2) {
    print_time("work_seconds", [&] {
      read();
      std::ofstream(argv[2], std::ios::binary)
          .write(reinterpret_cast<const char*>(values.data()),
                 static_cast<std::streamsize>(values.size() * sizeof(float)));
    });
  }
}

}  // namespace bench
