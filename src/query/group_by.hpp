// Adds launches up by a key, in bounded memory. The keys are in query/dimensions.hpp.
//
// A group-by is exact until it is full. Then it keeps the heavier half of its rows and folds the
// rest into one remainder, so the rows and the remainder always add up to the exact total.
//
// It chooses the rows by the algorithm of Misra and Gries: each fold discounts the surviving rows
// by the weight of the heaviest row that it removed. Old rows therefore cannot crowd out a row that
// grows slowly or starts late. With room for n rows, every key that has more than 2/n of the total
// weight survives, and a surviving row lacks at most that much of its own weight.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "read/launch.hpp"

namespace kerntap::tool {

inline constexpr size_t kMostGroupedRows = 32'768;

/// A key has `==` and `size_t hash() const`. It may also have these:
///
///     static Key of(const read::Launch& launch);
///     // An address that decides the key, which spares most launches the hashing.
///     static const void* token(const read::Launch& launch);
///     // Whether another row includes this row's sums, which then stay out of the remainder.
///     bool is_nested() const;
///
/// The sums have `add(Sums&&)` or `add(const Sums&)`, and `double weight() const`, which says how
/// much the row matters. A weight is not negative, and the weights of added sums add up.
template <std::equality_comparable Key, typename Sums>
class GroupBy {
 public:
  struct Row {
    size_t hash = 0;
    Key key;
    Sums sums;
    double discount = 0;
  };

  explicit GroupBy(size_t most_rows = kMostGroupedRows) : most_rows_(most_rows) {}

  /// The sums of a launch's row, or of a key's. The reference lasts until the next lookup.
  Sums& operator[](const read::Launch& launch) {
    if constexpr (requires { Key::token(launch); }) {
      const void* token = Key::token(launch);
      const size_t place = spread(reinterpret_cast<size_t>(token)) % kShortcuts;
      if (shortcuts_.empty() || shortcuts_[place].row == 0 || shortcuts_[place].token != token) {
        const Row& row = row_of(Key::of(launch));
        shortcuts_.resize(kShortcuts);
        shortcuts_[place] = {token, static_cast<size_t>(&row - rows_.data()) + 1};
      }
      return rows_[shortcuts_[place].row - 1].sums;
    } else {
      return row_of(Key::of(launch)).sums;
    }
  }
  Sums& operator[](Key key) { return row_of(std::move(key)).sums; }

  /// Null if the key has no row.
  [[nodiscard]] const Row* find(const Key& key) const {
    const uint32_t row = slots_.empty() ? 0 : slots_[slot_of(key, key.hash())];
    return row != 0 ? &rows_[row - 1] : nullptr;
  }

  void merge(GroupBy&& later) {
    for (Row& theirs : later.rows_) {
      Row& row = row_of(std::move(theirs.key), theirs.hash);
      row.sums.add(std::move(theirs.sums));
      row.discount += theirs.discount;
    }
    if (later.others_) {
      (others_ ? *others_ : others_.emplace()).add(std::move(*later.others_));
    }
  }

  /// The rows, in the order in which their keys first came.
  [[nodiscard]] std::span<Row> rows() { return rows_; }
  [[nodiscard]] std::span<const Row> rows() const { return rows_; }

  /// The sums of the rows that were folded away. Nothing if none was, and all rows are exact.
  [[nodiscard]] std::optional<Sums>& others() { return others_; }
  [[nodiscard]] const std::optional<Sums>& others() const { return others_; }

 private:
  static constexpr size_t kShortcuts = 512;

  struct Shortcut {
    const void* token = nullptr;
    size_t row = 0;  ///< Counted from 1, as in `slots_`.
  };

  /// Mixes all bits of a hash into its lowest ones.
  static size_t spread(size_t hash) { return (hash * 0x9e3779b97f4a7c15) >> 32; }

  /// The slot that has the key, or the free one where it belongs.
  [[nodiscard]] size_t slot_of(const Key& key, size_t hash) const {
    for (size_t slot = spread(hash);; ++slot) {
      slot &= slots_.size() - 1;
      const uint32_t row = slots_[slot];
      if (row == 0 || (rows_[row - 1].hash == hash && rows_[row - 1].key == key)) {
        return slot;
      }
    }
  }

  Row& row_of(Key&& key) {
    const size_t hash = key.hash();
    return row_of(std::move(key), hash);
  }

  Row& row_of(Key&& key, size_t hash) {
    if (2 * rows_.size() >= slots_.size()) {
      index(std::max<size_t>(16, 2 * slots_.size()));
    }
    size_t slot = slot_of(key, hash);
    if (slots_[slot] == 0) {
      if (rows_.size() >= most_rows_) {
        fold();
        slot = slot_of(key, hash);
      }
      rows_.push_back({hash, std::move(key), Sums()});
      slots_[slot] = static_cast<uint32_t>(rows_.size());
    }
    return rows_[slots_[slot] - 1];
  }

  void index(size_t slots) {
    slots_.assign(slots, 0);
    for (uint32_t number = 0; const Row& row : rows_) {
      slots_[slot_of(row.key, row.hash)] = ++number;
    }
  }

  void fold() {
    // Among rows of equal weight, the earlier ones stay.
    const auto rank_of = [this](size_t place) {
      return std::pair(rows_[place].discount - rows_[place].sums.weight(), place);
    };
    std::vector<std::pair<double, size_t>> ranks(rows_.size());
    for (size_t place = 0; place < rows_.size(); ++place) {
      ranks[place] = rank_of(place);
    }
    const auto first_folded = ranks.begin() + (std::ssize(ranks) / 2);
    std::ranges::nth_element(ranks, first_folded);

    Sums& others = others_ ? *others_ : others_.emplace();
    size_t kept = 0;
    for (size_t place = 0; place < rows_.size(); ++place) {
      Row& row = rows_[place];
      if (rank_of(place) < *first_folded) {
        row.discount -= first_folded->first;
        if (kept++ != place) {
          rows_[kept - 1] = std::move(row);
        }
      } else if (!is_nested(row.key)) {
        others.add(std::move(row.sums));
      }
    }
    rows_.erase(rows_.begin() + static_cast<std::ptrdiff_t>(kept), rows_.end());
    shortcuts_.clear();
    index(slots_.size());
  }

  static bool is_nested(const Key& key) {
    if constexpr (requires { key.is_nested(); }) {
      return key.is_nested();
    }
    return false;
  }

  size_t most_rows_;
  std::vector<Row> rows_;
  /// A hash table of the rows' numbers. They count from 1, and 0 marks a free slot.
  std::vector<uint32_t> slots_;
  std::vector<Shortcut> shortcuts_;
  std::optional<Sums> others_;
};

}  // namespace kerntap::tool
