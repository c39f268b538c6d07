// Replays a process's allocations and frees, to say what each pointer argument pointed into.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "read/file/lane_cursor.hpp"
#include "read/launch.hpp"
#include "read/memory/pointee.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// Knows a process's allocations as they were at each launch. Launches must come in order of issue.
class MemoryMap {
 public:
  explicit MemoryMap(Process& process) : process_(process) {}

  /// Sets the launch's `pointees`.
  void describe(Launch& launch);

 private:
  struct Allocation {
    Buffer buffer;
    uint64_t origin = 0;  ///< Where in `buffer` a part of an object begins.
  };

  /// An OpenCL object is found by its handle, and other memory by any address within it.
  struct Allocations {
    std::map<uint64_t, Allocation> objects;
    std::map<uint64_t, Allocation> ranges;

    /// With a `slack` of 1, a range takes in the address just past its end.
    [[nodiscard]] std::optional<Pointee> find(uint64_t address, uint64_t slack = 0) const;

    /// Adds a range, and removes those that begin inside it.
    void put_range(uint64_t address, uint64_t bytes, const Allocation& entry);
  };

  void advance_to(int64_t stored_ns);
  void allocate(const format::AllocationRecord& record);
  void free(uint64_t address);
  [[nodiscard]] Pointees find_all(const Launch& launch, bool knows_all) const;

  Process& process_;
  std::optional<LaneCursor> cursor_;
  std::optional<int64_t> next_ns_;  ///< The time of the cursor's record, until that is applied.
  uint64_t version_ = 1;            ///< It grows with each allocation and free.
  Allocations live_;
  Allocations freed_;
  std::deque<std::pair<uint64_t, uint64_t>> frees_;  ///< Address and number, oldest first.
};

/// The most that the process has had allocated on each device.
std::map<const Device*, uint64_t> peak_bytes(Process& process);

}  // namespace kerntap::read
