// Where a cut divides one issue lane. read/parts/part.hpp says what a cut is.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "read/joins/issue_cursor.hpp"
#include "read/process.hpp"

namespace kerntap::read {

/// How many launches before a cut the next part looks at, to learn what they overlap with.
inline constexpr size_t kLeadInLaunches = 256;

struct IssuedLaunch {
  int64_t stored_ns;
  uint64_t id;
};

struct LaneCut {
  size_t first_chunk = 0;            ///< The one that stands alone, from which a reader must start.
  Position position = kEndOfLane;    ///< Of the first record after the cut.
  std::deque<IssuedLaunch> lead_in;  ///< The last launches before it that wait for an outcome.
  /// If an open work put the cut later than its time: when that work began, as stored.
  std::optional<int64_t> work_began_ns;
};

/// Steps through a lane from a chunk that stands alone, and knows whether a work is open. It skips
/// all but launches and the beginnings of nested spans, which are the places for a cut.
class CutCandidates {
 public:
  CutCandidates(const Process& process, const Lane& lane, size_t first_chunk);

  bool next();

  [[nodiscard]] const IssueCursor& cursor() const { return cursor_; }

  /// When the outermost work around the current record began, if there is one.
  [[nodiscard]] std::optional<int64_t> work_began_ns() const { return work_began_ns_; }

 private:
  void enter();

  IssueCursor cursor_;
  bool at_front_ = true;
  bool has_begun_ = false;  ///< Whether the current record is a beginning that is not counted yet.
  size_t depth_ = 0;
  size_t work_depth_ = 0;
  std::optional<int64_t> work_began_ns_;
};

LaneCut find_cut(const Process& process, const Lane& lane, int64_t trace_ns);

/// The bytes of a lane's records between two places.
uint64_t bytes_between(const Lane& lane, Position from, Position to);

}  // namespace kerntap::read
