// The expressions that bench/arrays.py times, and the contestants that are written in C++.
#pragma once

#include <array>
#include <cstdint>
#include <kerntap/array.hpp>

namespace bench {

/// In the order of bench/arrays.py.
enum class Case : uint8_t { kProducts, kGelu, kChain, kSquares, kBroadcast, kTransposed };

inline constexpr float kGeluScale = 0.7978845608F;
inline constexpr float kGeluCubic = 0.044715F;

/// The chain is 50 times `x = x * kChainFactor + kChainTerm`.
inline constexpr int kChainLinks = 50;
inline constexpr float kChainFactor = 0.999F;
inline constexpr float kChainTerm = 0.001F;

/// Five matrices. The broadcast is of the third's first row, and the transpose is of the second,
/// taken as `columns` by `rows`.
struct Problem {
  kerntap::Device device;
  int64_t rows;
  int64_t columns;
  std::array<kerntap::Buffer<float>, 5> inputs;
  kerntap::Buffer<float> output;  ///< A sum goes to its first element.
};

// On the CPU, with all cores. These return when they have ended.
void run_by_hand(const Problem& problem, Case which);
void run_eigen(const Problem& problem, Case which);

/// On CUDA or OpenCL. It only launches.
void launch_by_hand(const Problem& problem, Case which);

}  // namespace bench
