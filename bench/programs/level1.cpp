// Times a ddot of 8 elements through the tap and past it, in turns within one process.
//
//   kerntap run -- level1 LIBRARY OFFSET TURNS
//
// OFFSET is where ddot_ lies in the library's file, in hexadecimal. It prints a line of JSON.
#include <array>
#include <cstdio>

#include "through_tap.hpp"

int main(int argc, char** argv) {
  using Dot = double (*)(const int*, const double*, const int*, const double*, const int*);
  constexpr size_t kCallsInTurn = 10'000;
  constexpr int kLength = 8;
  constexpr int kStep = 1;
  if (argc != 4) {
    std::fprintf(stderr, "usage: level1 LIBRARY OFFSET TURNS\n");
    return 2;
  }
  const std::array<double, kLength> vector{};
  return bench::compare_calls<Dot>(argv, "ddot_", kCallsInTurn, [&](Dot dot, size_t /*call*/) {
    dot(&kLength, vector.data(), &kStep, vector.data(), &kStep);
  });
}
