#include "record/memory/memory_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "format/codec.hpp"
#include "kerntap/trace_runtime.h"
#include "record/clock.hpp"
#include "record/fields.hpp"

namespace kerntap::record {
namespace {

/// Whether a driver has given this thread memory since a pool last gave it a block.
constinit thread_local bool has_new_allocation = false;

uint64_t device_bytes(const format::AllocationRecord& record) {
  return record.kind <= KERNTAP_MEMORY_OBJECT ? record.bytes : 0;
}

}  // namespace

template <typename Record>
bool MemoryLog::write(Record record) {
  if (!lane_.make_room(Lane::room_for(record))) {
    return false;
  }
  if constexpr (requires { record.time_delta; }) {
    // The thread's launches use this clock, which can lag the system's by more than lies between an
    // allocation and the launch that uses it.
    const int64_t time_ns = kerntap_recorder_now_ns();
    record.time_delta = time_ns - std::exchange(lane_.bases().time_ns, time_ns);
  }
  lane_.append(record);
  ++since_restated_;
  return true;
}

bool MemoryLog::allocate(const kerntap_allocation& allocation, uint32_t context) {
  has_new_allocation = true;
  const std::scoped_lock lock(mutex_);
  if (const auto old = by_address_.find(allocation.address); old != by_address_.end()) {
    // A global may be looked up again, and a pointer into an allocation exported and opened.
    if (allocation.kind == KERNTAP_MEMORY_BORROWED &&
        old->second.record.bytes >= allocation.bytes) {
      return true;
    }
    release(old);
  }
  return keep({.record = {.number = ++count_,
                          .kind = allocation.kind,
                          .device = allocation.device,
                          .address = allocation.address,
                          .bytes = allocation.bytes,
                          .parent = allocation.parent,
                          .origin = allocation.origin,
                          .context = context},
               .owner = allocation.owner,
               .backend = allocation.backend,
               .is_mapping = allocation.is_mapping});
}

std::vector<kerntap_allocation> MemoryLog::allocations() {
  std::vector<kerntap_allocation> all;
  const std::scoped_lock lock(mutex_);
  all.reserve(by_address_.size());
  for (const auto& [address, live] : by_address_) {
    all.push_back({.kind = static_cast<kerntap_memory_kind>(live.record.kind),
                   .address = address,
                   .bytes = live.record.bytes,
                   .backend = live.backend,
                   .is_mapping = live.is_mapping});
  }
  return all;
}

std::vector<kerntap_allocation> MemoryLog::pool_blocks() {
  std::vector<kerntap_allocation> all;
  const std::scoped_lock lock(mutex_);
  for (auto& [key, ledger] : pools_) {
    ledger.book();
    ledger.for_each_block([&all](uint64_t address, uint64_t bytes) {
      all.push_back({.address = address, .bytes = bytes});
    });
  }
  return all;
}

bool MemoryLog::keep(Live live) {
  format::AllocationRecord& record = live.record;
  Use& use = by_device_[record.device];
  use.bytes += device_bytes(record);
  record.peak_bytes = use.peak_bytes = std::max(use.peak_bytes, use.bytes);
  use.free_bytes.reset();
  by_address_.emplace(record.address, live);
  const bool written = write(record);
  restate_when_due();
  return written;
}

bool MemoryLog::free(uint64_t address, uint64_t bytes, bool may_be_refused) {
  const std::scoped_lock lock(mutex_);
  bool written = true;
  for (auto live = by_address_.lower_bound(address);
       live != by_address_.end() && live->first - address < bytes;) {
    if (may_be_refused) {
      being_freed_.emplace(pthread_self(), live->second);
    }
    written = release(live++) && written;
  }
  return written;
}

bool MemoryLog::end_frees(bool refused) {
  const std::scoped_lock lock(mutex_);
  bool written = true;
  while (const auto freed = being_freed_.extract(pthread_self())) {
    if (refused && !by_address_.contains(freed.mapped().record.address)) {
      written = keep(freed.mapped()) && written;
    }
  }
  return written;
}

bool MemoryLog::free_owned(uint64_t owner) {
  const std::scoped_lock lock(mutex_);
  bool written = true;
  for (auto live = by_address_.begin(); live != by_address_.end();) {
    const auto one = live++;
    written = (one->second.owner != owner || release(one)) && written;
  }
  return written;
}

bool MemoryLog::change_pool(kerntap_pool pool, const PoolLedger::Change& change) {
  const std::scoped_lock lock(mutex_);
  const bool written = change.is_return || !std::exchange(has_new_allocation, false) ||
                       claim_for_pool(change.address, change.bytes);
  const PoolKey key(pool.backend, pool.device_index);
  if (last_ledger_ == nullptr || key != last_pool_) {
    turn_to_pool(key);
  }
  return (!last_ledger_->note(change) || write_when_due(key, *last_ledger_)) && written;
}

void MemoryLog::turn_to_pool(PoolKey key) {
  last_ledger_ = &pools_[key];
  last_pool_ = key;
}

/// A pool grows on the thread that asks it for a block, and that block lies in the new memory. So
/// the allocations under the block are the pool's, and their own lines say nothing of who uses
/// them.
bool MemoryLog::claim_for_pool(uint64_t address, uint64_t bytes) {
  bool written = true;
  auto live = by_address_.upper_bound(address);
  for (live = live != by_address_.begin() ? std::prev(live) : live;
       live != by_address_.end() && live->first < address + bytes; ++live) {
    format::AllocationRecord& record = live->second.record;
    const bool is_under_block = record.kind == KERNTAP_MEMORY_OBJECT
                                    ? record.address == address
                                    : record.address + device_bytes(record) > address;
    if (is_under_block && device_bytes(record) > 0 && std::exchange(record.is_pooled, 1) == 0) {
      written = write(record) && written;
    }
  }
  return written;
}

bool MemoryLog::write_when_due(PoolKey key, PoolLedger& ledger) {
  const int64_t time_ns = now_ns();
  const bool ends_period = ledger.is_period_over(time_ns);
  if (!ends_period && !ledger.claim_turn_for_use(time_ns)) {
    return true;
  }
  const bool written = write_use(key, ledger, time_ns, ends_period);
  restate_when_due();
  return written;
}

bool MemoryLog::write_use(PoolKey key, PoolLedger& ledger, int64_t time_ns, bool ends_period) {
  const bool written = !ends_period || write_holders(key, ledger.end_period(time_ns));
  format::PoolUseRecord use = ledger.take_use();
  use.time_ns = time_ns;
  use.backend = key.first;
  use.device = key.second;
  use.ends_period = ends_period ? 1 : 0;
  return write(use) && written;
}

bool MemoryLog::write_holders(PoolKey key, std::span<const format::HolderItem> holders) {
  constexpr size_t kHoldersInRecord = 64;
  bool written = true;
  for (size_t first = 0; first < holders.size(); first += kHoldersInRecord) {
    format::ListBuilder list;
    for (const format::HolderItem& holder :
         holders.subspan(first, std::min(kHoldersInRecord, holders.size() - first))) {
      list.add(holder);
    }
    written = write(format::PoolHoldersRecord{key.first, key.second, list.bytes()}) && written;
  }
  return written;
}

bool MemoryLog::refuse(const kerntap_refusal& refusal, uint32_t context) {
  const std::scoped_lock lock(mutex_);
  const int64_t time_ns = now_ns();
  bool written = true;
  uint64_t in_use_bytes = 0;
  for (auto& [key, ledger] : pools_) {
    ledger.book();
    // The second period has no length, so the least that a context held in it is what it holds now.
    for (int period = 0; period < 2; ++period) {
      written = write_use(key, ledger, time_ns, true) && written;
    }
    if (key == PoolKey(refusal.pool.backend, refusal.pool.device_index)) {
      in_use_bytes = ledger.bytes();
    }
  }
  const uint64_t bytes = refusal.bytes + bytes_of_objects({refusal.objects, refusal.object_count});
  written = write(format::EventRecord{.time_ns = time_ns,
                                      .kind = KERNTAP_EVENT_OUT_OF_MEMORY,
                                      .backend = refusal.pool.backend,
                                      .device = refusal.pool.device_index,
                                      .bytes = bytes,
                                      .in_use_bytes = in_use_bytes,
                                      .refuser = refusal.refuser,
                                      .function = BoundedText(refusal.function).view(),
                                      .context = context,
                                      .tid = static_cast<uint64_t>(gettid()),
                                      .device_id = refusal.device,
                                      .memory_kind = refusal.kind}) &&
            written;
  restate_when_due();
  return written;
}

/// A part of an object stands for the whole, and each object counts once.
uint64_t MemoryLog::bytes_of_objects(std::span<const uint64_t> handles) const {
  std::set<uint64_t> seen;
  uint64_t bytes = 0;
  for (const uint64_t handle : handles) {
    auto live = by_address_.find(handle);
    while (live != by_address_.end() && live->second.record.parent != 0 &&
           seen.insert(live->first).second) {
      live = by_address_.find(live->second.record.parent);
    }
    if (live != by_address_.end() && seen.insert(live->first).second) {
      bytes += device_bytes(live->second.record);
    }
  }
  return bytes;
}

bool MemoryLog::note_free_memory(uint32_t device, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const bool written = std::exchange(by_device_[device].free_bytes, bytes) == bytes ||
                       write(format::FreeMemoryRecord{now_ns(), device, bytes});
  restate_when_due();
  return written;
}

bool MemoryLog::note(const format::EventRecord& event) {
  const std::scoped_lock lock(mutex_);
  const bool written = write(event);
  restate_when_due();
  return written;
}

bool MemoryLog::admits_transient(uint32_t context) {
  constexpr size_t kMostContexts = 1024;
  const std::scoped_lock lock(mutex_);
  if (transient_contexts_.size() < kMostContexts) {
    transient_contexts_.insert(context);
  }
  return transient_contexts_.contains(context);
}

bool MemoryLog::release(Lives::iterator live) {
  const format::AllocationRecord record = by_address_.extract(live).mapped().record;
  by_device_[record.device].bytes -= device_bytes(record);
  return write(format::FreeRecord{.address = record.address});
}

/// Old chunks can go only when all that is live in them has been written again.
void MemoryLog::restate_when_due() {
  constexpr uint64_t kLeastRecords = 128;
  if (lane_.run_length() < 2 || since_restated_ < (3 * by_address_.size()) + kLeastRecords) {
    return;
  }
  size_t restated_bytes = by_address_.size() * sizeof(format::AllocationRecord);
  for (const auto& [key, ledger] : pools_) {
    restated_bytes += ledger.holder_count() * sizeof(format::HolderItem);
  }
  if (!lane_.should_end_run(restated_bytes)) {
    return;
  }
  since_restated_ = 0;
  const size_t superseded = lane_.run_length() - 1;
  const auto again = [this](const Lives::value_type& live) {
    format::AllocationRecord record = live.second.record;
    record.peak_bytes = by_device_[record.device].peak_bytes;
    return write(record);
  };
  const auto holders_again = [this](const auto& pool) {
    return write_holders(pool.first, pool.second.written_holders());
  };
  if (std::ranges::all_of(by_address_, again) && std::ranges::all_of(pools_, holders_again) &&
      write(format::RestatedRecord{since_restated_})) {
    lane_.spend_front_of_run(superseded);
  }
}

}  // namespace kerntap::record
