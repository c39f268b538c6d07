// Times the recorder on launches like those of a PyTorch training step, with no GPU:
// training_steps STEPS CHANGING_PERCENT [ranges]. It prints a line of JSON.
//
// A step has 524 launches. Their arguments are of 64 bytes to 4 kB, and 580 bytes on average. In
// the given share of them one word changes from step to step. With `ranges`, each is inside a
// range, as under `emit_nvtx`.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "record/recorder.h"

namespace {

constexpr uint64_t kLaunchesInStep = 524;

/// The thread's own time, in the program and in the kernel.
double cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (1e9 * static_cast<double>(now.tv_sec)) + static_cast<double>(now.tv_nsec);
}

void launch(uint32_t kernel, uint64_t place, uint64_t changing_word) {
  constexpr std::array<uint32_t, 12> kSizes = {64,  64,  96,  128, 128, 160,
                                               256, 256, 384, 640, 704, 4096};
  static std::array<uint64_t, 512> words;
  words[0] = place;
  words[1] = changing_word;
  const kerntap_arg argument{
      .form = KERNTAP_ARG_VALUE, .size = kSizes[place % kSizes.size()], .bytes = words.data()};
  const kerntap_launch record{
      .kernel = kernel, .host_ns = kerntap_recorder_now_ns(), .args = &argument, .arg_count = 1};
  const kerntap_outcome outcome{.launch = kerntap_recorder_launch(&record),
                                .start_ns = record.host_ns + 5'000,
                                .end_ns = record.host_ns + 9'000};
  kerntap_recorder_outcome(&outcome);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "usage: training_steps STEPS CHANGING_PERCENT [ranges]\n");
    return 2;
  }
  const uint64_t steps = std::strtoull(argv[1], nullptr, 10);
  const uint64_t changing_percent = std::strtoull(argv[2], nullptr, 10);
  const kerntap_kernel definition{.backend = KERNTAP_BACKEND_CUDA, .symbol = "elementwise"};
  const uint32_t kernel = kerntap_recorder_kernel(&definition);
  const double begin_ns = cpu_ns();
  for (uint64_t step = 0; step < steps; ++step) {
    for (uint64_t place = 0; place < kLaunchesInStep; ++place) {
      const uint64_t range = argc > 3 ? kerntap_recorder_range_begin("aten::addmm, seq = 4711") : 0;
      launch(kernel, place, place % 100 < changing_percent ? step : 0);
      if (range != 0) {
        kerntap_recorder_range_end(range);
      }
    }
  }
  std::printf("{\"ns_per_launch\": %.1f}\n",
              (cpu_ns() - begin_ns) / static_cast<double>(steps * kLaunchesInStep));
}
