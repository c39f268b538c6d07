#include "record/launches/description_table.hpp"

#include <algorithm>
#include <atomic>
#include <functional>

#include "format/layout.hpp"

namespace kerntap::record {
namespace {

// One table can hold every distinct launch of a large model's training step, at a few hundred bytes
// each. Beyond the first bytes of each, all tables share one budget.
constexpr size_t kFreeKeyBytes = size_t{64} << 10;
constexpr size_t kMaxKeyBytes = size_t{4} << 20;
std::atomic<int64_t> shared_budget = int64_t{12} << 20;

constexpr size_t kMinBuckets = 64;

}  // namespace

std::optional<uint32_t> DescriptionTable::find(std::string_view key) {
  missed_hash_ = static_cast<uint32_t>(std::hash<std::string_view>{}(key));
  if (buckets_.empty()) {
    return std::nullopt;
  }
  const size_t mask = buckets_.size() - 1;
  for (size_t at = missed_hash_ & mask; buckets_[at] != 0; at = (at + 1) & mask) {
    const uint32_t slot = buckets_[at] - 1U;
    if (entries_[slot].hash == missed_hash_ && this->key(slot) == key) {
      return go_to(slot);
    }
  }
  return std::nullopt;
}

uint32_t DescriptionTable::insert(std::string_view key) {
  if (entries_.size() == format::kDescriptionSlots || !make_room(key.size())) {
    clear();
  }
  if (2 * entries_.size() >= buckets_.size()) {
    buckets_.assign(std::max(kMinBuckets, 2 * buckets_.size()), 0);
    for (uint32_t slot = 0; slot < entries_.size(); ++slot) {
      link(slot);
    }
  }
  const auto offset = static_cast<uint32_t>(keys_.size());
  keys_.append(key);
  const auto slot = static_cast<uint32_t>(entries_.size());
  entries_.push_back({.hash = missed_hash_,
                      .offset = offset,
                      .size = static_cast<uint32_t>(key.size()),
                      .next_slot = slot});
  link(slot);
  return go_to(slot);
}

uint32_t DescriptionTable::go_to(uint32_t slot) {
  entries_[last_slot_].next_slot = slot;
  return last_slot_ = slot;
}

void DescriptionTable::clear() {
  entries_.clear();
  keys_.clear();
  last_slot_ = 0;
  std::ranges::fill(buckets_, 0);
}

bool DescriptionTable::make_room(size_t bytes) {
  while (keys_.size() + bytes > kFreeKeyBytes + granted_bytes_) {
    const size_t more = kFreeKeyBytes + granted_bytes_;
    if (2 * more > kMaxKeyBytes || shared_budget.load() < static_cast<int64_t>(more)) {
      return false;
    }
    shared_budget -= static_cast<int64_t>(more);
    granted_bytes_ += more;
    keys_.reserve(2 * more);
  }
  return true;
}

void DescriptionTable::link(uint32_t slot) {
  const size_t mask = buckets_.size() - 1;
  size_t at = entries_[slot].hash & mask;
  while (buckets_[at] != 0) {
    at = (at + 1) & mask;
  }
  buckets_[at] = static_cast<uint16_t>(slot + 1);
}

}  // namespace kerntap::record
