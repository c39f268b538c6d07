// A framework runs so much code between two launches that it pushes the recorder's tables out of
// the caches. Where the recorder can tell what it will need, it asks for that ahead of time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace kerntap::record {

template <typename Item>
void prefetch(std::span<const Item> items) {
  constexpr size_t kLineBytes = 64;
  // Past this length, the processor sees the sequential reads and fetches the rest by itself.
  constexpr size_t kMostBytes = 24 * kLineBytes;
  constexpr int kIntoSecondLevel = 2;
  const auto* first = reinterpret_cast<const char*>(items.data());
  const size_t bytes = std::min(items.size_bytes(), kMostBytes);
  for (size_t at = 0; at < bytes; at += kLineBytes) {
    __builtin_prefetch(first + at, 0, kIntoSecondLevel);
  }
  __builtin_prefetch(first + bytes, 0, kIntoSecondLevel);
}

}  // namespace kerntap::record
