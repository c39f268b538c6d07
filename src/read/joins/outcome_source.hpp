// Reads the outcomes of one lane, and applies an outcome to its launch.
#pragma once

#include <cstdint>
#include <string>

#include "read/file/lane_cursor.hpp"
#include "read/launch.hpp"
#include "read/parts/id_set.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// An outcome record that owns its strings, with its deltas resolved.
struct Outcome {
  uint64_t launch = 0;
  uint64_t flags = 0;
  int64_t device_start_ns = 0;
  int64_t duration_ns = 0;
  int64_t submitted_to_start_ns = 0;
  int64_t queued_to_submitted_ns = 0;
  Facts facts;
  std::string error;
};

/// Sets how `launch` ended. With no outcome, its status is unknown.
void set_outcome(Launch& launch, const Outcome* outcome);

/// The outcomes of one lane. A source for Merge, whose key is the launch's id: that is near to the
/// order of issue, and needs no clock.
class OutcomeSource {
 public:
  /// With `wanted`, it passes over the outcomes of other launches.
  OutcomeSource(const Process& process, const Lane& lane, const IdSet* wanted = nullptr)
      : first_id_(process.first_id()), wanted_(wanted), cursor_(process.path(), lane) {}

  /// Goes on from that chunk.
  void seek(size_t chunk) { cursor_.seek(chunk); }

  bool advance();
  [[nodiscard]] uint64_t key() const { return outcome_.launch; }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  bool decode();
  bool skips_chunks();

  uint64_t first_id_;
  const IdSet* wanted_;
  size_t checked_chunk_ = SIZE_MAX;
  LaneCursor cursor_;
  Outcome outcome_;
};

}  // namespace kerntap::read
