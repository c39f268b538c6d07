// How a launch's arguments are stored.
//
// The arguments are laid out as 64-bit words: for each one a word with its form and size, and then
// its bytes, padded with zeros. Frameworks pass structs of several kilobytes in which only a few
// pointers change from launch to launch. So a new list of words is stored as its changes from an
// earlier list, and a pointer that was seen lately is stored as its place in a small dictionary.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "format/codec.hpp"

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
  /// The most bytes that one changed word takes.
  static constexpr size_t kMostBytesPerWord = 2 * kMaxVarintBytes;

  /// Writes the changes at `out`, and returns their end. `base` is taken to go on with zeros.
  char* encode(std::span<const uint64_t> base, std::span<const uint64_t> words, char* out) {
    return encode_by(base, words, out,
                     [this](uint64_t old, uint64_t word) { return shortest(old, word); });
  }

  /// The same for a writer that never uses the dictionary, and so need not keep one.
  static char* encode_alone(std::span<const uint64_t> base, std::span<const uint64_t> words,
                            char* out) {
    return encode_by(base, words, out, shortest_alone);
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
  static constexpr unsigned kCoarseBits = 8;
  static constexpr unsigned kDictionaryBits = 12;
  /// A smaller number takes two bytes at most, so the dictionary cannot shorten it.
  static constexpr uint64_t kLeastLongNumber = 1 << 14;

  static uint64_t place_of(uint64_t word) {
    return (word * 0x9e3779b97f4a7c15) >> (64 - kDictionaryBits);
  }

  void remember(uint64_t word) {
    if (word >= kLeastLongNumber) {
      dictionary_.resize(size_t{1} << kDictionaryBits);
      dictionary_[place_of(word)] = word;
    }
  }

  static char* encode_by(std::span<const uint64_t> base, std::span<const uint64_t> words, char* out,
                         auto choose) {
    for (size_t index = 0, next = 0; index < words.size(); ++index) {
      const uint64_t old = index < base.size() ? base[index] : 0;
      if (words[index] != old) {
        const auto [method, number] = choose(old, words[index]);
        out = put_varint(put_varint(out, (4 * (index - next)) + method), number);
        next = index + 1;
      }
    }
    return out;
  }

  static std::pair<Method, uint64_t> shortest_alone(uint64_t old, uint64_t word) {
    const auto step = static_cast<int64_t>(word - old);
    const std::pair best = step % (1 << kCoarseBits) == 0
                               ? std::pair(kCoarseStep, zigzag(step >> kCoarseBits))
                               : std::pair(kStep, zigzag(step));
    return word < best.second ? std::pair(kLiteral, word) : best;
  }

  std::pair<Method, uint64_t> shortest(uint64_t old, uint64_t word) {
    const std::pair best = shortest_alone(old, word);
    if (best.second >= kLeastLongNumber && !dictionary_.empty() &&
        dictionary_[place_of(word)] == word) {
      return {kFromDictionary, place_of(word)};
    }
    remember(word);
    return best;
  }

  std::vector<uint64_t> dictionary_;  ///< Empty until it is needed. An unused place holds 0.
};

}  // namespace kerntap::format
