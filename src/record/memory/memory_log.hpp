// Writes the process's memory lane: the drivers' allocations and frees, the use of the pools above
// them, refusals, and a runtime's events.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "format/records.hpp"
#include "record/file/lane.hpp"
#include "record/memory/pool_ledger.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// Any thread may use it. Its functions return false if the file has no room.
class MemoryLog {
 public:
  explicit MemoryLog(ProcessFile& file) : lane_(file, format::LaneKind::kMemory, 0) {}

  bool allocate(const kerntap_allocation& allocation, uint32_t context);

  /// Frees those that begin in the range. If that `may_be_refused`, the thread's `end_frees`
  /// follows.
  bool free(uint64_t address, uint64_t bytes, bool may_be_refused);
  bool end_frees(bool refused);
  bool free_owned(uint64_t owner);

  bool change_pool(kerntap_pool pool, const PoolLedger::Change& change);
  bool refuse(const kerntap_refusal& refusal, uint32_t context);
  bool note_free_memory(uint32_t device, uint64_t bytes);
  bool note(const format::EventRecord& event);

  [[nodiscard]] std::vector<kerntap_allocation> allocations();
  [[nodiscard]] std::vector<kerntap_allocation> pool_blocks();

  /// Whether the lane may refer to a transient context. The catalog must then keep it for ever, so
  /// only a limited number are admitted.
  bool admits_transient(uint32_t context);

 private:
  struct Live {
    format::AllocationRecord record;
    uint64_t owner;
    kerntap_backend backend;
    int is_mapping;
  };
  using Lives = std::map<uint64_t, Live>;

  struct Use {
    uint64_t bytes = 0;
    uint64_t peak_bytes = 0;
    std::optional<uint64_t> free_bytes;  ///< As it was last written.
  };

  using PoolKey = std::pair<kerntap_backend, uint32_t>;

  template <typename Record>
  bool write(Record record);
  bool keep(Live live);
  bool release(Lives::iterator live);
  [[gnu::cold, gnu::noinline]] void turn_to_pool(PoolKey key);
  [[gnu::cold, gnu::noinline]] bool claim_for_pool(uint64_t address, uint64_t bytes);
  [[nodiscard]] uint64_t bytes_of_objects(std::span<const uint64_t> handles) const;
  [[gnu::noinline]] bool write_when_due(PoolKey key, PoolLedger& ledger);
  bool write_use(PoolKey key, PoolLedger& ledger, int64_t time_ns, bool ends_period);
  bool write_holders(PoolKey key, std::span<const format::HolderItem> holders);
  void restate_when_due();

  std::mutex mutex_;
  PoolKey last_pool_;
  PoolLedger* last_ledger_ = nullptr;  ///< The ledger of `last_pool_`, to save looking it up.
  Lane lane_;
  Lives by_address_;
  std::multimap<pthread_t, Live> being_freed_;
  std::map<uint64_t, Use> by_device_;
  std::map<PoolKey, PoolLedger> pools_;
  std::unordered_set<uint32_t> transient_contexts_;
  uint64_t count_ = 0;
  uint64_t since_restated_ = 0;
};

}  // namespace kerntap::record
