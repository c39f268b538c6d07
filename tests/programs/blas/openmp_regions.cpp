// OpenMP regions whose threads call BLAS, inside marks of the thread that begins them.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <kerntap/trace.hpp>
#include <thread>

#include "programs/blas/blas_routines.hpp"
#include "programs/scenario.hpp"

// clang-tidy has no omp.h.
extern "C" int omp_get_thread_num();
extern "C" void omp_set_max_active_levels(int levels);

namespace {

using test::Arguments;
using test::require;

constexpr int kThreads = 3;
constexpr int kTasks = 6;

/// A product of 16 flops, and a dot product of 8.
void work() {
  const int size = 2;
  const int length = 4;
  const int step = 1;
  const double one = 1;
  const std::array<double, 4> ones = {1, 1, 1, 1};
  std::array<double, 4> product{};
  dgemm_("N", "N", &size, &size, &size, &one, ones.data(), &size, ones.data(), &size, &one,
         product.data(), &size);
  require(ddot_(&length, product.data(), &step, ones.data(), &step) == 8);
}

void work_on_each_thread() {
#pragma omp parallel num_threads(kThreads)
  work();
}

/// The thread that makes the tasks waits for them, so the workers run them after the region's
/// function has returned.
void work_in_tasks() {
  std::atomic<int> done = 0;
#pragma omp parallel num_threads(kThreads)
  if (omp_get_thread_num() == 0) {
    for (int task = 0; task < kTasks; ++task) {
#pragma omp task shared(done)
      {
        work();
        ++done;
      }
    }
    while (done < kTasks) {
      std::this_thread::yield();
    }
  }
}

/// Each kind of region has its own function in GNU's runtime. It does the work 24 times.
void work_in_every_kind_of_region() {
  work_on_each_thread();
  work_in_tasks();
#pragma omp parallel for schedule(dynamic) num_threads(kThreads)
  for (int turn = 0; turn < 4; ++turn) {
    work();
  }
#pragma omp parallel sections num_threads(kThreads)
  {
    work();
#pragma omp section
    work();
  }
  int sum = 0;
#pragma omp parallel reduction(task, + : sum) num_threads(kThreads)
  {
#pragma omp task in_reduction(+ : sum)
    {
      work();
      ++sum;
    }
  }
  require(sum == kThreads, sum);
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  work_on_each_thread();
}

void owned(Arguments /*arguments*/) {
  {
    const kerntap::Range phase("phase");
    const kerntap::CpuLaunch whole("whole", {.flops = 1000, .group = "solver"});
    work_in_every_kind_of_region();
  }
  std::printf("%.0f\n", kerntap::total_flops());
}

/// A mark that states its flops at its end has a thread of its own beside it, and a region follows.
void bystanders(Arguments /*arguments*/) {
  {
    const kerntap::Range phase("phase");
    kerntap::CpuLaunch whole("whole");
    work_on_each_thread();
    std::jthread(work_on_each_thread).join();
    whole.set({.flops = 1000});
  }
  work_on_each_thread();
}

/// Every thread has marks of its own inside the region, and none of them encloses another thread.
void inner_marks(Arguments /*arguments*/) {
  const kerntap::Range phase("phase");
#pragma omp parallel num_threads(kThreads)
  if (omp_get_thread_num() == 0) {
    const kerntap::Range part("part");
    const kerntap::CpuLaunch tile("tile", {.flops = 100});
#pragma omp barrier
#pragma omp barrier
  } else {
#pragma omp barrier
    work();
    {
      const kerntap::Range part("part");
      const kerntap::CpuLaunch tile("tile", {.flops = 100});
      work();
    }
#pragma omp barrier
  }
  std::printf("%.0f\n", kerntap::total_flops());
}

/// The thread that began the region records nothing in it, and a worker crashes.
void worker_crashes(Arguments /*arguments*/) {
  const kerntap::Range phase("phase");
  const kerntap::CpuLaunch whole("whole", {.flops = 1000});
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    work();
    std::raise(SIGKILL);
  }
}

/// Many launches in one region, for a trace that keeps only its newest.
void long_region(Arguments /*arguments*/) {
  const kerntap::Range phase("phase");
  const kerntap::CpuLaunch whole("whole", {.flops = 1000});
#pragma omp parallel num_threads(2)
  for (int turn = 0; turn < 30'000; ++turn) {
    work();
  }
}

/// Begins regions as Clang's and Intel's compilers do. The argument is the path of their runtime.
void llvm_calls(Arguments arguments) {
  using Word = intptr_t;
  struct Location {
    std::array<int32_t, 4> flags{0, 2, 0, 0};
    const char* source = ";unknown;unknown;0;0;;";
  } location;
  void* runtime = dlopen(arguments[0], RTLD_NOW);
  require(runtime != nullptr);
  const auto fork = reinterpret_cast<void (*)(Location*, int32_t, void*, ...)>(
      dlsym(runtime, "__kmpc_fork_call"));
  const auto no_words = +[](const int32_t* /*thread*/, const int32_t* /*in_team*/) { work(); };
  const auto seven_words = +[](const int32_t* /*thread*/, const int32_t* in_team, Word a, Word b,
                               Word c, Word d, Word e, Word f, Word g) {
    require(*in_team < kThreads &&
            std::array{a, b, c, d, e, f, g} == std::array<Word, 7>{1, 2, 3, 4, 5, 6, 7});
    work();
  };
  const kerntap::Range phase("phase");
  const kerntap::CpuLaunch whole("whole", {.flops = 1000});
  fork(&location, 0, reinterpret_cast<void*>(no_words));
  fork(&location, 7, reinterpret_cast<void*>(seven_words), 1L, 2L, 3L, 4L, 5L, 6L, 7L);
}

}  // namespace

int main(int argc, char** argv) {
  return test::run_scenario(argc, argv,
                            {{"owned", owned},
                             {"bystanders", bystanders},
                             {"inner_marks", inner_marks},
                             {"worker_crashes", worker_crashes},
                             {"long_region", long_region},
                             {"llvm_calls", llvm_calls}});
}
