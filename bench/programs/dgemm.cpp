// Times OpenBLAS's 64 by 64 by 64 dgemm through the tap and past it, in turns within one process.
//
//   kerntap run -- dgemm LIBRARY OFFSET TURNS OUTPUTS
//
// OFFSET is where dgemm_ lies in the library's file, in hexadecimal. The result goes to each of
// OUTPUTS matrices in turn, so that the arguments can change. It prints a line of JSON.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "through_tap.hpp"

int main(int argc, char** argv) {
  using Gemm = void (*)(const char*, const char*, const int*, const int*, const int*, const double*,
                        const double*, const int*, const double*, const int*, const double*,
                        double*, const int*);
  constexpr int kSize = 64;
  constexpr size_t kElements = size_t{kSize} * kSize;
  constexpr size_t kCallsInTurn = 100;
  constexpr double kOne = 1;
  constexpr double kZero = 0;
  if (argc != 5) {
    std::fprintf(stderr, "usage: dgemm LIBRARY OFFSET TURNS OUTPUTS\n");
    return 2;
  }
  const size_t outputs = std::max(std::strtoul(argv[4], nullptr, 10), 1UL);
  std::vector<double> matrices((2 + outputs) * kElements, 0.5);
  return bench::compare_calls<Gemm>(argv, "dgemm_", kCallsInTurn, [&](Gemm gemm, size_t call) {
    gemm("N", "N", &kSize, &kSize, &kSize, &kOne, matrices.data(), &kSize, &matrices[kElements],
         &kSize, &kZero, &matrices[(2 + (call % outputs)) * kElements], &kSize);
  });
}
