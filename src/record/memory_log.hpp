// Writes allocations, frees and a runtime's events into the process's memory lane.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <map>
#include <mutex>

#include "format/records.hpp"
#include "record/file/lane.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// The process's allocations, frees and runtime events, for any thread. Its functions return false
/// if the file has no room.
class MemoryLog {
 public:
  explicit MemoryLog(ProcessFile& file) : lane_(file, format::LaneKind::kMemory, 0) {}

  bool allocate(const kerntap_allocation& allocation);

  /// Frees those that begin in the range. If that `may_be_refused`, the thread's `end_frees`
  /// follows.
  bool free(uint64_t address, uint64_t bytes, bool may_be_refused);
  bool end_frees(bool refused);
  bool free_owned(uint64_t owner);

  bool note(const format::EventRecord& event);

 private:
  struct Live {
    format::AllocationRecord record;
    uint64_t owner;
  };
  using Lives = std::map<uint64_t, Live>;

  struct Use {
    uint64_t bytes = 0;
    uint64_t peak_bytes = 0;
  };

  template <typename Record>
  bool write(Record record);
  bool keep(Live live);
  bool release(Lives::iterator live);
  void restate_when_due();

  std::mutex mutex_;
  Lane lane_;
  Lives by_address_;
  std::multimap<pthread_t, Live> being_freed_;
  std::map<uint64_t, Use> by_device_;
  uint64_t count_ = 0;
  uint64_t since_restated_ = 0;
};

}  // namespace kerntap::record
