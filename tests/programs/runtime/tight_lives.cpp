// Programs of the runtime and the arrays for a process that is short of threads or memory, or has
// floating-point traps on. All but `traps-around-driver` run on the CPU.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <complex>
#include <condition_variable>
#include <iostream>
#include <map>
#include <thread>

#include "compute/kernels.hpp"
#include "kerntap/array.hpp"
#include "programs/scenario.hpp"

namespace {

std::atomic<long> threads_left = 1'000'000;

}  // namespace

/// Stands for a system that refuses threads, as one does at its limit of processes.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int pthread_create(pthread_t* thread,
                                                             const pthread_attr_t* attributes,
                                                             void* (*start)(void*),
                                                             void* argument) noexcept {
  static auto* real =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return threads_left-- > 0 ? real(thread, attributes, start, argument) : EAGAIN;
}

namespace test {
namespace {

constexpr size_t kMebibyte = 1 << 20;
constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

kt::Device use_cpu() {
  kt::set_device(kt::Device::open("cpu"));
  return kt::current_device();
}

/// Runs a kernel until that many threads are in it. Returns on how many cores each of them may run.
std::map<std::thread::id, int> meet_threads(const kt::Device& cpu, size_t expected) {
  std::mutex mutex;
  std::condition_variable joined;
  std::map<std::thread::id, int> threads;
  const auto meet = [&](kt::IndexRange) {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    std::unique_lock lock(mutex);
    threads[std::this_thread::get_id()] = CPU_COUNT(&cores);
    joined.notify_all();
    joined.wait_for(lock, std::chrono::seconds(2), [&] { return threads.size() >= expected; });
  };
  cpu.kernel("meet", meet).launch({.grid = {expected * 2}, .block = {1}}).wait();
  return threads;
}

/// The system grants as many threads as the first argument says.
void few_threads(Arguments arguments) {
  const long granted = number(arguments[0]);
  threads_left = granted;
  const kt::Device cpu = use_cpu();
  const size_t team = meet_threads(cpu, static_cast<size_t>(std::max(granted, 1L))).size();
  const kt::Array x = kt::Array::from(std::vector<float>(3'000'000, 1));
  const auto total = kt::sum(x + x).item<long>();

  const auto cell = cpu.buffer(std::array{1.0F});
  const kt::Event filled = cell.fill(2, {.queue = cpu.new_queue()});
  kernel_on(cpu, "saxpy")
      .launch({.grid = {1}, .queue = cpu.new_queue(), .after = {filled}}, cell, cell, 3.0F, 1);
  std::cout << team << ' ' << total << ' ' << cell.to_vector().at(0) << '\n';
}

/// Prints the most cores that any thread of a kernel may use.
void bound_threads(Arguments /*none*/) {
  int most = 0;
  for (const auto& [thread, cores] : meet_threads(use_cpu(), 2)) {
    most = std::max(most, cores);
  }
  std::cout << most << '\n';
}

/// Prints the CPU's memory, and whether there is room for a buffer of that many MiB.
void room(Arguments arguments) {
  const kt::Device cpu = use_cpu();
  std::cout << cpu.info().memory_bytes / kMebibyte;
  try {
    std::ignore = cpu.buffer<char>(static_cast<size_t>(number(arguments[0])) * kMebibyte);
    std::cout << " granted\n";
  } catch (const kt::OutOfMemory&) {
    std::cout << " refused\n";
  }
}

/// Sums 96 batches of 16 MiB, into one lazy total or into a list of them, and drops each batch.
/// Prints the result, and the most MiB that the pool took.
void batches(Arguments arguments) {
  const kt::Device cpu = use_cpu();
  const bool keeps_list = std::string_view(arguments[0]) == "list";
  const std::vector<float> batch(4 * kMebibyte, 1);
  std::vector<kt::Array> totals = {kt::full({}, 0.0F)};
  size_t most_bytes = 0;
  for (int round = 0; round < 96; ++round) {
    const kt::Array x = kt::Array::from(batch);
    if (keeps_list) {
      totals.push_back(kt::sum(x * x));
    } else {
      totals[0] += kt::sum(x * x);
    }
    most_bytes = std::max(most_bytes, cpu.memory_usage().driver_bytes);
  }
  long total = 0;
  for (const kt::Array& one : totals) {
    total += one.item<long>();
  }
  std::cout << total << ' ' << most_bytes / kMebibyte << '\n';
}

/// Every element is valid, so only a lane beside the real ones could trap.
void valid_under_traps(Arguments /*none*/) {
  use_cpu();
  feenableexcept(kTraps);
  for (const int64_t rows : {1, 37, 40'001}) {
    const kt::Array wide = kt::Array::from(std::vector<double>(static_cast<size_t>(rows) * 5, 2));
    const kt::Array narrow = wide.astype<float>();
    kt::eval(narrow);
    // In a chain or a large formula, each value takes one register, which floats would half fill.
    kt::Array chain = narrow;
    kt::Array large = narrow;
    kt::set_max_jit_length(1000);
    for (int step = 0; step < 10; ++step) {
      chain = narrow / (chain * chain);
      chain = chain / +chain;
    }
    for (int step = 0; rows == 1 && step < 90; ++step) {
      large = kt::maximum(large, narrow * (narrow - step));
    }
    for (const kt::Array& result :
         {1 / wide, kt::log(narrow), kt::sum(wide / +wide), kt::pow(wide, -wide),
          kt::prod(1 / wide.reshape({rows, 5}), 1), 1 / wide.reshape({5, rows}).transpose(),
          kt::mean(kt::log(narrow.reshape({rows, 5})), 0), 1 / narrow.astype<std::complex<float>>(),
          chain + wide, kt::log(large) + wide}) {
      kt::eval(result);
    }
    kt::sync();
  }
  std::puts("done");
}

/// One real element divides by zero, in an array so large that the queue's threads compute it.
void invalid_under_traps(Arguments /*none*/) {
  use_cpu();
  std::vector<float> values(3'000'000, 1);
  values.back() = 0;
  const kt::Array x = kt::Array::from(values);
  kt::eval(1 / x);
  kt::sync();
  feenableexcept(kTraps);
  kt::eval(1 / x);
  kt::sync();
}

/// A driver's compiler and threads must not inherit the program's traps.
void traps_around_driver(Arguments arguments) {
  feenableexcept(kTraps);
  kt::set_device(find_device(arguments[0]).value());  // NOLINT(bugprone-unchecked-optional-access)
  const kt::Array x = kt::Array::from(std::vector<float>(1003, 2));
  std::cout << kt::sum(1 / x).item<float>() << ' ' << (fegetexcept() == kTraps) << '\n';
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) try {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"few-threads", few_threads},
                       {"bound-threads", bound_threads},
                       {"room", room},
                       {"batches", batches},
                       {"valid-under-traps", valid_under_traps},
                       {"invalid-under-traps", invalid_under_traps},
                       {"traps-around-driver", traps_around_driver}});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
