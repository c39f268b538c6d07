// A library that launches on threads that run no Python code, or that never return to it.
#include <kerntap/trace.hpp>
#include <thread>
#include <vector>

#include "programs/blas/blas_routines.hpp"

namespace {

void multiply(int size) {
  const std::vector<double> in(static_cast<size_t>(size) * static_cast<size_t>(size));
  std::vector<double> out(in.size());
  const double one = 1;
  dgemm_("N", "N", &size, &size, &size, &one, in.data(), &size, in.data(), &size, &one, out.data(),
         &size);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void in_region(int size) {
#pragma omp parallel num_threads(3)
  multiply(size);
}

extern "C" [[gnu::visibility("default")]] void in_own_thread(int size) {
  std::thread(multiply, size).join();
}

extern "C" [[gnu::visibility("default")]] void mark_for_ever() {
  while (true) {
    const kerntap::CpuLaunch launch("again");
  }
}
