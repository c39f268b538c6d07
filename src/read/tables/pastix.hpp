// The kernels and precisions in PaStiX's model files.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kerntap::read::pastix {

/// PaStiX's kernels, in the order of their ids in version 6.4.
inline constexpr auto kKernelNames = std::to_array<std::string_view>(
    {"getrf",        "hetrf",         "potrf",         "pxtrf",        "sytrf",
     "scalocblk",    "scaloblok",     "trsmforw",      "trsmback",     "trsmcblk1d",
     "trsmcblk2d",   "trsmcblklr",    "trsmblok2d",    "trsmbloklr",   "gemmcblk1d1d",
     "gemmcblk1d2d", "gemmcblk2d2d",  "gemmcblkfrlr",  "gemmcblklrlr", "gemmblok2d2d",
     "gemmbloklrlr", "geaddcblkfrfr", "geaddcblkfrlr", "geaddcblklrlr"});

enum class Version : uint8_t { kGuess, kSixOne, kSixFour };

/// The precisions in the order of PaStiX's numbers: as BLAS's letters, and as a trace names them.
inline constexpr std::string_view kPrecisionLetters = "sdcz";
inline constexpr std::array<std::string_view, 4> kPrecisionNames = {"f32", "f64", "cf32", "cf64"};

/// The name for a BLAS letter. Any other text stands for itself.
inline std::string_view precision_named(std::string_view text) {
  const size_t number = text.size() == 1 ? kPrecisionLetters.find(text) : std::string_view::npos;
  return number < kPrecisionNames.size() ? kPrecisionNames.at(number) : text;
}

}  // namespace kerntap::read::pastix
