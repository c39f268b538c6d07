#include "record/launches/writer.hpp"

#include <unistd.h>

#include <span>
#include <utility>

#include "format/records.hpp"
#include "record/clock.hpp"
#include "record/fields.hpp"
#include "record/launches/launch_key.hpp"

namespace kerntap::record {
namespace {

int64_t advance(int64_t& base, int64_t value) {
  return format::wrapping_sub(value, std::exchange(base, value));
}

}  // namespace

Writer::Writer(ProcessFile& file, IdCounters& ids, OpenRanges& ranges, uint32_t number)
    : issues_(file, format::LaneKind::kIssues, number),
      outcomes_(file, format::LaneKind::kOutcomes, number),
      launch_ids_(ids.launches),
      range_ids_(ids.ranges),
      ranges_(ranges) {}

void Writer::adopt() {
  tid_ = static_cast<uint64_t>(gettid());
  owed_ends_ += marks_.clear();
  ready_ = false;
}

uint64_t Writer::launch(const kerntap_launch& launch, uint64_t reserved) {
  const std::optional<uint32_t> slot =
      slot_of(launch, kMarkBytes + (launch.dep_count * format::kMaxVarintBytes));
  const auto id = static_cast<int64_t>(reserved != 0 ? reserved : launch_ids_.next());
  scratch_.clear();
  for (const uint64_t dependency : std::span(launch.deps, launch.dep_count)) {
    scratch_.add(format::DependencyItem{id - static_cast<int64_t>(dependency)});
  }
  format::LaunchRecord record{.dependencies = scratch_.bytes()};
  if (!slot || !has_issue_room(Lane::room_for(record))) {
    return 0;
  }
  record.slot = *slot;
  record.time_delta = advance_time(launch.host_ns);
  record.id_delta = advance(issues_.bases().id, id);
  issues_.append(record);
  issues_.count_launch();
  return static_cast<uint64_t>(id);
}

std::optional<uint32_t> Writer::slot_of(const kerntap_launch& launch, size_t bytes) {
  if (!has_issue_room(bytes)) {  // First, because a new chunk may empty the slots.
    return std::nullopt;
  }
  if (const auto guessed =
          descriptions_.guess([&launch](std::string_view key) { return has_key(launch, key); })) {
    return guessed;
  }
  const std::string_view key = make_key(launch, key_);
  const std::optional<uint32_t> known = descriptions_.find(key);
  return known ? known : describe(launch, key, bytes);
}

std::optional<uint32_t> Writer::describe(const kerntap_launch& launch, std::string_view key,
                                         size_t bytes) {
  scratch_.clear();
  add_facts(scratch_, launch.facts, launch.fact_count);
  const size_t facts_end = scratch_.bytes().size();
  for_each_argument(launch, [this](const format::ArgumentItem& item) { scratch_.add(item); });
  format::DescriptionRecord record{.kernel = launch.kernel,
                                   .facts = scratch_.bytes().substr(0, facts_end),
                                   .arguments = scratch_.bytes().substr(facts_end)};
  if (!has_issue_room(Lane::room_for(record) + bytes)) {
    return std::nullopt;
  }
  const uint32_t slot = descriptions_.insert(key);
  record.slot = slot;
  issues_.append(record);
  return slot;
}

bool Writer::outcome(const kerntap_outcome& outcome) {
  using Record = format::OutcomeRecord;
  scratch_.clear();
  add_facts(scratch_, outcome.facts, outcome.fact_count);
  const BoundedText error(outcome.error);
  Record record{.flags = outcome.error != nullptr ? Record::kFailed : 0,
                .facts = scratch_.bytes(),
                .error = error.view()};
  if (!outcomes_.make_room(Lane::room_for(record))) {
    return false;
  }
  record.id_delta = advance(outcomes_.bases().id, static_cast<int64_t>(outcome.launch));
  if (outcome.end_ns != 0) {
    record.flags |= Record::kTimed;
    record.start_delta = advance(outcomes_.bases().time_ns, outcome.start_ns);
    record.duration_ns = format::wrapping_sub(outcome.end_ns, outcome.start_ns);
    if (outcome.queued_ns != 0) {
      record.flags |= Record::kQueueTimed;
      record.submitted_to_start_ns = format::wrapping_sub(outcome.start_ns, outcome.submitted_ns);
      record.queued_to_submitted_ns = format::wrapping_sub(outcome.submitted_ns, outcome.queued_ns);
    }
  }
  outcomes_.append(record);
  outcomes_.count_outcome(outcome.launch);
  return true;
}

void Writer::finished(uint64_t launch) {
  const format::FinishedRecord record{.launch = launch};
  if (outcomes_.make_room(Lane::room_for(record))) {
    outcomes_.append(record);
  }
}

bool Writer::begin_range(format::RangeBeginRecord record) {
  if (!has_issue_room(Lane::room_for(record))) {
    return false;
  }
  ranges_.add(record.range, record.tid != 0 ? record.tid : tid_, record.name);
  record.time_delta = advance_time(now_ns());
  issues_.append(record);
  return true;
}

bool Writer::end_range(uint64_t range) {
  ranges_.remove(range);
  format::RangeEndRecord record{.range = range};
  if (!has_issue_room(Lane::room_for(record))) {
    return false;
  }
  record.time_delta = advance_time(now_ns());
  issues_.append(record);
  return true;
}

bool Writer::begin_mark(format::MarkBeginRecord record) {
  if (!has_issue_room(kMarkBytes + record.name.size())) {
    return false;
  }
  record.id_gap = advance(issues_.bases().id, static_cast<int64_t>(launch_ids_.next())) - 1;
  record.time_delta = advance_time(clock_.now_ns());
  marks_.push(issues_.next(), issues_.bases());
  issues_.append(record);
  if (!record.stated.has(format::MarkBeginRecord::kWork | format::MarkBeginRecord::kRange)) {
    issues_.count_launch();
  }
  return true;
}

bool Writer::end_mark(format::MarkEndRecord record) {
  const int64_t time_ns = clock_.now_ns();  // Before the file grows, which is not the mark's time.
  const bool has_room = has_issue_room(kMarkBytes + record.error.size());
  marks_.pop();
  if (!has_room) {
    ++owed_ends_;
    ready_ = false;
    return false;
  }
  record.time_delta = advance_time(time_ns);
  issues_.append(record);
  return true;
}

bool Writer::make_issue_room(size_t bytes) {
  const format::ThreadRecord thread{.tid = tid_};
  const format::MarkEndRecord abandoned{.late = {.flags = format::MarkEndRecord::kAbandoned}};
  bytes += Lane::room_for(thread) + (owed_ends_ * kMarkBytes);
  if (!issues_.has_room(bytes) && !start_issue_chunk(bytes)) {
    return false;
  }
  issues_.append(thread);
  for (; owed_ends_ > 0; --owed_ends_) {
    issues_.append(abandoned);
  }
  ready_ = true;
  return true;
}

/// Now and then a chunk begins a new run, so that the chunks before it can be written over. It then
/// states again all that a reader would have had from those: first the open ranges and marks, and
/// then each description as it is used.
bool Writer::start_issue_chunk(size_t bytes) {
  if (!issues_.will_be_reused()) {
    return issues_.start_chunk(bytes);
  }
  const format::ThreadRecord thread{.tid = tid_};
  const int64_t time_ns = now_ns();  // Before that of any end which the list below has missed.
  const std::span<const OpenRanges::Range> ranges = ranges_.still_open();
  std::vector<BegunMarks::Copy>& marks = marks_.copy_out();
  size_t front_bytes = Lane::room_for(thread);
  for (const OpenRanges::Range& range : ranges) {
    front_bytes += kMarkBytes + range.name.size();
  }
  for (const BegunMarks::Copy& mark : marks) {
    front_bytes += kMarkBytes + mark.name.size();
  }
  const bool continues_run = !issues_.should_end_run(front_bytes + descriptions_.bytes());
  if (!issues_.start_chunk((2 * front_bytes) + bytes, continues_run)) {
    return false;
  }
  if (!issues_.begins_run()) {
    return true;
  }
  descriptions_.clear();
  issues_.append(thread);
  for (const auto& [range, tid, name] : ranges) {
    issues_.append(format::RangeBeginRecord{
        .time_delta = advance_time(time_ns), .range = range, .name = name, .tid = tid});
  }
  for (auto& [mark, name] : marks) {
    mark.name = name;
    issues_.append(mark);
  }
  return true;
}

}  // namespace kerntap::record
