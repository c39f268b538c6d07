// How a launch's arguments are stored.
//
// The arguments are laid out as 64-bit words: for each one a word with its form and size, and then
// its bytes, padded with zeros. Frameworks pass structs of several kilobytes in which only a few
// pointers change from launch to launch. So a new list of words is stored as its changes from an
// earlier list, and a pointer that was seen lately is stored as its place in a small dictionary.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "format/codec.hpp"
#include "format/word_differences.hpp"

namespace kerntap::format {

/// The word in front of each argument.
struct ArgumentHead {
  static constexpr uint64_t kHasBytes = 128;

  static constexpr uint64_t pack(uint64_t form, uint64_t size, bool has_bytes) {
    return (form % kHasBytes) | (has_bytes ? kHasBytes : 0) | (size << 8);
  }
};

constexpr size_t words_for(size_t bytes) {
  return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/// Calls `visit` with the form, the size and the bytes of each whole argument.
template <typename Visit>
void for_each_argument(std::span<const uint64_t> words, Visit visit) {
  while (!words.empty()) {
    const uint64_t head = words.front();
    const size_t bytes = (head & ArgumentHead::kHasBytes) != 0 ? head >> 8 : 0;
    if (words_for(bytes) >= words.size()) {
      return;
    }
    visit(head % ArgumentHead::kHasBytes, head >> 8,
          std::string_view(reinterpret_cast<const char*>(words.data() + 1), bytes));
    words = words.subspan(1 + words_for(bytes));
  }
}

/// Encodes and decodes the changes between two lists of words. The writer and the reader of a lane
/// each have one, and keep their dictionaries alike by passing the same changes through it.
///
/// A change is two integers. The first is four times the number of unchanged words before it, plus
/// a Method. The second gives the new word by that method.
class WordChanges {
 public:
  /// The room that writing one changed word needs.
  static constexpr size_t kMostBytesPerWord = 2 * kMaxVarintBytes;

  /// Writes the changes at `out`, and returns their end. `base` is taken to go on with zeros.
  char* encode(std::span<const uint64_t> base, std::span<const uint64_t> words, char* out) {
    dictionary_.resize(kDictionaryWords);
    size_t next = 0;
    const auto add = [&](size_t index, uint64_t old) {
      out = put(out, index - next, shortest(old, words[index]));
      next = index + 1;
    };
    base = base.first(std::min(base.size(), words.size()));
    for_each_difference(base, words.data(), [&](size_t index) { add(index, base[index]); });
    for (size_t index = base.size(); index < words.size(); ++index) {
      if (words[index] != 0) {
        add(index, 0);
      }
    }
    return out;
  }

  /// Starts to fetch what `encode` will need if a word changes to this.
  void expect(uint64_t word) const {
    if (!dictionary_.empty()) {
      __builtin_prefetch(&dictionary_[word >= kLeastLongNumber ? place_of(word) : 0]);
    }
  }

  /// Writes one change, which follows that many unchanged words, and returns its end. It is for a
  /// writer that never uses the dictionary, and so need not keep one.
  static char* encode_one(size_t unchanged, uint64_t old, uint64_t word, char* out) {
    return put(out, unchanged, shortest_alone(old, word));
  }

  /// Applies the changes to `words`. Returns false if they are damaged, or if they refer to a word
  /// that went into the dictionary in a record that was lost.
  bool apply(std::string_view changes, std::span<uint64_t> words) {
    Decoder decoder(changes);
    for (size_t index = 0; !decoder.at_end(); ++index) {
      uint64_t head = 0;
      uint64_t number = 0;
      decoder(head, number);
      if (head / 4 >= words.size() - index) {
        return false;
      }
      uint64_t& word = words[index += head / 4];
      if (head % 4 == kFromDictionary) {
        word = number < dictionary_.size() ? dictionary_[number] : 0;
        if (word == 0) {
          return false;
        }
        continue;
      }
      word = head % 4 == kLiteral
                 ? number
                 : word + (unzigzag(number) << (head % 4 == kCoarseStep ? kCoarseBits : 0));
      remember(word);
    }
    return decoder.ok();
  }

  void clear() { dictionary_.clear(); }

 private:
  enum Method : uint8_t {
    kStep = 0,        ///< The number, zigzagged, is added to the old word.
    kCoarseStep = 1,  ///< The same in units of 256, to which device allocations are aligned.
    kLiteral = 2,
    kFromDictionary = 3,
  };
  struct Change {
    uint64_t method;
    uint64_t number;
  };

  static constexpr unsigned kCoarseBits = 8;
  static constexpr unsigned kDictionaryBits = 12;
  static constexpr size_t kDictionaryWords = size_t{1} << kDictionaryBits;
  /// A smaller number takes two bytes at most, so the dictionary cannot shorten it.
  static constexpr uint64_t kLeastLongNumber = 1 << 14;

  static uint64_t place_of(uint64_t word) {
    return (word * 0x9e3779b97f4a7c15) >> (64 - kDictionaryBits);
  }

  void remember(uint64_t word) {
    if (word >= kLeastLongNumber) {
      dictionary_.resize(kDictionaryWords);
      dictionary_[place_of(word)] = word;
    }
  }

  // The rest have no branch that depends on a word, since the processor could not predict it.

  static Change choose(bool wants_first, Change first, Change second) {
    const uint64_t mask = 0 - static_cast<uint64_t>(wants_first);
    return {(first.method & mask) | (second.method & ~mask),
            (first.number & mask) | (second.number & ~mask)};
  }

  static Change shortest_alone(uint64_t old, uint64_t word) {
    const auto step = static_cast<int64_t>(word - old);
    const auto is_coarse = static_cast<uint64_t>(step % (1 << kCoarseBits) == 0);
    static_assert(kStep == 0 && kCoarseStep == 1);
    const Change best{is_coarse, zigzag(step >> (is_coarse * kCoarseBits))};
    return choose(word < best.number, {kLiteral, word}, best);
  }

  Change shortest(uint64_t old, uint64_t word) {
    const Change best = shortest_alone(old, word);
    uint64_t& entry = dictionary_[word >= kLeastLongNumber ? place_of(word) : 0];
    const uint64_t known = std::exchange(entry, word >= kLeastLongNumber ? word : entry);
    return choose(best.number >= kLeastLongNumber && known == word,
                  {kFromDictionary, place_of(word)}, best);
  }

  static char* put(char* out, size_t unchanged, Change change) {
    return put_varint_at_once(put_varint(out, (4 * unchanged) + change.method), change.number);
  }

  /// Like put_varint, but it may spoil the bytes after the number, up to the eighth.
  static char* put_varint_at_once(char* out, uint64_t value) {
    if (value >> 56 != 0) [[unlikely]] {
      return put_varint(out, value);
    }
    const auto more_bytes = static_cast<unsigned>(std::bit_width(value | 1) - 1) / 7;
    // Each step moves the upper half of every group of bits up, until seven are left in each byte.
    value += (value & 0x00ff'ffff'f000'0000) * 15;
    value += (value & 0x0fff'c000'0fff'c000) * 3;
    value += value & 0x3f80'3f80'3f80'3f80;
    value |= 0x8080'8080'8080'8080 & ((uint64_t{1} << (8 * more_bytes)) - 1);
    std::memcpy(out, &value, sizeof value);
    return out + more_bytes + 1;
  }

  std::vector<uint64_t> dictionary_;  ///< Empty until it is needed. An unused place holds 0.
};

}  // namespace kerntap::format
