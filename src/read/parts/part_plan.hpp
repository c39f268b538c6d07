// Which records of each lane belong to a part, and which outcomes its launches need.
#pragma once

#include <map>
#include <optional>

#include "read/parts/id_set.hpp"
#include "read/parts/lane_cut.hpp"
#include "read/parts/part.hpp"

namespace kerntap::read {

/// A reader starts at `first_chunk`. The records from `begin` up to `end` are the part's own.
struct LaneStretch {
  size_t first_chunk = 0;
  Position begin = 0;
  Position end = kEndOfLane;
};

class PartPlan {
 public:
  /// It skims the lanes near the part's cuts.
  explicit PartPlan(const Part& part);

  [[nodiscard]] const Part& part() const { return part_; }

  [[nodiscard]] LaneStretch stretch_of(const Lane& lane) const {
    const auto found = stretches_.find(&lane);
    return found != stretches_.end() ? found->second : LaneStretch();
  }

  /// The ids of its own launches and of a few before them. Null if it is the whole process.
  [[nodiscard]] const IdSet* wanted_outcomes() const { return ids_ ? &*ids_ : nullptr; }
  [[nodiscard]] bool wants_outcome(uint64_t id) const { return !ids_ || ids_->contains(id); }

 private:
  Part part_;
  std::map<const Lane*, LaneStretch> stretches_;
  std::optional<IdSet> ids_;
};

}  // namespace kerntap::read
