#include "record/memory/pool_ledger.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace kerntap::record {

[[gnu::flatten]] void PoolLedger::book() {
  const auto changes = std::span(unbooked_).first(std::exchange(unbooked_count_, 0));
  for (const Change& change : changes) {
    blocks_.prefetch(change.address);
    contexts_.prefetch(change.context);
  }
  for (const Change& change : changes) {
    if (!change.is_return) {
      take(change);
    } else if (Block* block = blocks_.find(change.address)) {
      release(*block);
    }
  }
  expected_bytes_ = bytes_;
}

void PoolLedger::take(const Change& change) {
  KnownContext& known = contexts_[change.context];
  if (!known.is_used()) [[unlikely]] {
    known.holder = &holders_.emplace_back(Holder{.context = change.context});
  }
  Holder& holder = *known.holder;
  Block& block = blocks_[change.address];
  if (block.is_used()) {
    release(block);
  }
  note_change(holder);
  block = {&holder, change.bytes};
  holder.now = {holder.now.bytes + change.bytes, holder.now.count + 1};
  bytes_ += change.bytes;
  most_bytes_ = std::max(most_bytes_, bytes_);
  ++taken_;
}

void PoolLedger::release(Block& block) {
  note_change(*block.holder);
  Holder& holder = *std::exchange(block.holder, nullptr);
  holder.now = {holder.now.bytes - block.bytes, holder.now.count - 1};
  holder.least = holder.now.bytes < holder.least.bytes ? holder.now : holder.least;
  bytes_ -= block.bytes;
}

void PoolLedger::note_change(Holder& holder) {
  if (!holder.is_listed) {
    changed_.push_back(&holder);
    holder.is_listed = true;
  }
  ++changes_;
}

bool PoolLedger::is_period_over(int64_t time_ns) const {
  return changes_ >= period_end_change_ || time_ns >= period_end_ns_;
}

bool PoolLedger::claim_turn_for_use(int64_t time_ns) {
  constexpr int64_t kTurnNs = 1'000'000;
  constexpr int64_t kTurnsAtOnce = 32;
  if (!is_far(bytes_) || next_turn_ns_ > time_ns + (kTurnsAtOnce * kTurnNs)) {
    return false;
  }
  next_turn_ns_ = std::max(next_turn_ns_, time_ns) + kTurnNs;
  return true;
}

format::PoolUseRecord PoolLedger::take_use() {
  constexpr uint64_t kLeastFarBytes = uint64_t{16} << 20;
  const uint64_t most_bytes = std::exchange(most_bytes_, bytes_);
  far_bytes_ = std::max({far_bytes_, most_bytes / 16, kLeastFarBytes});
  written_bytes_ = bytes_;
  return {.bytes = bytes_, .excess_bytes = most_bytes - bytes_, .taken = std::exchange(taken_, 0)};
}

std::vector<format::HolderItem> PoolLedger::end_period(int64_t time_ns) {
  // A period is a small part of the run so far, so that a short run has enough of them to show
  // growth. A long run has ten a second.
  constexpr uint64_t kPeriodsInRun = 16;
  constexpr int64_t kLongestPeriodNs = 100'000'000;
  period_end_change_ = changes_ + 1 + (changes_ / kPeriodsInRun);
  period_end_ns_ = time_ns + kLongestPeriodNs;

  std::vector<format::HolderItem> items;
  items.reserve(changed_.size());
  for (Holder* holder : changed_) {
    if (std::exchange(holder->written, holder->least) != holder->least) {
      items.push_back({holder->context, holder->least.bytes, holder->least.count});
    }
    holder->least = holder->now;
    holder->is_listed = holder->least != holder->written;
  }
  std::erase_if(changed_, [](const Holder* holder) { return !holder->is_listed; });
  return items;
}

std::vector<format::HolderItem> PoolLedger::written_holders() const {
  std::vector<format::HolderItem> items;
  for (const Holder& holder : holders_) {
    if (holder.written.count > 0) {
      items.push_back({holder.context, holder.written.bytes, holder.written.count});
    }
  }
  return items;
}

}  // namespace kerntap::record
