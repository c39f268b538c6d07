// The descriptions that one writer has put into slots in its current run of chunks. A description
// is a kernel with its geometry and other facts, which many launches share.
#pragma once

#include <cstdint>
#include <span>

#include "format/codec.hpp"
#include "format/hashing.hpp"
#include "format/records.hpp"
#include "record/context/hash_cache.hpp"
#include "record/recorder.h"

namespace kerntap::record {

class DescriptionSlots {
 public:
  struct Chosen {
    uint32_t slot;
    bool is_new;  ///< Whether its record must be written first.
  };

  /// Finds the slot of the launch's description, or fills a new one.
  Chosen choose(const kerntap_launch& launch) {
    uint64_t hash = format::mix(launch.kernel, launch.fact_count);
    for (const kerntap_fact& fact : std::span(launch.facts, launch.fact_count)) {
      hash = format::mix(hash + fact.key, fact.value);
    }
    const uint32_t known = by_hash_.find(hash);
    return known != 0 ? Chosen{known - 1, false} : add(launch, hash);
  }

  /// When `choose` returns with `is_new` set, this record holds the new description. The caller
  /// must write it to the trace before the launch that refers to it.
  [[nodiscard]] const format::DescriptionRecord& fresh() const { return fresh_; }

  /// Estimates how many bytes of the file it would take to write all the descriptions again, as a
  /// new run of chunks must.
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void clear();

 private:
  [[gnu::noinline]] Chosen add(const kerntap_launch& launch, uint64_t hash);

  HashCache<uint32_t> by_hash_;  ///< One more than their slots.
  uint32_t count_ = 0;
  size_t bytes_ = 0;
  format::ListBuilder facts_;
  format::DescriptionRecord fresh_;
};

}  // namespace kerntap::record
