#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerntap::read {

/// Where a sample table has each of its columns.
struct SampleHeader {
  enum Column : size_t { kKernel, kM, kN, kK, kTime, kPrecision, kDevice, kBatch, kUnit };
  static constexpr std::array<std::string_view, 9> kNames = {
      "kernel", "m", "n", "k", "time", "precision", "device", "batch", "unit"};

  static SampleHeader of(std::span<const std::string> cells);

  /// Those that every table needs and this lacks, in words. Empty if it is a header.
  [[nodiscard]] std::string missing() const;
  [[nodiscard]] size_t known_columns() const;

  std::array<std::optional<size_t>, kNames.size()> places;
  size_t width = 0;  ///< Up to the last cell with a name.
  size_t cell_count = 0;
  double unit_seconds = 1;  ///< Of the time.
  std::string fault;        ///< Why it cannot be used, if it is a header.
};

/// The seconds in "ms" or "microseconds". Nothing for another word.
std::optional<double> seconds_in(std::string_view unit);

}  // namespace kerntap::read
