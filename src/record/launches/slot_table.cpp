#include "record/launches/slot_table.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <string_view>

#include "format/hashing.hpp"
#include "format/layout.hpp"

namespace kerntap::record {
namespace {

// One table can hold every distinct launch of a large model's training step, at a few hundred bytes
// each. Beyond the first bytes of each, all tables share one budget.
constexpr size_t kFreeKeyBytes = size_t{64} << 10;
std::atomic<int64_t> shared_budget = int64_t{12} << 20;

constexpr size_t kMinBuckets = 64;

}  // namespace

void SlotTable::prepare_to_find(Key key) {
  hash_ = static_cast<uint32_t>(format::mix_words(0, key));
  if (!buckets_.empty()) {
    __builtin_prefetch(&buckets_[hash_ & (buckets_.size() - 1)]);
  }
}

std::optional<uint32_t> SlotTable::find(Key key) const {
  if (buckets_.empty()) {
    return std::nullopt;
  }
  const size_t mask = buckets_.size() - 1;
  for (size_t at = hash_ & mask; buckets_[at] != 0; at = (at + 1) & mask) {
    const uint32_t slot = buckets_[at] - 1U;
    if (entries_[slot].hash == hash_ && std::ranges::equal(this->key(slot), key)) {
      return slot;
    }
  }
  return std::nullopt;
}

void SlotTable::make_room(size_t words) {
  if (size() == format::kDescriptionSlots || !grow_to((keys_.size() + words) * sizeof(uint64_t))) {
    clear();
  }
}

uint32_t SlotTable::insert(Key key) {
  if (2 * entries_.size() >= buckets_.size()) {
    buckets_.assign(std::max(kMinBuckets, 2 * buckets_.size()), 0);
    for (uint32_t slot = 0; slot < entries_.size(); ++slot) {
      link(slot);
    }
  }
  const auto offset = static_cast<uint32_t>(keys_.size());
  keys_.insert(keys_.end(), key.begin(), key.end());
  entries_.push_back({.hash = hash_, .offset = offset, .size = static_cast<uint32_t>(key.size())});
  link(size() - 1);
  return size() - 1;
}

void SlotTable::clear() {
  entries_.clear();
  keys_.clear();
  std::ranges::fill(buckets_, 0);
}

bool SlotTable::grow_to(size_t bytes) {
  while (bytes > kFreeKeyBytes + granted_bytes_) {
    const size_t more = kFreeKeyBytes + granted_bytes_;
    if (2 * more > format::kMaxArgumentTableBytes ||
        shared_budget.load() < static_cast<int64_t>(more)) {
      return false;
    }
    shared_budget -= static_cast<int64_t>(more);
    granted_bytes_ += more;
    keys_.reserve(2 * more / sizeof(uint64_t));
  }
  return true;
}

void SlotTable::link(uint32_t slot) {
  const size_t mask = buckets_.size() - 1;
  size_t at = entries_[slot].hash & mask;
  while (buckets_[at] != 0) {
    at = (at + 1) & mask;
  }
  buckets_[at] = static_cast<uint16_t>(slot + 1);
}

}  // namespace kerntap::record
