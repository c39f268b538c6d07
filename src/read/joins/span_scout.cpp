#include "read/joins/span_scout.hpp"

#include <algorithm>

namespace kerntap::read {
namespace {

using Item = IssueCursor::Item;

/// A span with fewer records inside it is cheaper to read again than to remember.
constexpr uint64_t kLongSpanRecords = 256;

/// Moves `cursor` to where a chunk's front says that a span is still open, if it does say so.
bool find_restated(IssueCursor& cursor, size_t chunk, Item item, uint64_t number) {
  cursor.seek(chunk);
  while (cursor.next() && (cursor.is_restated() || cursor.item == Item::kOther)) {
    if (cursor.item == item && !cursor.begins_host_call() &&
        (item == Item::kBegin ? cursor.id : cursor.begin.handle) == number) {
      return true;
    }
  }
  return false;
}

/// The same for the last such chunk from the cursor's own on. If there is none, the cursor stays.
bool skip_while_open(IssueCursor& cursor, Item item, uint64_t number) {
  const Lane& lane = cursor.records.lane();
  std::vector<size_t> fronts;
  for (size_t chunk = cursor.records.chunk() + 1;
       chunk < lane.size() && lane[chunk].sequence == lane[chunk - 1].sequence + 1; ++chunk) {
    if (lane[chunk].stands_alone()) {
      fronts.push_back(chunk);
    }
  }
  IssueCursor probe = cursor;
  const auto is_open_at = [&](size_t chunk) { return find_restated(probe, chunk, item, number); };
  // Most spans are over by the next front.
  if (fronts.empty() || !is_open_at(fronts.front())) {
    return false;
  }
  const auto over = std::partition_point(fronts.begin() + 1, fronts.end(), is_open_at);
  return find_restated(cursor, *std::prev(over), item, number);
}

}  // namespace

std::optional<int64_t> SpanScout::find_detached_end(IssueCursor cursor, uint64_t handle) {
  skip_while_open(cursor, Item::kDetachedBegin, handle);
  while (cursor.next()) {
    if (cursor.item == Item::kDetachedEnd && cursor.end.handle == handle) {
      return cursor.time_ns;
    }
  }
  return std::nullopt;
}

std::optional<SpanEnding> SpanScout::find_distant_end(const IssueCursor& cursor,
                                                      bool needs_inner_ns) {
  if (cursor.begins_host_call()) {
    return scan(cursor, false);
  }
  if (auto known = long_spans_.extract(cursor.id)) {
    return std::move(known.mapped());
  }
  return unended_.erase(cursor.id) > 0 ? std::nullopt : scan(cursor, !needs_inner_ns);
}

/// A span that is only restated matters where the records before it were written over or damaged.
/// Nobody knows how much of that stretch went to launches inside it, so none of it is its own time.
SpanScout::OpenSpan SpanScout::opened(const IssueCursor& cursor, uint64_t at_record) {
  OpenSpan span{.id = cursor.begins_host_call() ? 0 : cursor.id, .at_record = at_record};
  if (cursor.begins_cpu_launch()) {
    const auto& summary = cursor.records.lane()[cursor.records.chunk()].summary;
    span.launched_ns = cursor.is_restated() && summary ? std::max(cursor.time_ns, summary->began_ns)
                                                       : cursor.time_ns;
    span.inner_ns = format::wrapping_sub(*span.launched_ns, cursor.time_ns);
  }
  return span;
}

/// Returns whether it ends the span that is sought.
bool SpanScout::pass_end(SpanEnding& ending, uint64_t at_record) {
  const OpenSpan span = open_.back();
  open_.pop_back();
  ending.inner_ns = span.inner_ns;
  if (open_.empty()) {
    return true;
  }
  open_.back().inner_ns = format::wrapping_add(
      open_.back().inner_ns, span.launched_ns && ending.time_ns
                                 ? format::wrapping_sub(*ending.time_ns, *span.launched_ns)
                                 : span.inner_ns);
  if (span.id != 0 && span.at_record != UINT64_MAX &&
      at_record - span.at_record > kLongSpanRecords) {
    long_spans_.emplace(span.id, ending);
  }
  return false;
}

std::optional<SpanEnding> SpanScout::scan(IssueCursor cursor, bool may_skip) {
  const uint64_t sought = cursor.id;
  open_.assign(1, opened(cursor, 0));
  // In the front in which the span itself is restated, the later ones are the spans inside it.
  bool is_in_own_front = cursor.is_restated();
  bool has_skipped = false;
  for (uint64_t records = 1; cursor.next() && !cursor.records.take_gap(); ++records) {
    is_in_own_front = is_in_own_front && cursor.is_restated();
    if (cursor.item == Item::kEnd) {
      if (SpanEnding ending(cursor.end, cursor.time_ns); pass_end(ending, records)) {
        return ending;
      }
    } else if (cursor.item == Item::kBegin && (is_in_own_front || !cursor.is_restated())) {
      open_.push_back(opened(cursor, is_in_own_front && has_skipped ? UINT64_MAX : records));
    }
    if (may_skip && records == kLongSpanRecords && skip_while_open(cursor, Item::kBegin, sought)) {
      open_.resize(1);
      is_in_own_front = has_skipped = true;
    }
  }
  for (const OpenSpan& span : open_) {
    unended_.insert(span.id);
  }
  return std::nullopt;
}

}  // namespace kerntap::read
