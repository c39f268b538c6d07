// Decodes the records of an issue lane, of any format, into launches and the two ends of spans.
#pragma once

#include <cstdint>

#include "format/format1.hpp"
#include "format/short_begin.hpp"
#include "format/vocabulary.h"
#include "read/file/lane_cursor.hpp"

namespace kerntap::read {

/// The members describe the current record. Their strings last until the next call of `next`.
struct IssueCursor {
  enum class Item : uint8_t {
    kOther,   ///< It is left for the caller to decode from `records`.
    kLaunch,  ///< One that waits for an outcome.
    kBegin,
    kEnd,
    kDetachedBegin,
    kDetachedEnd,
  };

  explicit IssueCursor(LaneCursor cursor) : records(std::move(cursor)) {}

  /// After false, it may succeed again once the index is updated.
  bool next() {
    if (nodes_left_ > 0) {
      --nodes_left_;
      id = records.id_after(1);
      return true;
    }
    if (!records.next()) {
      return false;
    }
    item = decode();
    return true;
  }

  /// Makes the first record of that chunk the next one.
  void seek(size_t chunk) {
    nodes_left_ = 0;
    records.seek(chunk);
  }

  /// A graph's replay is one record, which gives a launch for each node. This is that node's place.
  [[nodiscard]] size_t node() const { return replay.nodes.size() - 1 - nodes_left_; }

  /// Whether a beginning only says again, at the front of a chunk, that its span is open.
  [[nodiscard]] bool is_restated() const {
    return records.kind() == format::RecordKind::kStillOpen;
  }

  /// What a beginning means for the launches inside it.
  [[nodiscard]] bool begins_cpu_launch() const {
    using Record = format::SpanBeginRecord;
    return !begin.stated.has(Record::kWork | Record::kRange | Record::kHostOnly);
  }
  /// Such a span has no id of its own.
  [[nodiscard]] bool begins_host_call() const {
    return begin.stated.has(format::SpanBeginRecord::kHostOnly);
  }
  [[nodiscard]] bool begins_work() const {
    using Record = format::SpanBeginRecord;
    return begin.stated.has(Record::kWork) && !begin.stated.has(Record::kTeam | Record::kRange);
  }

  LaneCursor records;
  Item item = Item::kOther;
  int64_t time_ns = 0;  ///< As stored.
  uint64_t id = 0;      ///< Within the process.
  /// In format 1, a launch has only a `description`, which also holds its arguments.
  format::LaunchRecord launch;
  format::ReplayRecord replay;
  format::SpanBeginRecord begin;
  format::SpanEndRecord end;

 private:
  Item decode() {
    using enum format::RecordKind;
    switch (records.kind()) {
      case kLaunch:
        return records.decode(launch)
                   ? launched(launch.time_delta, format::wrapping_add(launch.id_gap, 1))
                   : Item::kOther;
      case kReplay:
        if (!records.decode(replay) || replay.nodes.empty()) {
          return Item::kOther;
        }
        nodes_left_ = replay.nodes.size() - 1;
        return launched(replay.time_delta, format::wrapping_add(replay.id_gap, 1));
      case kShortBegin:
        begin = format::widened(records.payload());
        return began();
      case kSpanBegin:
      case kStillOpen:
        return records.decode(begin) ? began() : Item::kOther;
      case kSpanEnd:
        return records.decode(end) ? ended() : Item::kOther;
      case kVersion1Launch:
      case kVersion1RangeBegin:
      case kVersion1RangeEnd:
        return decode_version1();
      default:
        return Item::kOther;
    }
  }

  Item decode_version1() {
    if (records.kind() == format::RecordKind::kVersion1Launch) {
      format::version1::LaunchRecord old;
      const bool is_whole = records.decode(old);
      launch = {.description = old.slot + 1, .dependencies = old.dependencies};
      return is_whole ? launched(old.time_delta, old.id_delta) : Item::kOther;
    }
    format::version1::RangeRecord old;
    if (!records.decode(old)) {
      return Item::kOther;
    }
    time_ns = records.time_after(old.time_delta);
    begin = {.name = old.name, .handle = old.handle, .tid = old.tid};
    end = {.handle = old.handle};
    return records.kind() == format::RecordKind::kVersion1RangeBegin ? Item::kDetachedBegin
                                                                     : Item::kDetachedEnd;
  }

  Item launched(int64_t time_delta, int64_t id_delta) {
    time_ns = records.time_after(time_delta);
    id = records.id_after(id_delta);
    return Item::kLaunch;
  }

  Item began() {
    time_ns = is_restated() ? begin.time_delta : records.time_after(begin.time_delta);
    if (begin.handle != 0) {
      return Item::kDetachedBegin;
    }
    const int64_t id_delta = format::wrapping_add(begin.id_gap, 1);
    id = is_restated() ? static_cast<uint64_t>(id_delta) : records.id_after(id_delta);
    return Item::kBegin;
  }

  Item ended() {
    time_ns = records.time_after(end.time_delta);
    return end.handle != 0 ? Item::kDetachedEnd : Item::kEnd;
  }

  size_t nodes_left_ = 0;
};

}  // namespace kerntap::read
