#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "format/records.hpp"
#include "format/vocabulary.h"
#include "read/file/lane_cursor.hpp"

namespace kerntap::read {

/// Decodes the cursor's record, which is any form of a mark's beginning.
bool decode_mark_begin(LaneCursor& cursor, format::MarkBeginRecord& record);

/// The kind of mark that begins.
kerntap_kind kind_of(const format::MarkBeginRecord& record);

struct MarkEnding {
  std::optional<int64_t> time_ns;  ///< As stored. Unknown for a mark that was abandoned.
  format::Amounts late;
  std::string error;
  int64_t inner_ns = 0;  ///< The time of the outermost CPU launches inside it.

  /// Reads the cursor's record, which is a mark's end.
  static std::optional<MarkEnding> decode(LaneCursor& cursor);

  [[nodiscard]] bool failed() const { return late.has(format::MarkEndRecord::kFailed); }
};

/// Looks ahead in a lane for how each mark ends, since what it states there decides who owns the
/// flops of all that is inside it. It remembers the long marks that it passes, so nested ones do
/// not each read the lane again.
class MarkScout {
 public:
  /// `cursor` is on the lane's `ordinal`th beginning. Nothing if no end is in the file.
  std::optional<MarkEnding> find_end(const LaneCursor& cursor, uint64_t ordinal);

  /// Call it when the lane may have grown.
  void forget_unended() { unended_.clear(); }

 private:
  struct Passed {
    uint64_t ordinal;
    uint64_t at_record;
    std::optional<int64_t> launched_ns;  ///< Set for a CPU launch.
    int64_t inner_ns = 0;
  };

  bool pass_begin(LaneCursor& cursor, uint64_t ordinal, uint64_t at_record);
  bool pass_end(MarkEnding& ending, uint64_t at_record);
  std::optional<MarkEnding> scan(LaneCursor cursor, uint64_t ordinal);

  std::vector<Passed> open_;
  std::unordered_map<uint64_t, MarkEnding> long_marks_;
  std::unordered_set<uint64_t> unended_;
};

}  // namespace kerntap::read
