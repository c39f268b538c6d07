// A program that is linked to BLAS and LAPACK, and calls them in the ways that could upset a tap.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <kerntap/trace.hpp>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

#include "programs/blas/blas_routines.hpp"
#include "programs/scenario.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void xerbla_(const char* routine,
                                                               const int* argument);

namespace {

using test::Arguments;
using test::require;
using Gemm = decltype(&dgemm_);

void (*on_error)() = [] {};
std::jmp_buf before_call;

/// A pointer that the loader fills in, and one that a constructor stores.
const volatile Gemm relocated = dgemm_;
const Gemm looked_up = reinterpret_cast<Gemm>(dlsym(RTLD_DEFAULT, "dgemm_"));

[[gnu::noinline]] void multiply(int size, Gemm gemm = dgemm_) {
  const std::vector<double> ones(static_cast<size_t>(size * size), 1);
  std::vector<double> product(ones.size());
  const double one = 1;
  gemm("N", "t", &size, &size, &size, &one, ones.data(), &size, ones.data(), &size, &one,
       product.data(), &size);  // The call site.
  require(product.back() == size);
}

[[gnu::constructor]] void multiply_early() {
  multiply(1);
}

/// Returns INFO.
int factor(int lwork) {
  const int size = 4;
  std::array<double, 16> matrix{};
  std::array<double, 4> tau{};
  std::array<double, 256> work{};
  int info = 0;
  dgeqrf_(&size, &size, matrix.data(), &size, tau.data(), work.data(), &lwork, &info);
  return info;
}

void pointers(Arguments /*arguments*/) {
  multiply(2, relocated);
  multiply(3, looked_up);
  require(relocated == looked_up);
}

void threads(Arguments arguments) {
  std::vector<std::jthread> team;
  for (int size = 2; size < 6; ++size) {
    team.emplace_back([size, count = test::number(arguments[0])] {
      for (long call = 0; call < count; ++call) {
        multiply(size);
      }
    });
  }
}

void forks(Arguments /*arguments*/) {
  const pid_t child = fork();
  multiply(child == 0 ? 2 : 3);
  int status = 0;
  require(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

void queries(Arguments /*arguments*/) {
  require(factor(-1) == 0 && factor(256) == 0 && factor(1) == -7);
}

[[gnu::noinline]] void from_below_the_old_frame(int size) {
  std::array<volatile char, 16384> untouched;
  untouched[0] = 0;
  multiply(size + untouched[0]);
}

/// An error handler leaves the call, and later calls come from deeper in the stack.
void escapes(Arguments /*arguments*/) {
  on_error = [] { std::longjmp(before_call, 1); };  // NOLINT(modernize-avoid-setjmp-longjmp)
  if (setjmp(before_call) == 0) {                   // NOLINT(modernize-avoid-setjmp-longjmp)
    factor(1);
  }
  from_below_the_old_frame(2);
  on_error = [] { throw std::runtime_error("refused"); };
  try {
    factor(1);
  } catch (const std::runtime_error&) {
    from_below_the_old_frame(3);
  }
}

/// The error handler leaves the call in the way that the argument names, or jumps only within
/// itself. Then the program crashes.
void crashes_after_error(Arguments arguments) {
  // NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
  const std::string_view way = arguments[0];
  if (way == "longjmp") {
    on_error = [] { std::longjmp(before_call, 1); };
  } else if (way == "siglongjmp") {
    on_error = [] { siglongjmp(before_call, 1); };
  } else if (way == "throw") {
    on_error = [] { throw std::runtime_error("refused"); };
  } else {
    on_error = [] {
      if (setjmp(before_call) == 0) {
        std::longjmp(before_call, 1);
      }
      std::raise(SIGSEGV);
    };
  }
  try {
    if (setjmp(before_call) == 0) {
      factor(1);
    }
  } catch (const std::runtime_error&) {
    require(way == "throw");
  }
  // NOLINTEND(modernize-avoid-setjmp-longjmp)
  std::raise(SIGSEGV);
}

/// Dot products of 20 flops each.
void dot(int count = 1) {
  const int length = 10;
  const int step = 1;
  const std::vector<double> ones(length, 1);
  for (int call = 0; call < count; ++call) {
    require(ddot_(&length, ones.data(), &step, ones.data(), &step) == length);
  }
}

/// Calls BLAS level 1 on threads that end, and on both sides of a fork. Then it is killed.
void vectors(Arguments /*arguments*/) {
  const std::array<double, 3> sides = {3, 4, 0};
  dot();
  for (int round = 0; round < 2; ++round) {
    const std::array team = {std::jthread(dot, 1000), std::jthread(dot, 1000)};
  }
  const pid_t child = fork();
  dot(2);
  require(cblas_dnrm2(3, sides.data(), 1) == 5);
  if (child != 0) {
    waitpid(child, nullptr, 0);
  }
  std::raise(SIGKILL);
}

void marked_vectors(Arguments /*arguments*/) {
  {
    const kerntap::CpuLaunch owner("owner", {.flops = 1000});
    dot();
  }
  {
    const kerntap::CpuLaunch plain("plain");
    dot();
  }
  {
    kerntap::Range late("late");
    dot();
    late.set({.flops = 500});
  }
  kerntap::pause();
  dot();
  kerntap::resume();
  dot();
  factor(256);
  const kerntap::CpuLaunch unfinished("unfinished", {.flops = 7000});
  dot();
  std::raise(SIGKILL);
}

void crashes(Arguments /*arguments*/) {
  const int size = 8;
  const double one = 1;
  std::array<double, 64> matrix{};
  dgemm_("N", "N", &size, &size, &size, &one, matrix.data(), &size, matrix.data(), &size, &one,
         nullptr, &size);
}

/// After 1,000 small calls, the first of them before `main`, makes one that takes many seconds.
void long_last_call(Arguments /*arguments*/) {
  for (int call = 1; call < 1000; ++call) {
    multiply(2);
  }
  multiply(4000);
}

void marked(Arguments /*arguments*/) {
  {
    const kerntap::CpuLaunch owner("owner", {.flops = 1000});
    multiply(2);
  }
  {
    const kerntap::CpuLaunch plain("plain", {.group = "inner"});
    multiply(3);
  }
  kerntap::pause();
  multiply(4);
  kerntap::resume();
  multiply(5);
  std::printf("%.0f\n", kerntap::total_flops());
}

}  // namespace

void xerbla_(const char* /*routine*/, const int* /*argument*/) {
  on_error();
}

int main(int argc, char** argv) {
  return test::run_scenario(argc, argv,
                            {{"pointers", pointers},
                             {"threads", threads},
                             {"forks", forks},
                             {"queries", queries},
                             {"escapes", escapes},
                             {"crashes_after_error", crashes_after_error},
                             {"vectors", vectors},
                             {"marked_vectors", marked_vectors},
                             {"crashes", crashes},
                             {"long_last_call", long_last_call},
                             {"marked", marked}});
}
