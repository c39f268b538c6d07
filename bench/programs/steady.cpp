// Three marked kernels, of which one can be given more work: steady INDEX PERCENT
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <kerntap/trace.hpp>
#include <vector>

namespace {

constexpr size_t kElements = size_t{1} << 21;

/// Bound by the last cache, which other programs share.
void scale(std::vector<double>& values, size_t percent) {
  const kerntap::CpuLaunch launch("scale");
  for (size_t index = 0; index < kElements / 200 * percent; ++index) {
    values[index] = (0.5 * values[index]) + 1;
  }
}

/// Bound by latency.
void chain(std::vector<double>& values, size_t percent) {
  const kerntap::CpuLaunch launch("chain");
  double value = values[0];
  for (size_t step = 0; step < 500 * percent; ++step) {
    value = std::sqrt(value + 1);
  }
  values[0] = value;
}

/// Bound by the core's throughput, which its other thread shares.
void blur(std::vector<double>& values, size_t percent) {
  const kerntap::CpuLaunch launch("blur");
  for (size_t pass = 0; pass < 8 * percent; ++pass) {
    for (size_t index = 0; index < 1024; ++index) {
      values[index] = (values[index + 1024] + values[index + 1025] + values[index]) / 4;
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::array<size_t, 3> percents = {100, 100, 100};
  if (argc == 3) {
    percents[std::strtoul(argv[1], nullptr, 10) % percents.size()] +=
        std::min(std::strtoul(argv[2], nullptr, 10), 100UL);
  }
  std::vector<double> values(kElements, 1);
  for (int round = 0; round < 100; ++round) {
    scale(values, percents[0]);
    chain(values, percents[1]);
    blur(values, percents[2]);
  }
  std::printf("%g\n", values[0]);
}
