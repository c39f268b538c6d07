// The rates of a table's rows. Where only some of a row's launches state flops or bytes, the rate
// is theirs alone, and its cell says how much of the row's time they took.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>

#include "output/units.hpp"
#include "query/tally.hpp"

namespace kerntap::tool {

inline constexpr const char* kPartialRateNote =
    "“for N%” means that only some launches state their flops or bytes. The rate is theirs alone, "
    "and they took N% of the row's time.";

/// Whether a rate leaves out enough of its row's time to need a note. A mark around a library's
/// call always adds a little time of its own, so full coverage is not required.
inline bool is_partial(std::optional<double> coverage) {
  return coverage && *coverage < 0.99;
}

inline std::string coverage_text(double coverage) {
  return coverage < 0.001 ? "<0.1%" : percent_text(coverage);
}

/// A rate with its coverage if that is partial, such as "536 Tflop/s for 0.4%". `text_of` writes
/// the rate itself.
inline std::string covered_rate_text(const Rate& rate,
                                     std::string (*text_of)(std::optional<double>)) {
  const std::string text = text_of(rate.per_second());
  return is_partial(rate.coverage())
             ? fmt::format("{} for {}", text, coverage_text(rate.coverage().value_or(0)))
             : text;
}

}  // namespace kerntap::tool
