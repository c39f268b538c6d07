// What a mark states, from the public struct into the trace's fields.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "format/records.hpp"
#include "kerntap/trace.h"

namespace kerntap::record {

static_assert(KERNTAP_GIVEN_M == format::Amounts::kM && KERNTAP_GIVEN_N == format::Amounts::kN &&
              KERNTAP_GIVEN_K == format::Amounts::kK &&
              KERNTAP_GIVEN_FLOPS == format::Amounts::kFlops &&
              KERNTAP_GIVEN_BYTES == format::Amounts::kBytes);

/// False if it is negative, infinite or NaN. So it is for a negative zero, though that is valid.
inline bool is_amount(double amount) {
  return std::bit_cast<uint64_t>(amount) >> 52 < 0x7ff;
}

inline bool is_sound(const kerntap_facts& facts) {
  return (facts.m | facts.n | facts.k | facts.level) >= 0 && is_amount(facts.flops) &&
         is_amount(facts.bytes);
}

/// The members of sound facts that are in `given`, with zeros for the rest.
inline format::Amounts amounts_of(const kerntap_facts& facts, uint32_t given) {
  using format::Amounts;
  constexpr double kLargestWhole = 9e18;
  const auto size = [given](uint64_t bit, int64_t value) {
    return (given & bit) != 0 ? static_cast<uint64_t>(value) : 0;
  };
  Amounts amounts{.flags = given & Amounts::kAll,
                  .m = size(Amounts::kM, facts.m),
                  .n = size(Amounts::kN, facts.n),
                  .k = size(Amounts::kK, facts.k)};
  if ((given & Amounts::kFlops) != 0) {
    const auto whole = static_cast<int64_t>(std::min(facts.flops, kLargestWhole));
    amounts.flops = static_cast<uint64_t>(whole);
    if (static_cast<double>(whole) != facts.flops) [[unlikely]] {
      amounts.flops = std::bit_cast<uint64_t>(facts.flops);
      amounts.flags |= Amounts::kFlopsAreBits;
    }
  }
  if ((given & Amounts::kBytes) != 0) {
    amounts.bytes =
        size(Amounts::kBytes, static_cast<int64_t>(std::min(facts.bytes, kLargestWhole)));
  }
  return amounts;
}

}  // namespace kerntap::record
