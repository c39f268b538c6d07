// A marked program whose trace grows along one axis: growing AXIS COUNT.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <kerntap/trace.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace {

void launch(long index) {
  const long size = 16 + (8 * (index % 61));
  const kerntap::CpuLaunch mark(
      index % 2 == 0 ? "gemm" : "trsm",
      {.m = size, .n = size, .k = size, .flops = static_cast<double>(2 * size * size * size)});
}

void launch_new_shape(long index) {
  const kerntap::CpuLaunch mark(
      "gemm",
      {.m = 1 + (index % 1000), .n = 1 + (index / 1000), .k = 1 + (index % 997), .flops = 10});
}

void launch_in_new_range(long index) {
  const kerntap::Range step("step " + std::to_string(index));
  const kerntap::Range forward("forward");
  launch(index);
}

void launch_in_new_group(long index) {
  const kerntap::CpuLaunch mark("gemm", {.m = 8, .flops = 10, .group = index});
}

void launch_with_dump(const std::string& label, long index) {
  const kerntap::CpuLaunch mark("gemm", {.m = 8, .flops = 10});
  kerntap::dump(label, std::vector<float>(16, static_cast<float>(index)));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)(long)> steps = {
      {"crash", launch},
      {"shapes", launch_new_shape},
      {"ranges", launch_in_new_range},
      {"groups", launch_in_new_group},
      {"dumps", [](long index) { launch_with_dump("x", index); }},
      {"labels", [](long index) { launch_with_dump("x" + std::to_string(index), index); }}};
  const auto step = argc == 3 ? steps.find(argv[1]) : steps.end();
  if (step == steps.end()) {
    std::fprintf(stderr, "usage: growing crash|shapes|ranges|groups|dumps|labels COUNT\n");
    return 2;
  }
  const long count = std::strtol(argv[2], nullptr, 10);
  for (long index = 0; index < count; ++index) {
    step->second(index);
  }
  if (step->first == "crash") {
    const kerntap::CpuLaunch mark("guilty");
    std::raise(SIGSEGV);
  }
}
