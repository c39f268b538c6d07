// A launch's arguments as plain words, by which a writer recognizes a repeat.
// Comparing those costs far less than encoding a launch that has been written before.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "format/argument_words.hpp"
#include "format/layout.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// It hands the words to a sink, one word or one run of bytes at a time, until the sink returns
/// false. Bytes are padded with zeros to whole words. The words are also how the arguments are
/// stored, and those past the limit keep only their size.
struct ArgumentsKey {
  const kerntap_launch& launch;

  bool feed(auto& sink) const {
    size_t budget = format::kMaxArgumentBytes;
    return std::ranges::all_of(
        std::span(launch.args, launch.arg_count), [&](const kerntap_arg& arg) {
          using format::ArgumentHead;
          if (arg.bytes == nullptr || arg.size > budget) [[unlikely]] {
            return sink.word(ArgumentHead::pack(
                arg.bytes == nullptr ? arg.form : KERNTAP_ARG_TRUNCATED, arg.size, false));
          }
          budget -= arg.size;
          if (!sink.word(ArgumentHead::pack(arg.form, arg.size, true))) {
            return false;
          }
          // Most arguments have 4 or 8 bytes, which the sink copies or compares as a single word.
          if (arg.size == sizeof(uint64_t)) {
            return sink.word(load<uint64_t>(arg.bytes));
          }
          return arg.size == sizeof(uint32_t) ? sink.word(load<uint32_t>(arg.bytes))
                                              : arg.size == 0 || sink.bytes(arg.bytes, arg.size);
        });
  }

 private:
  template <typename Word>
  static Word load(const void* bytes) {
    Word word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }
};

/// The sink that builds a key in `storage`.
struct KeyBuilder {
  std::vector<uint64_t>& storage;
  size_t size = 0;

  bool word(uint64_t value) { return bytes(&value, sizeof value); }

  bool bytes(const void* piece, size_t count) {
    const size_t end = size + format::words_for(count);
    if (end > storage.size()) [[unlikely]] {
      storage.resize(2 * end);
    }
    storage[end - 1] = 0;
    std::memcpy(storage.data() + std::exchange(size, end), piece, count);
    return true;
  }
};

/// The sink that compares a key with stored words, in place.
struct KeyComparer {
  const uint64_t* next;
  const uint64_t* end;

  bool word(uint64_t value) { return next != end && *std::exchange(next, next + 1) == value; }

  bool bytes(const void* piece, size_t count) {
    const size_t words = format::words_for(count);
    return std::cmp_less_equal(words, end - next) &&
           std::memcmp(std::exchange(next, next + words), piece, count) == 0;
  }
};

[[gnu::flatten]] inline std::span<const uint64_t> build(ArgumentsKey key,
                                                        std::vector<uint64_t>& storage) {
  KeyBuilder builder{storage};
  key.feed(builder);
  return {storage.data(), builder.size};
}

[[gnu::flatten]] inline bool equals(ArgumentsKey key, std::span<const uint64_t> words) {
  KeyComparer comparer{words.data(), words.data() + words.size()};
  return key.feed(comparer) && comparer.next == comparer.end;
}

}  // namespace kerntap::record
