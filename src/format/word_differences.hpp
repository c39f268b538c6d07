// Finds the words in which two lists differ.
//
// Which of a launch's words have changed is hard for the processor to predict, and a wrong guess
// costs as much as comparing fifty words. So the words are first compared without any branch.
#pragma once

#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace kerntap::format {

/// Reads a word of bytes that need not be aligned.
inline uint64_t word_at(const void* words, size_t index) {
  uint64_t word = 0;
  std::memcpy(&word, static_cast<const char*>(words) + (index * sizeof word), sizeof word);
  return word;
}

/// Has a bit for each word of `base` that differs from its like in `others`. There are at most 64.
inline uint64_t differing_words(std::span<const uint64_t> base, const void* others) {
  const auto two_words = [&](size_t index) {
    return _mm_xor_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&base[index])),
                         _mm_loadu_si128(static_cast<const __m128i*>(others) + (index / 2)));
  };
  uint64_t bits = 0;
  size_t index = 0;
  for (; index + 8 <= base.size(); index += 8) {
    // Packing saturates, so a word that is not zero ends up as a byte that is not zero.
    const __m128i halves =
        _mm_packs_epi32(_mm_packs_epi32(two_words(index), two_words(index + 2)),
                        _mm_packs_epi32(two_words(index + 4), two_words(index + 6)));
    const __m128i same = _mm_cmpeq_epi8(_mm_packs_epi16(halves, halves), _mm_setzero_si128());
    bits |= uint64_t{static_cast<uint8_t>(~_mm_movemask_epi8(same))} << index;
  }
  for (; index < base.size(); ++index) {
    bits |= static_cast<uint64_t>(base[index] != word_at(others, index)) << index;
  }
  return bits;
}

/// Calls `visit` with the index of each word of `base` that differs from its like in `others`, in
/// rising order. `visit` may change that word.
void for_each_difference(std::span<const uint64_t> base, const void* others, auto visit) {
  constexpr size_t kBlock = 64;
  for (size_t first = 0; first < base.size(); first += kBlock) {
    uint64_t bits = differing_words(base.subspan(first, std::min(kBlock, base.size() - first)),
                                    static_cast<const char*>(others) + (first * sizeof(uint64_t)));
    for (; bits != 0; bits &= bits - 1) {
      visit(first + static_cast<size_t>(std::countr_zero(bits)));
    }
  }
}

}  // namespace kerntap::format
