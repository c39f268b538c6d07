#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "output/units.hpp"

namespace kerntap::tool {

/// Writes rising numbers as runs, such as "0-3, 8, 12". After the first few runs it only counts.
class NumberRuns {
 public:
  NumberRuns() = default;
  template <typename Numbers>
  explicit NumberRuns(const Numbers& numbers) {
    for (const uint64_t number : numbers) {
      add(number);
    }
  }

  void add(uint64_t number) {
    ++count_;
    if (!runs_.empty() && runs_.back().second + 1 == number) {
      runs_.back().second = number;
    } else if (runs_.size() <= kMostRuns) {
      runs_.emplace_back(number, number);
    }
  }

  [[nodiscard]] std::string text(std::string (*name)(uint64_t) = fmt::to_string<uint64_t>) const {
    std::vector<std::string> parts;
    for (const auto& [first, last] : runs_) {
      parts.push_back(first == last ? name(first) : name(first) + '-' + name(last));
    }
    if (parts.size() > kMostRuns) {
      parts.back() = fmt::format("… ({} in all)", count_text(count_));
    }
    return fmt::to_string(fmt::join(parts, ", "));
  }

 private:
  static constexpr size_t kMostRuns = 16;

  std::vector<std::pair<uint64_t, uint64_t>> runs_;
  uint64_t count_ = 0;
};

}  // namespace kerntap::tool
