// The runtime's launches and allocations against the bare API's launch, in turns in one process:
// compute DEVICE TURNS. It prints a line of JSON for each turn, in nanoseconds.
#include <CL/cl.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <random>

#include "compute/kernels.hpp"
#include "programs/opencl/opencl.hpp"

#ifdef KERNTAP_HAS_CUDA
#include <cuda.h>
#endif

namespace {

namespace kt = kerntap;

constexpr int kLaunches = 2000;
constexpr int kThreads = 32;

using Handles = std::array<void*, 2>;

/// One of the four arguments changes at each launch.
float next_factor() {
  static float factor = 1;
  return factor = -factor;
}

/// Each does kLaunches of its kind, and waits for them.
using Contestants = std::map<std::string, std::function<void()>>;

template <typename Launch, typename Wait>
std::function<void()> batch(const Launch& launch, const Wait& wait) {
  return [launch, wait] {
    for (int index = 0; index < kLaunches; ++index) {
      launch();
    }
    wait();
  };
}

/// The untimed one has a queue without profiling, and asks for no event.
void add_bare_opencl(Contestants& all, const kt::Device& device, const kt::Kernel& kernel,
                     const Handles& buffers) {
  auto* context = static_cast<cl_context>(device.native());
  auto* handle = static_cast<cl_kernel>(kernel.native());
  cl_device_id id = nullptr;
  test::check(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id),
                               static_cast<void*>(&id), nullptr));
  for (const bool timed : {false, true}) {
    const cl_command_queue_properties flags = timed ? CL_QUEUE_PROFILING_ENABLE : 0;
    cl_command_queue queue = test::create(clCreateCommandQueue, context, id, flags);
    const auto launch = [=] {
      const size_t size = kThreads;
      cl_event event = nullptr;
      test::set_args(handle, buffers[0], buffers[1], next_factor(), kThreads);
      test::check(clEnqueueNDRangeKernel(queue, handle, 1, nullptr, &size, &size, 0, nullptr,
                                         timed ? &event : nullptr));
      test::check(timed ? clReleaseEvent(event) : CL_SUCCESS);
    };
    all[timed ? "bare_timed" : "bare"] = batch(launch, [queue] { test::check(clFinish(queue)); });
  }
}

#ifdef KERNTAP_HAS_CUDA
#define DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

/// The timed one stands between two events, which it uses again and again.
void add_bare_cuda(Contestants& all, const kt::Kernel& kernel, const Handles& buffers) {
  CUstream stream = nullptr;
  std::array<CUevent, 2> events{};
  test::check(DRIVER_FUNCTION(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING));
  for (CUevent& event : events) {
    test::check(DRIVER_FUNCTION(cuEventCreate)(&event, CU_EVENT_DEFAULT));
  }
  const auto launch = [=, call = DRIVER_FUNCTION(cuLaunchKernel),
                       function = static_cast<CUfunction>(kernel.native())] {
    Handles data = buffers;
    float factor = next_factor();
    int count = kThreads;
    std::array<void*, 4> values = {static_cast<void*>(data.data()), static_cast<void*>(&data[1]),
                                   &factor, &count};
    test::check(call(function, 1, 1, 1, kThreads, 1, 1, 0, stream, values.data(), nullptr));
  };
  const auto timed = [=, record = DRIVER_FUNCTION(cuEventRecord)] {
    test::check(record(events[0], stream));
    launch();
    test::check(record(events[1], stream));
  };
  const auto wait = [stream, call = DRIVER_FUNCTION(cuStreamSynchronize)] {
    test::check(call(stream));
  };
  all["bare"] = batch(launch, wait);
  all["bare_timed"] = batch(timed, wait);
}
#endif

void compete(const kt::Device& device, long turns) {
  const kt::Kernel saxpy = test::kernel_on(device, "saxpy");
  const auto x = device.buffer(std::vector<float>(kThreads));
  const auto y = device.buffer(std::vector<float>(kThreads));
  const kt::Kernel twin =
      device.compile(test::in_dialect(device, test::kKernels), "-DBARE").kernel("saxpy");
  Contestants all;
  for (const bool timed : {false, true}) {
    const kt::Queue queue = device.new_queue({.timed = timed});
    const auto launch = [&, queue] {
      saxpy.launch({.grid = {1}, .block = {kThreads}, .queue = queue}, y, x, next_factor(),
                   kThreads);
    };
    all[timed ? "timed" : "untimed"] = batch(launch, [queue] { queue.wait(); });
  }
  all["allocation"] = batch([&device] { std::ignore = device.buffer<float>(1000); }, [] {});
  if (device.backend() == kt::Backend::kOpenCl) {
    add_bare_opencl(all, device, twin, {y.native(), x.native()});
  }
#ifdef KERNTAP_HAS_CUDA
  if (device.backend() == kt::Backend::kCuda) {
    add_bare_cuda(all, twin, {y.native(), x.native()});
  }
#endif
  std::vector<std::pair<std::string, std::function<void()>>> order(all.begin(), all.end());
  std::mt19937 shuffler(static_cast<unsigned>(turns));
  for (long turn = -3; turn < turns; ++turn) {  // The first ones warm up.
    std::ranges::shuffle(order, shuffler);
    std::string line;
    for (const auto& [name, run] : order) {
      const auto start = std::chrono::steady_clock::now();
      run();
      const std::chrono::duration<double, std::nano> took =
          std::chrono::steady_clock::now() - start;
      line += (line.empty() ? "{\"" : ", \"") + name +
              "\": " + std::to_string(took.count() / kLaunches);
    }
    if (turn >= 0) {
      std::printf("%s}\n", line.c_str());
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  test::require(argc == 3);
  if (const std::optional<kt::Device> device = test::find_device(argv[1])) {
    compete(*device, test::number(argv[2]));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
