#include "array/cpu/gather.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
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

constexpr int64_t kLongestShortRow = 8;

/// For rows so short that a loop along each would mostly start and stop.
template <int64_t Bytes>
void copy_by_columns(const Source& source, size_t last, int64_t place, Tile tile,
                     std::byte* target) {
  const int64_t row_stride = source.strides[last - 1];
  for (int64_t column = 0; column < tile.columns; ++column) {
    const std::byte* first = source.data + ((place + (column * source.strides[last])) * Bytes);
    for (int64_t row = 0; row < tile.rows; ++row) {
      std::memcpy(target + (((row * tile.pitch) + column) * Bytes),
                  first + (row * row_stride * Bytes), Bytes);
    }
  }
}

template <int64_t Bytes>
using Word = std::tuple_element_t<std::countr_zero(uint64_t{Bytes}),
                                  std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

/// A square whose side is one register. The steps are in bytes.
template <int64_t Bytes, size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(const std::byte* source, int64_t source_step,
                                                    std::byte* target, int64_t target_step,
                                                    std::index_sequence<Lane...> /*lanes*/) {
  constexpr size_t kSide = sizeof...(Lane);
  using Vector [[gnu::vector_size(kSide * Bytes)]] = Word<Bytes>;
  struct Line {
    Vector words;
  };
  std::array<Line, kSide> lines;
#pragma GCC unroll 16
  for (Line& line : lines) {
    std::memcpy(&line.words, source, sizeof line);
    source += source_step;
  }
#pragma GCC unroll 4
  for (size_t round = 1; round < kSide; round *= 2) {
    const std::array<Line, kSide> before = lines;
#pragma GCC unroll 8
    for (size_t line = 0; line < kSide / 2; ++line) {
      const Vector& a = before[line].words;
      const Vector& b = before[line + (kSide / 2)].words;
      lines[2 * line].words = __builtin_shufflevector(a, b, ((Lane / 2) + (Lane % 2 * kSide))...);
      lines[(2 * line) + 1].words =
          __builtin_shufflevector(a, b, (((kSide + Lane) / 2) + (Lane % 2 * kSide))...);
    }
  }
#pragma GCC unroll 16
  for (const Line& line : lines) {
    std::memcpy(target, &line.words, sizeof line);
    target += target_step;
  }
}

/// Returns the part of the tile that whole squares cover.
template <int64_t Bytes, int64_t Side>
[[gnu::always_inline]] inline Tile copy_squares(const std::byte* source, int64_t stride, Tile tile,
                                                std::byte* target) {
  constexpr int64_t kAhead = 16;
  tile.rows -= tile.rows % Side;
  tile.columns -= tile.columns % Side;
  for (int64_t column = 0; column < tile.columns; column += Side) {
    for (int64_t row = 0; row < tile.rows; row += Side) {
      const std::byte* square = source + ((row + (column * stride)) * Bytes);
      // The runs are too short for the processor to see them coming.
      for (int64_t line = 0; row * Bytes % 64 == 0 && line < Side; ++line) {
        __builtin_prefetch(square + ((kAhead + line) * stride * Bytes), 0, 2);
      }
      transpose_square<Bytes>(square, stride * Bytes,
                              target + (((row * tile.pitch) + column) * Bytes), tile.pitch * Bytes,
                              std::make_index_sequence<Side>());
    }
  }
  return tile;
}

template <int64_t Bytes>
[[gnu::target("avx512f")]] Tile copy_wide_squares(const std::byte* source, int64_t stride,
                                                  Tile tile, std::byte* target) {
  return copy_squares<Bytes, 64 / Bytes>(source, stride, tile, target);
}

template <int64_t Bytes>
void copy_tile(const std::byte* source, int64_t stride, Tile tile, std::byte* target) {
  Tile done{};
  if constexpr (Bytes == 4 || Bytes == 8) {
    if (tile.vector_bytes == 64) {
      done = copy_wide_squares<Bytes>(source, stride, tile, target);
    }
  }
  if constexpr (Bytes < 16) {
    if (done.rows == 0) {
      done = copy_squares<Bytes, 16 / Bytes>(source, stride, tile, target);
    }
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    const int64_t first = row < done.rows ? done.columns : 0;
    if (first < tile.columns) {
      copy_run<Bytes>(source, row + (first * stride), stride, tile.columns - first,
                      target + (((row * tile.pitch) + first) * Bytes));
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
  const int64_t length = layout.row_length();
  int64_t place = place_at(source, layout, coordinates);
  with_size(source.each_bytes, [&](auto bytes) {
    for (;;) {
      int64_t run = std::min(count, length - coordinates[last]);
      if (run == length && length <= kLongestShortRow && source.data != nullptr &&
          count >= 2 * length) {
        const int64_t rows =
            std::min(count / length, layout.sizes[last - 1] - coordinates[last - 1]);
        copy_by_columns<bytes>(source, last, place, {rows, length, length}, target);
        run = rows * length;
        coordinates[last - 1] += rows - 1;
        place += (rows - 1) * source.strides[last - 1];
      } else {
        copy_run<bytes>(source.data, place, source.strides[last], run, target);
      }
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
