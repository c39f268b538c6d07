// Numbers for people: three significant digits and a unit, or a dash for what is unknown.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::tool {

inline constexpr const char* kUnknownText = "-";

std::string duration_text(std::optional<int64_t> nanoseconds);
/// With as many more digits as it takes to tell them apart.
std::vector<std::string> distinct_durations(std::span<const int64_t> rising_ns);
std::string bytes_text(std::optional<uint64_t> bytes);
std::string rate_text(std::optional<double> bytes_per_second);
std::string flops_text(std::optional<double> flops);
std::string flop_rate_text(std::optional<double> flops_per_second);
std::string percent_text(std::optional<double> share);

/// With commas between the thousands.
std::string count_text(uint64_t count);

/// "1 launch", "1,024 launches".
std::string counted(uint64_t count, std::string_view one, std::string_view many);

}  // namespace kerntap::tool
