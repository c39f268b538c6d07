#include "array/cpu/tasks.hpp"

#include <xmmintrin.h>

#include <algorithm>

#include "array/target.hpp"

namespace kerntap::fusion {
namespace {

/// The elements of a task. Its start costs next to nothing beside them.
constexpr int64_t kTaskLength = 1 << 15;

constexpr int64_t kMostParts = 512;

/// This many totals fit in the first-level cache.
constexpr int64_t kMostTotals = 2048;

constexpr int64_t kLongestJoinedRow = 256;

/// A part has at least this many rows, so the totals that it stores are few beside what it reads.
constexpr int64_t kLeastPartRows = 64;

/// A tile's copies stay in the second-level cache, and its runs are long enough for memory.
constexpr int64_t kTileColumns = 512;
constexpr int64_t kTileBytes = 512 << 10;

/// The processor cannot foresee the jump from one row of a tile to the next.
constexpr int64_t kRowsAhead = 2;

void prefetch_dense_inputs(const CpuWork& work, int64_t first, int64_t count) {
  for (const Source& input : work.inputs) {
    const int64_t bytes = input.is_dense && input.data != nullptr ? count * input.each_bytes : 0;
    for (int64_t at = 0; at < bytes; at += 64) {
      __builtin_prefetch(input.data + (first * input.each_bytes) + at, 0, 2);
      asm volatile("");  // GCC would drop a loop that only prefetches.
    }
  }
}

Tile tile_for(const CpuWork& work, size_t across) {
  int64_t bytes = 0;
  for (const Source& input : work.inputs) {
    bytes += input.strides[across] == 1 ? input.each_bytes : 0;
  }
  const int64_t columns = std::min(kTileColumns, work.layout.row_length());
  const int64_t rows = std::max<int64_t>(kTileBytes / (bytes * columns) / 16 * 16, 16);
  // Rows that are a power of two apart would fall into the same few sets of the cache.
  return {rows, columns, (divide_up(columns, 32) * 32) + 16, work.vector_bytes};
}

void map_tile(const CpuWork& work, size_t across, int64_t task, Walker& walker) {
  const Layout& layout = work.layout;
  const size_t last = layout.last();
  Tile tile = tile_for(work, across);
  Strides corner{};
  int64_t first = 0;
  int64_t row_step = 0;
  for (int64_t step = 1, axis = static_cast<int64_t>(last); axis >= 0; --axis) {
    const auto at = static_cast<size_t>(axis);
    const int64_t other_side = at == across ? tile.rows : 1;
    const int64_t side = at == last ? tile.columns : other_side;
    const int64_t tiles = divide_up(layout.sizes[at], side);
    corner[at] = task % tiles * side;
    task /= tiles;
    first += corner[at] * step;
    row_step = at == across ? step : row_step;
    step *= layout.sizes[at];
  }
  tile.rows = std::min(tile.rows, layout.sizes[across] - corner[across]);
  tile.columns = std::min(tile.columns, layout.sizes[last] - corner[last]);

  std::vector<std::pair<size_t, std::byte*>> transposed;
  for (size_t index = 0; index < work.inputs.size(); ++index) {
    const Source& input = work.inputs[index];
    if (input.data != nullptr && input.strides[across] == 1 && std::abs(input.strides[last]) > 1) {
      std::byte* copy = walker.spare(index, tile.rows * tile.pitch * input.each_bytes);
      gather_tile(input, place_at(input, layout, corner), input.strides[last], tile, copy);
      transposed.emplace_back(index, copy);
    }
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (const auto& [index, copy] : transposed) {
      walker.provide(index, copy + (row * tile.pitch * work.inputs[index].each_bytes));
    }
    if (row + kRowsAhead < tile.rows) {
      prefetch_dense_inputs(work, first + ((row + kRowsAhead) * row_step), tile.columns);
    }
    walker.map(first + (row * row_step), tile.columns);
  }
}

/// A task of a reduction takes one part of the rows of some slabs, or of some columns of one slab.
struct Share {
  explicit Share(const Slabs& slabs)
      : columns(std::min(slabs.inner, kMostTotals)),
        outers(columns < slabs.inner
                   ? 1
                   : std::max<int64_t>(kTaskLength / (slabs.length * columns), 1)),
        across(divide_up(slabs.inner, columns)),
        tasks(across * divide_up(slabs.outer, outers)) {}

  int64_t columns;
  int64_t outers;
  int64_t across;
  int64_t tasks;  ///< The number of tasks for each part.
};

class FoldTask {
 public:
  FoldTask(const CpuWork& work, int64_t task, Walker& walker) : work_(work), walker_(walker) {
    const Share share(slabs_);
    part_ = task / share.tasks;
    task %= share.tasks;
    column_ = task % share.across * share.columns;
    columns_ = std::min(share.columns, slabs_.inner - column_);
    outer_ = task / share.across * share.outers;
    past_outer_ = std::min(outer_ + share.outers, slabs_.outer);
    row_ = first_row(part_);
    rows_ = first_row(part_ + 1) - row_;
  }

  void run() {
    const int64_t block = work_.block_length;
    const int64_t slab = slabs_.length * slabs_.inner;
    if (work_.parts == 1 && slab <= kMostTotals && slabs_.inner < block &&
        slabs_.length <= 2 * block) {
      // Small slabs are computed side by side, and the finish does all the reducing.
      for (int64_t outer = outer_; outer < past_outer_; outer += kMostTotals / slab) {
        const int64_t outers = std::min(kMostTotals / slab, past_outer_ - outer);
        walker_.fold(outer * slab, outers * slab, {fresh_totals(outers * slab), -1});
        finish(outer, outers, slabs_.length);
      }
      return;
    }
    for (int64_t outer = outer_; outer < past_outer_; ++outer) {
      const int64_t first = (outer * slab) + (row_ * slabs_.inner) + column_;
      // Rows shorter than a few blocks are taken several at a time, each into totals of its own.
      const int64_t together =
          slabs_.inner < std::min(4 * block, kLongestJoinedRow) ? std::min(rows_, block) : 1;
      std::byte* totals = fresh_totals(together * columns_);
      if (slabs_.inner == 1) {
        walker_.fold(first, rows_, {totals, 0});
      }
      for (int64_t row = 0; slabs_.inner > 1 && row < rows_; row += together) {
        walker_.fold(first + (row * slabs_.inner), std::min(together, rows_ - row) * columns_,
                     {totals, -1});
      }
      finish(outer, 1, together);
    }
  }

 private:
  /// Parts begin with whole blocks where they are long enough.
  [[nodiscard]] int64_t first_row(int64_t part) const {
    const int64_t each = slabs_.length / work_.parts;
    return part == work_.parts ? slabs_.length : (part * each) & -(each >= 1024 ? 512 : 1);
  }

  std::byte* fresh_totals(int64_t count) {
    count = std::max(count, work_.block_length);
    totals_ = walker_.spare(work_.inputs.size(), count * work_.total_bytes);
    const Source identity{.data = reinterpret_cast<const std::byte*>(work_.identity.data()),
                          .each_bytes = work_.total_bytes};
    gather_run(identity, 0, 0, count, totals_);
    return totals_;
  }

  void finish(int64_t outer, int64_t outers, int64_t length) const {
    const CpuWork::Sink& output = work_.outputs[0];
    const int64_t place = (part_ * slabs_.results()) + (outer * slabs_.inner) + column_;
    work_.finish(totals_, output.data + (place * output.each_bytes), outers, length, columns_,
                 work_.parts == 1 ? &work_.divisor : nullptr);
  }

  const CpuWork& work_;
  const Slabs& slabs_ = work_.slabs;
  Walker& walker_;
  std::byte* totals_ = nullptr;
  int64_t part_ = 0;
  int64_t outer_ = 0;
  int64_t past_outer_ = 0;
  int64_t row_ = 0;
  int64_t rows_ = 0;
  int64_t column_ = 0;
  int64_t columns_ = 0;
};

}  // namespace

int64_t count_parts(const Slabs& slabs) {
  const Share share(slabs);
  const int64_t worthwhile =
      std::min(slabs.length * share.columns / (2 * kTaskLength), slabs.length / kLeastPartRows);
  return std::max<int64_t>(std::min(kMostParts / share.tasks, worthwhile), 1);
}

int64_t count_tasks(const CpuWork& work) {
  const Layout& layout = work.layout;
  if (work.finish != nullptr) {
    return Share(work.slabs).tasks * work.parts;
  }
  if (!layout.across) {
    return divide_up(layout.count, kTaskLength);
  }
  const Tile tile = tile_for(work, *layout.across);
  return count_tiles(layout, *layout.across, tile.rows, tile.columns);
}

void run_task(const CpuWork& work, int64_t task, Walker& walker) {
  walker.begin(work);
  if (work.finish != nullptr) {
    FoldTask(work, task, walker).run();
  } else if (work.layout.across) {
    map_tile(work, *work.layout.across, task, walker);
  } else {
    walker.map(task * kTaskLength, std::min(kTaskLength, work.layout.count - (task * kTaskLength)));
  }
  if (work.bypasses_cache) {
    _mm_sfence();
  }
}

}  // namespace kerntap::fusion
