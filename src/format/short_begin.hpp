#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "format/records.hpp"

namespace kerntap::format {

/// The SpanBeginRecord that says the same as the payload of a ShortBeginRecord.
inline SpanBeginRecord widened(std::string_view payload) {
  constexpr double kMostBytes = 9e18;
  ShortBeginRecord stored{};
  if (float narrow = 0; payload.size() == ShortBeginRecord::kBytesWithFloat) {
    constexpr size_t kBeforeFlops = ShortBeginRecord::kBytesOfProduct;
    std::memcpy(&stored, payload.data(), kBeforeFlops);
    std::memcpy(&narrow, payload.data() + kBeforeFlops, sizeof narrow);
    stored.flops = narrow;
  } else {
    std::memcpy(&stored, payload.data(), std::min(payload.size(), sizeof stored));
  }
  const double flops = payload.size() == ShortBeginRecord::kBytesOfProduct
                           ? ShortBeginRecord::flops_of_product(stored.m, stored.n, stored.k)
                           : stored.flops;
  const double bytes = stored.bytes;
  return {.time_delta = stored.time_delta,
          .kernel = stored.kernel,
          .stated = {.flags = (stored.flags & Amounts::kAll) | Amounts::kFlopsAreBits,
                     .m = stored.m,
                     .n = stored.n,
                     .k = stored.k,
                     .flops = std::bit_cast<uint64_t>(flops),
                     .bytes = bytes >= 0 ? static_cast<uint64_t>(std::min(bytes, kMostBytes)) : 0}};
}

}  // namespace kerntap::format
