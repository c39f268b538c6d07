#include "array/cpu/gather.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace kerntap::fusion {
namespace {

/// Calls `visit` with a constant, so that the compiler knows the size of each copy.
template <typename Visit>
void with_size(int64_t bytes, Visit visit) {
  switch (bytes) {
    case 1:
      return visit(std::integral_constant<int64_t, 1>());
    case 2:
      return visit(std::integral_constant<int64_t, 2>());
    case 4:
      return visit(std::integral_constant<int64_t, 4>());
    case 8:
      return visit(std::integral_constant<int64_t, 8>());
    default:
      return visit(std::integral_constant<int64_t, 16>());
  }
}

template <int64_t Bytes>
void copy_run(const std::byte* data, int64_t place, int64_t stride, int64_t count,
              std::byte* target) {
  if (Bytes == sizeof place && data == nullptr) {
    for (int64_t index = 0; index < count; ++index, place += stride) {
      std::memcpy(target + (index * Bytes), &place, sizeof place);
    }
    return;
  }
  const std::byte* first = data + (place * Bytes);
  if (stride == 0) {
    std::array<std::byte, Bytes> element;
    std::memcpy(element.data(), first, Bytes);
    std::fill_n(reinterpret_cast<decltype(element)*>(target), count, element);
  } else if (stride == 1 && count * Bytes > 32) {
    std::memcpy(target, first, static_cast<size_t>(count * Bytes));
  } else {
    for (int64_t index = 0; index < count; ++index) {
      std::memcpy(target + (index * Bytes), first + (index * stride * Bytes), Bytes);
    }
  }
}

struct Register {
  __m128i bits;
};

template <int64_t Bytes>
std::array<Register, 2> interleaved(__m128i a, __m128i b) {
  if constexpr (Bytes == 1) {
    return {{{_mm_unpacklo_epi8(a, b)}, {_mm_unpackhi_epi8(a, b)}}};
  } else if constexpr (Bytes == 2) {
    return {{{_mm_unpacklo_epi16(a, b)}, {_mm_unpackhi_epi16(a, b)}}};
  } else if constexpr (Bytes == 4) {
    return {{{_mm_unpacklo_epi32(a, b)}, {_mm_unpackhi_epi32(a, b)}}};
  } else {
    return {{{_mm_unpacklo_epi64(a, b)}, {_mm_unpackhi_epi64(a, b)}}};
  }
}

/// A square whose side is one register. The steps are in bytes.
template <int64_t Bytes>
void transpose_square(const std::byte* source, int64_t source_step, std::byte* target,
                      int64_t target_step) {
  constexpr size_t kSide = 16 / Bytes;
  std::array<Register, kSide> lines;
  for (Register& line : lines) {
    line.bits = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
    source += source_step;
  }
  for (size_t round = 1; round < kSide; round *= 2) {
    const std::array<Register, kSide> before = lines;
    for (size_t line = 0; line < kSide / 2; ++line) {
      const auto [low, high] =
          interleaved<Bytes>(before[line].bits, before[line + (kSide / 2)].bits);
      lines[2 * line] = low;
      lines[(2 * line) + 1] = high;
    }
  }
  for (const Register& line : lines) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), line.bits);
    target += target_step;
  }
}

template <int64_t Bytes>
void copy_tile(const std::byte* source, int64_t stride, Tile tile, std::byte* target) {
  constexpr int64_t kSide = 16 / Bytes;
  constexpr int64_t kAhead = 8;
  const int64_t rows = tile.rows - (tile.rows % kSide);
  const int64_t columns = tile.columns - (tile.columns % kSide);
  for (int64_t column = 0; column < columns; column += kSide) {
    for (int64_t row = 0; row < rows; row += kSide) {
      const std::byte* square = source + ((row + (column * stride)) * Bytes);
      // The runs are too short for the processor to see them coming.
      for (int64_t line = 0; row * Bytes % 64 == 0 && line < kSide; ++line) {
        __builtin_prefetch(square + ((kAhead + line) * stride * Bytes));
      }
      transpose_square<Bytes>(square, stride * Bytes,
                              target + (((row * tile.pitch) + column) * Bytes), tile.pitch * Bytes);
    }
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    const int64_t done = row < rows ? columns : 0;
    if (done < tile.columns) {
      copy_run<Bytes>(source, row + (done * stride), stride, tile.columns - done,
                      target + (((row * tile.pitch) + done) * Bytes));
    }
  }
}

}  // namespace

void gather_run(const Source& source, int64_t place, int64_t stride, int64_t count,
                std::byte* target) {
  with_size(source.each_bytes,
            [&](auto bytes) { copy_run<bytes>(source.data, place, stride, count, target); });
}

void gather_rows(const Source& source, const Layout& layout, Strides coordinates, int64_t count,
                 std::byte* target) {
  const size_t last = layout.last();
  int64_t place = place_at(source, layout, coordinates);
  with_size(source.each_bytes, [&](auto bytes) {
    for (;;) {
      const int64_t run = std::min(count, layout.sizes[last] - coordinates[last]);
      copy_run<bytes>(source.data, place, source.strides[last], run, target);
      target += run * bytes;
      count -= run;
      if (count == 0) {
        return;
      }
      size_t axis = last;
      do {
        place -= std::exchange(coordinates[axis], 0) * source.strides[axis];
        --axis;
      } while (coordinates[axis] + 1 == layout.sizes[axis]);
      ++coordinates[axis];
      place += source.strides[axis];
    }
  });
}

void gather_tile(const Source& source, int64_t place, int64_t stride, Tile tile,
                 std::byte* target) {
  with_size(source.each_bytes, [&](auto bytes) {
    copy_tile<bytes>(source.data + (place * bytes), stride, tile, target);
  });
}

}  // namespace kerntap::fusion
