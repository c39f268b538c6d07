#include "read/memory/memory_map.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "read/arguments.hpp"

namespace kerntap::read {
namespace {

using format::RecordKind;

/// So many of the latest frees are remembered.
constexpr size_t kMaxFreed = size_t{1} << 16;

/// The argument as an address, or 0 if it is none. Eight bytes of unknown type may be an address.
uint64_t address_in(const Argument& argument) {
  uint64_t address = 0;
  if (const auto* typed = std::get_if<Address>(&argument.value)) {
    address = typed->value;
  } else if (const auto* raw = std::get_if<RawBytes>(&argument.value);
             raw != nullptr && raw->bytes.size() == sizeof address) {
    std::memcpy(&address, raw->bytes.data(), sizeof address);
  }
  return address;
}

}  // namespace

std::optional<Pointee> MemoryMap::Allocations::find(uint64_t address, uint64_t slack) const {
  if (const auto object = objects.find(address); object != objects.end()) {
    return Pointee{.buffer = object->second.buffer, .offset = object->second.origin};
  }
  const auto after = ranges.upper_bound(address);
  if (after == ranges.begin()) {
    return std::nullopt;
  }
  const auto& [start, entry] = *std::prev(after);
  if (address - start >= entry.buffer.bytes + slack) {
    return std::nullopt;
  }
  return Pointee{.buffer = entry.buffer, .offset = address - start};
}

void MemoryMap::Allocations::put_range(uint64_t address, uint64_t bytes, const Allocation& entry) {
  auto inside = ranges.lower_bound(address);
  while (inside != ranges.end() && inside->first - address < bytes) {
    inside = ranges.erase(inside);
  }
  ranges[address] = entry;
}

void MemoryMap::describe(Launch& launch) {
  if (launch.kernel().kind != KERNTAP_KIND_KERNEL ||
      launch.kernel().backend == KERNTAP_BACKEND_CPU || !launch.arguments) {
    launch.pointees = nullptr;
    return;
  }
  const int64_t stored_ns = process_.stored_time(launch.recorded_ns);
  advance_to(stored_ns);
  const bool knows_all = process_.counter(KERNTAP_COUNTER_LOST_MEMORY) == 0 &&
                         stored_ns >= process_.header().horizon_ns;
  // Launches with equal arguments share their pointees, for as long as no allocation changes.
  const std::pair as_of(&launch.kernel(), (2 * version_) + (knows_all ? 1 : 0));
  const StoredArguments& arguments = *launch.arguments;
  if (std::exchange(arguments.pointees_as_of, as_of) != as_of) {
    launch.pointees = nullptr;  // They are still those of the launch before it.
    arguments.pointees = std::make_shared<const Pointees>(find_all(launch, knows_all));
  }
  launch.pointees = arguments.pointees;
}

Pointees MemoryMap::find_all(const Launch& launch, bool knows_all) const {
  Pointees all;
  const std::vector<Argument> arguments = arguments_of(launch).value_or(std::vector<Argument>());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const uint64_t address = address_in(arguments[index]);
    if (address == 0) {
      continue;
    }
    std::optional<Pointee> found = live_.find(address);
    if (!found && knows_all) {
      found = freed_.find(address);
      if (found) {
        found->freed = true;
      }
    }
    found = found ? found : live_.find(address, 1);
    if (found || (knows_all && std::holds_alternative<Address>(arguments[index].value))) {
      all.push_back(found.value_or(Pointee()));
      all.back().argument = index;
      all.back().suspicious = !found || found->freed;
    }
  }
  return all;
}

void MemoryMap::advance_to(int64_t stored_ns) {
  if (const Lane* lane = cursor_ ? nullptr : process_.only_lane(format::LaneKind::kMemory)) {
    cursor_.emplace(process_.path(), *lane);
  }
  while (cursor_ && (next_ns_ || cursor_->next())) {
    format::AllocationRecord allocation;
    format::FreeRecord freeing;
    const bool allocates =
        cursor_->kind() == RecordKind::kAllocation && cursor_->decode(allocation);
    if (!allocates && (cursor_->kind() != RecordKind::kFree || !cursor_->decode(freeing))) {
      continue;
    }
    if (!next_ns_) {
      next_ns_ = cursor_->time_after(allocates ? allocation.time_delta : freeing.time_delta);
    }
    if (next_ns_ > stored_ns) {
      return;
    }
    next_ns_.reset();
    ++version_;
    if (allocates) {
      allocate(allocation);
    } else {
      free(freeing.address);
    }
  }
}

void MemoryMap::allocate(const format::AllocationRecord& record) {
  Allocation entry{.buffer = {.number = record.number, .kind = record.kind, .bytes = record.bytes}};
  if (const auto whole = live_.find(record.parent); whole && whole->buffer && record.parent != 0) {
    entry = {.buffer = *whole->buffer, .origin = whole->offset + record.origin};
  }
  if (record.kind == KERNTAP_MEMORY_OBJECT || record.kind == KERNTAP_MEMORY_SUB_OBJECT) {
    live_.objects[record.address] = entry;
    return;
  }
  // Live ranges can overlap the new one. The trace shows a graph taking memory from a pool, but not
  // giving it back, and the pool then hands it out again.
  live_.put_range(record.address, record.bytes, entry);
}

void MemoryMap::free(uint64_t address) {
  if (const auto object = live_.objects.extract(address)) {
    freed_.objects[address] = object.mapped();
    frees_.emplace_back(address, object.mapped().buffer.number);
  } else if (const auto range = live_.ranges.extract(address)) {
    freed_.put_range(address, range.mapped().buffer.bytes, range.mapped());
    frees_.emplace_back(address, range.mapped().buffer.number);
  }
  if (frees_.size() > kMaxFreed) {
    const auto [oldest, number] = frees_.front();
    frees_.pop_front();
    for (auto* entries : {&freed_.objects, &freed_.ranges}) {
      if (const auto found = entries->find(oldest);
          found != entries->end() && found->second.buffer.number == number) {
        entries->erase(found);
      }
    }
  }
}

std::map<const Device*, uint64_t> peak_bytes(Process& process) {
  std::map<const Device*, uint64_t> peaks;
  if (const Lane* lane = process.only_lane(format::LaneKind::kMemory)) {
    for (LaneCursor cursor(process.path(), *lane); cursor.next();) {
      if (format::AllocationRecord record;
          cursor.kind() == RecordKind::kAllocation && cursor.decode(record)) {
        uint64_t& peak = peaks[process.catalog().device(record.device)];
        peak = std::max(peak, record.peak_bytes);
      }
    }
  }
  peaks.erase(nullptr);
  return peaks;
}

}  // namespace kerntap::read
