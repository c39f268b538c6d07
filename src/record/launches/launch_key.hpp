// A launch's description and its arguments as plain words, by which a writer recognizes a repeat.
// Comparing those costs far less than encoding a launch that has been written before.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "format/argument_words.hpp"
#include "format/layout.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// Each of these two calls `visit` with the address and the size of every piece of its key. A piece
/// is padded with zeros to whole words.
struct DescriptionKey {
  const kerntap_launch& launch;

  void for_each_piece(auto visit) const {
    const uint64_t kernel = launch.kernel;
    visit(&kernel, sizeof kernel);
    for (const kerntap_fact& fact : std::span(launch.facts, launch.fact_count)) {
      const uint64_t key = fact.key;
      visit(&key, sizeof key);
      visit(&fact.value, sizeof fact.value);
    }
  }
};

/// The key is also how the arguments are stored. Those past the limit keep only their size.
struct ArgumentsKey {
  const kerntap_launch& launch;

  void for_each_piece(auto visit) const {
    size_t budget = format::kMaxArgumentBytes;
    for (const kerntap_arg& arg : std::span(launch.args, launch.arg_count)) {
      const bool is_cut = arg.bytes != nullptr && arg.size > budget;
      const bool has_bytes = arg.bytes != nullptr && !is_cut;
      const uint64_t head = format::ArgumentHead::pack(is_cut ? KERNTAP_ARG_TRUNCATED : arg.form,
                                                       arg.size, has_bytes);
      visit(&head, sizeof head);
      if (!has_bytes) {
        continue;
      }
      budget -= arg.size;
      // With their sizes known here, the usual arguments are moved or compared in one instruction.
      if (arg.size == sizeof(uint64_t)) {
        visit(arg.bytes, sizeof(uint64_t));
      } else if (arg.size == sizeof(uint32_t)) {
        visit(arg.bytes, sizeof(uint32_t));
      } else if (arg.size > 0) {
        visit(arg.bytes, arg.size);
      }
    }
  }
};

/// Builds the key in `storage`.
[[gnu::flatten]] std::span<const uint64_t> build(const auto& key, std::vector<uint64_t>& storage) {
  size_t size = 0;
  key.for_each_piece([&](const void* piece, size_t bytes) {
    const size_t end = size + format::words_for(bytes);
    if (end > storage.size()) [[unlikely]] {
      storage.resize(2 * end);
    }
    storage[end - 1] = 0;
    std::memcpy(storage.data() + size, piece, bytes);
    size = end;
  });
  return {storage.data(), size};
}

/// Compares in place, without building the key.
[[gnu::flatten]] bool equals(const auto& key, std::span<const uint64_t> words) {
  bool same = true;
  key.for_each_piece([&](const void* piece, size_t bytes) {
    const size_t count = format::words_for(bytes);
    same = same && count <= words.size() && std::memcmp(words.data(), piece, bytes) == 0;
    words = words.subspan(same ? count : 0);
  });
  return same && words.empty();
}

}  // namespace kerntap::record
