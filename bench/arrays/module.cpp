// What bench/arrays.py calls, so that its contestants in C++ and Python take turns in one process.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <memory>

#include "arrays/problem.hpp"
#include "compute/kernels.hpp"

namespace bench {
namespace {

namespace kt = kerntap;

struct Bench {
  Problem problem;
  std::array<kt::Array, 5> arrays;
  kt::Array result;

  [[nodiscard]] kt::Array expression(Case which) const {
    const auto& [a, b, c, d, e] = arrays;
    switch (which) {
      case Case::kProducts:
        return (a * b) + (c * d) - e;
      case Case::kGelu:
        return 0.5F * a * (1.0F + kt::tanh(kGeluScale * (a + (kGeluCubic * a * a * a))));
      case Case::kSquares:
        return kt::sum((a - b) * (a - b));
      case Case::kBroadcast:
        return (a * b) + c[0];
      case Case::kTransposed:
        return a + b.reshape({problem.columns, problem.rows}).transpose();
      case Case::kChain:
        break;
    }
    kt::Array x = a;
    for (int link = 0; link < kChainLinks; ++link) {
      x = (x * kChainFactor) + kChainTerm;
    }
    return x;
  }

  /// The driver's own call, on a kernel that takes the same six pointers.
  void launch_bare(int repeats) const {
    using Launch = int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                       void*, void**, void**);
    static auto* launch =
        reinterpret_cast<Launch*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
    static const kt::Kernel kernel =
        problem.device
            .compile(
                "__global__ void bare(float* y, float* a, float* b, float* c, float* d, float* e) {"
                "  const int i = blockIdx.x * 256 + threadIdx.x; y[i] = a[i] * b[i] + c[i] * d[i] "
                "- e[i]; }")
            .kernel("bare");
    std::array<void*, 6> pointers = {problem.output.native()};
    std::array<void*, 6> values{};
    for (size_t index = 0; index < pointers.size(); ++index) {
      pointers[index] = index > 0 ? problem.inputs[index - 1].native() : pointers[0];
      values[index] = static_cast<void*>(&pointers[index]);
    }
    void* function = kernel.native();
    void* stream = problem.device.queue().native();
    const auto groups = static_cast<unsigned>(problem.rows * problem.columns / 256);
    for (int repeat = 1; repeat < repeats; ++repeat) {
      if (launch(function, groups, 1, 1, 256, 1, 1, 0, stream, values.data(), nullptr) != 0) {
        throw std::runtime_error("cuLaunchKernel failed");
      }
    }
    launch_by_hand(problem, Case::kProducts);  // The runtime waits only for what it has seen.
  }

  void run(std::string_view who, Case which, int repeats) {
    const bool is_cpu = problem.device.backend() == kt::Backend::kCpu;
    const bool is_fused = who.starts_with("kerntap");
    kt::set_fma(who == "kerntap with FMA");
    for (int repeat = 0; is_fused && repeat < repeats; ++repeat) {
      result = expression(which);
      kt::eval(result);
    }
    for (int repeat = 0; who == "by hand" && repeat < repeats; ++repeat) {
      (is_cpu ? run_by_hand : launch_by_hand)(problem, which);
    }
    for (int repeat = 0; who == "Eigen" && repeat < repeats; ++repeat) {
      run_eigen(problem, which);
    }
    if (who == "bare launch") {
      launch_bare(repeats);
    }
    problem.device.queue().wait();
    result = is_fused ? result : kt::Array::from(problem.output);
  }
};

template <typename Call>
auto reporting(Call call) {
  try {
    return call();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::_Exit(1);
  }
}

}  // namespace
}  // namespace bench

using namespace bench;

#pragma GCC visibility push(default)
extern "C" {

/// Null if there is no such device.
void* bench_open(const char* name, const float* const* inputs, int64_t rows, int64_t columns) {
  return reporting([=]() -> void* {
    const std::optional<kt::Device> device = test::find_device(name);
    if (!device) {
      return nullptr;
    }
    kt::set_device(*device);
    auto made = std::make_unique<Bench>(
        Problem{*device, rows, columns, {}, device->buffer<float>(rows * columns)});
    for (size_t index = 0; index < made->arrays.size(); ++index) {
      const std::span values(inputs[index], static_cast<size_t>(rows * columns));
      made->arrays[index] = kt::Array::from(values, {rows, columns});
      made->problem.inputs[index] = device->buffer(values);
    }
    return made.release();
  });
}

void bench_close(void* handle) {
  const std::unique_ptr<Bench> owner(static_cast<Bench*>(handle));
}

/// Returns the seconds of each repeat.
double bench_run(void* handle, const char* who, int which, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  reporting([=] { static_cast<Bench*>(handle)->run(who, static_cast<Case>(which), repeats); });
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

/// The latest run's first elements.
void bench_result(void* handle, float* target, int64_t count) {
  reporting([=] {
    static_cast<Bench*>(handle)->result.reshape({-1}).slice({{0, count}}).read_bytes(target);
  });
}
}
#pragma GCC visibility pop
