// Keeps the books of one device's pool, such as PyTorch's caching allocator.
//
// A training step takes and returns thousands of blocks, which is too many to write down. So the
// ledger adds them up by the context that took them, and gives out two kinds of summary:
//
// - The total in use, whenever that has moved far. These make the memory curve.
// - At the end of each period, the least that each context held during it. Temporary tensors do not
//   count towards that, so in a healthy loop it stays the same and takes no room in the trace. What
//   rises from period to period is memory that the program keeps.
//
// Between two changes, a framework runs enough code to push the ledger out of the nearest caches.
// So each change is first put on a short list. The list is booked, which means added to the sums,
// when it is full or when a summary may be due.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "format/records.hpp"
#include "record/memory/flat_table.hpp"

namespace kerntap::record {

/// One thread uses it at a time.
class PoolLedger {
 public:
  /// The pool has handed out a block, or has taken one back. The return of a block is ignored if
  /// the ledger never saw it handed out.
  struct Change {
    uint64_t address;
    uint64_t bytes;    ///< It may be 0 for a block that comes back.
    uint32_t context;  ///< Of a block that is handed out.
    bool is_return;
  };

  /// Returns whether the changes are now booked, and it is worth reading the clock to ask
  /// `is_period_over` and `claim_turn_for_use`.
  bool note(const Change& change) {
    unbooked_[unbooked_count_++] = change;
    expected_bytes_ += change.is_return ? -change.bytes : change.bytes;
    if (unbooked_count_ < unbooked_.size() && changes_ + unbooked_count_ < period_end_change_ &&
        change.bytes != 0 && !is_far(expected_bytes_)) [[likely]] {
      return false;
    }
    book();
    return true;
  }

  /// Books the changes that are noted down. The functions below know only of booked ones.
  [[gnu::noinline]] void book();

  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] size_t holder_count() const { return holders_.size(); }

  /// Calls `visit` with the address and the bytes of each block that is handed out.
  template <typename Visit>
  void for_each_block(Visit visit) const {
    blocks_.for_each(
        [&visit](uint64_t address, const Block& block) { visit(address, block.bytes); });
  }

  [[nodiscard]] bool is_period_over(int64_t time_ns) const;

  /// Whether the total should be written now. It allows a thousand such records a second.
  bool claim_turn_for_use(int64_t time_ns);

  /// Returns the total, and what happened since the last call.
  format::PoolUseRecord take_use();

  /// Returns the contexts whose least differs from that of the period before.
  std::vector<format::HolderItem> end_period(int64_t time_ns);

  /// What `end_period` last said of each context that held anything.
  [[nodiscard]] std::vector<format::HolderItem> written_holders() const;

 private:
  struct Amount {
    uint64_t bytes = 0;
    uint64_t count = 0;
    bool operator==(const Amount&) const = default;
  };

  struct alignas(64) Holder {
    uint32_t context = 0;
    bool is_listed = false;  ///< Whether it is in `changed_`.
    Amount now;
    Amount least;
    Amount written;
  };

  struct Block {
    Holder* holder = nullptr;  ///< Null while the block is back in the pool.
    uint64_t bytes = 0;
    [[nodiscard]] bool is_used() const { return holder != nullptr; }
  };

  struct KnownContext {
    Holder* holder = nullptr;
    [[nodiscard]] bool is_used() const { return holder != nullptr; }
  };

  [[nodiscard]] bool is_far(uint64_t bytes) const {
    return bytes > written_bytes_ + far_bytes_ || bytes + far_bytes_ < written_bytes_;
  }
  void take(const Change& change);
  void release(Block& block);
  void note_change(Holder& holder);

  // `note` reads these, so they lie together.
  size_t unbooked_count_ = 0;
  uint64_t expected_bytes_ = 0;  ///< What `bytes_` will be once all changes are booked.
  uint64_t changes_ = 0;         ///< How many blocks were ever booked as taken or returned.
  uint64_t period_end_change_ = 0;
  uint64_t written_bytes_ = 0;  ///< The total that `take_use` last gave.
  uint64_t far_bytes_ = 0;
  std::array<Change, 32> unbooked_{};

  FlatTable<Block> blocks_;  ///< By address.
  FlatTable<KnownContext> contexts_;
  std::deque<Holder> holders_;
  std::vector<Holder*> changed_;
  uint64_t bytes_ = 0;

  // These go back to the last `take_use`.
  uint64_t most_bytes_ = 0;
  uint64_t taken_ = 0;

  int64_t next_turn_ns_ = 0;
  int64_t period_end_ns_ = 0;
};

}  // namespace kerntap::record
