// A launch's description as plain bytes, by which a writer knows a repeat. Copying or comparing
// them costs far less than encoding a launch that has been described before.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "record/fields.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// Calls `visit` with the address and size of each piece of the key.
template <typename Visit>
void for_each_piece(const kerntap_launch& launch, Visit visit) {
  const uint64_t head = launch.kernel | (uint64_t{launch.fact_count} << 32);
  visit(&head, sizeof head);
  for (const kerntap_fact& fact : std::span(launch.facts, launch.fact_count)) {
    const auto key = static_cast<uint8_t>(fact.key);
    visit(&key, sizeof key);
    visit(&fact.value, sizeof fact.value);
  }
  for_each_argument(launch, [&visit](const format::ArgumentItem& item) {
    const uint64_t shape = item.form | (item.size << 8);
    visit(&shape, sizeof shape);
    // With their sizes known here, the usual arguments are moved or compared in one instruction.
    if (item.bytes.size() == sizeof(uint64_t)) {
      visit(item.bytes.data(), sizeof(uint64_t));
    } else if (item.bytes.size() == sizeof(uint32_t)) {
      visit(item.bytes.data(), sizeof(uint32_t));
    } else if (!item.bytes.empty()) {
      visit(item.bytes.data(), item.bytes.size());
    }
  });
}

/// Builds the key in `storage`.
[[gnu::flatten]] inline std::string_view make_key(const kerntap_launch& launch,
                                                  std::string& storage) {
  size_t size = 0;
  for_each_piece(launch, [&](const void* piece, size_t bytes) {
    if (size + bytes > storage.size()) [[unlikely]] {
      storage.resize(2 * (size + bytes));
    }
    std::memcpy(storage.data() + size, piece, bytes);
    size += bytes;
  });
  return {storage.data(), size};
}

/// Compares in place, without building the launch's own key.
[[gnu::flatten]] inline bool has_key(const kerntap_launch& launch, std::string_view key) {
  bool same = true;
  for_each_piece(launch, [&](const void* piece, size_t bytes) {
    same = same && bytes <= key.size() && std::memcmp(key.data(), piece, bytes) == 0;
    key.remove_prefix(same ? bytes : 0);
  });
  return same && key.empty();
}

}  // namespace kerntap::record
