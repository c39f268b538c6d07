#include "read/joins/mark_scout.hpp"

#include <algorithm>

#include "format/short_begin.hpp"

namespace kerntap::read {
namespace {

using format::RecordKind;

/// A mark with fewer records inside it is cheaper to read again than to remember.
constexpr uint64_t kLongMarkRecords = 256;

/// The front of the other records that move the lane's time on.
struct TimedRecord {
  int64_t time_delta = 0;
  void fields(auto&& io) { io(time_delta); }
};

}  // namespace

bool decode_mark_begin(LaneCursor& cursor, format::MarkBeginRecord& record) {
  if (cursor.kind() != RecordKind::kShortBegin) {
    return cursor.decode(record);
  }
  record = format::widened(cursor.payload());
  return true;
}

kerntap_kind kind_of(const format::MarkBeginRecord& record) {
  if (record.stated.has(format::MarkBeginRecord::kRange)) {
    return KERNTAP_KIND_RANGE;
  }
  return record.stated.has(format::MarkBeginRecord::kWork) ? KERNTAP_KIND_WORK
                                                           : KERNTAP_KIND_KERNEL;
}

std::optional<MarkEnding> MarkEnding::decode(LaneCursor& cursor) {
  format::MarkEndRecord record;
  if (!cursor.decode(record)) {
    return std::nullopt;
  }
  const int64_t time_ns = cursor.time_after(record.time_delta);
  const bool abandoned = record.late.has(format::MarkEndRecord::kAbandoned);
  return MarkEnding{.time_ns = abandoned ? std::nullopt : std::optional(time_ns),
                    .late = record.late,
                    .error = std::string(record.error)};
}

std::optional<MarkEnding> MarkScout::find_end(const LaneCursor& cursor, uint64_t ordinal) {
  if (!long_marks_.empty()) {
    if (auto known = long_marks_.extract(ordinal)) {
      return std::move(known.mapped());
    }
  }
  if (!unended_.empty() && unended_.erase(ordinal) > 0) {
    return std::nullopt;
  }
  return scan(cursor.scout(), ordinal);
}

/// Returns whether the record is whole.
bool MarkScout::pass_begin(LaneCursor& cursor, uint64_t ordinal, uint64_t at_record) {
  format::MarkBeginRecord record;
  if (!decode_mark_begin(cursor, record)) {
    return false;
  }
  const int64_t time_ns = cursor.kind() == RecordKind::kStillOpen
                              ? record.time_delta
                              : cursor.time_after(record.time_delta);
  open_.push_back({.ordinal = ordinal, .at_record = at_record});
  if (kind_of(record) == KERNTAP_KIND_KERNEL) {
    open_.back().launched_ns = time_ns;
  }
  return true;
}

/// Returns whether it ends the mark that is sought.
bool MarkScout::pass_end(MarkEnding& ending, uint64_t at_record) {
  const Passed mark = open_.back();
  open_.pop_back();
  ending.inner_ns = mark.inner_ns;
  if (open_.empty()) {
    return true;
  }
  open_.back().inner_ns = format::wrapping_add(
      open_.back().inner_ns, mark.launched_ns && ending.time_ns
                                 ? format::wrapping_sub(*ending.time_ns, *mark.launched_ns)
                                 : mark.inner_ns);
  if (at_record - mark.at_record > kLongMarkRecords) {
    long_marks_.emplace(mark.ordinal, ending);
  }
  return false;
}

std::optional<MarkEnding> MarkScout::scan(LaneCursor cursor, uint64_t ordinal) {
  open_.assign(1, {.ordinal = ordinal, .at_record = 0});
  bool restating = cursor.kind() == RecordKind::kStillOpen;
  for (uint64_t records = 1; cursor.next() && !cursor.take_gap(); ++records) {
    const RecordKind kind = cursor.kind();
    restating = restating && kind == RecordKind::kStillOpen;
    if (kind == RecordKind::kMarkEnd) {
      std::optional<MarkEnding> ending = MarkEnding::decode(cursor);
      if (!ending) {
        break;
      }
      if (pass_end(*ending, records)) {
        return ending;
      }
    } else if (kind == RecordKind::kMarkBegin || kind == RecordKind::kShortBegin || restating) {
      if (!pass_begin(cursor, ++ordinal, records)) {
        break;
      }
    } else if (TimedRecord record;
               (kind == RecordKind::kLaunch || kind == RecordKind::kRangeBegin ||
                kind == RecordKind::kRangeEnd) &&
               cursor.decode(record)) {
      cursor.time_after(record.time_delta);
    }
  }
  for (const Passed& mark : open_) {
    unended_.insert(mark.ordinal);
  }
  return std::nullopt;
}

}  // namespace kerntap::read
