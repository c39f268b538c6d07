#include "record/launches/writer.hpp"

#include <unistd.h>

#include <span>
#include <utility>

#include "format/records.hpp"
#include "record/fields.hpp"

namespace kerntap::record {
namespace {

/// A reader that skips most of the file has to know whether it may pass over one of these facts.
void flag_rare_facts(ProcessFile& file, std::span<const kerntap_fact> facts) {
  for (const kerntap_fact& fact : facts) {
    if (fact.key == KERNTAP_FACT_SEEN_LATE) {
      file.set_flag(format::kHasLateLaunches);
    } else if (fact.key == KERNTAP_FACT_BEHIND_UNSEEN) {
      file.set_flag(format::kHasUnseenWork);
    } else if (fact.key == KERNTAP_FACT_UNTIMED) {
      file.set_flag(format::kHasUntimedLaunches);
    }
  }
}

}  // namespace

Writer::Writer(ProcessFile& file, IdCounters& ids, OpenRanges& ranges, StatedEntries entries,
               uint32_t number, bool is_light)
    : file_(file),
      issues_(file, format::LaneKind::kIssues, number),
      outcomes_(file, format::LaneKind::kOutcomes, number),
      launch_ids_(ids.launches),
      range_ids_(ids.ranges),
      most_short_(is_light ? 0 : UINT16_MAX),
      counter_(is_light ? std::make_unique<LaunchCounter>() : nullptr),
      slots_(is_light),
      entries_(std::move(entries)),
      ranges_(ranges) {}

void Writer::adopt() {
  tid_ = static_cast<uint64_t>(gettid());
  owed_ends_ += marks_.clear();
  ready_ = false;
}

// The functions that run for every launch or span are flattened. The encoder then stays in
// registers, and a field that they leave at zero costs one store at most.
[[gnu::flatten]] uint64_t Writer::launch(const kerntap_launch& launch, uint64_t reserved) {
  // A cell is seldom in the caches, so it is fetched while the arguments are being stored.
  format::CountCell* cell = counter_ ? &counter_->cell_of(launch.kernel, launch.context) : nullptr;
  __builtin_prefetch(cell, 1);
  LaunchSlots::Choice choice;
  const bool has_room =
      prepare(launch, kMarkBytes + (launch.dep_count * format::kMaxVarintBytes), choice);
  const auto id = static_cast<int64_t>(reserved != 0 ? reserved : launch_ids_.next());
  if (!has_room) {
    return 0;
  }
  scratch_.clear();
  for (const uint64_t dependency : std::span(launch.deps, launch.dep_count)) {
    scratch_.add(format::DependencyItem{id - static_cast<int64_t>(dependency)});
  }
  LastUse& last = *choice.last_use;
  issues_.append(format::LaunchRecord{
      .time_delta = advance_time(launch.host_ns),
      .slot_gap = advance(issues_.bases().slot, choice.arguments + int64_t{1}) - 1,
      .description = unless_same(last.description, choice.description),
      .context = unless_same(last.context, launch.context),
      .id_gap = advance(issues_.bases().id, id) - 1,
      .dependencies = scratch_.bytes()});
  issues_.count_issue(static_cast<uint64_t>(id));
  if (cell != nullptr) {
    ++cell->calls;
  }
  return static_cast<uint64_t>(id);
}

bool Writer::prepare(const kerntap_launch& launch, size_t bytes, LaunchSlots::Choice& choice) {
  if (!has_issue_room(bytes)) {  // First, because a new chunk may empty the slots.
    return false;
  }
  try {
    choice = slots_.choose(launch);
    const format::ArgumentsRecord* arguments = choice.new_arguments;
    if (choice.new_description == nullptr && launch.context < format::kTransientId &&
        (arguments == nullptr || issues_.has_room(bytes + Lane::room_for(*arguments)))) {
      append_arguments(arguments);
      return true;
    }
    const std::optional<LaunchSlots::Choice> written = prepare_new(launch, choice, bytes);
    choice = written.value_or(choice);
    return written.has_value();
  } catch (const std::bad_alloc&) {
    forget_slots();  // One may have been filled and not written.
    throw;
  }
}

std::optional<LaunchSlots::Choice> Writer::prepare_new(const kerntap_launch& launch,
                                                       LaunchSlots::Choice choice, size_t bytes) {
  // If the room is in a new run, all is new again. The next attempt asks for more, so this ends.
  for (uint64_t run = runs_;; run = runs_, choice = slots_.choose(launch)) {
    const format::DescriptionRecord* description = choice.new_description;
    const format::ArgumentsRecord* arguments = choice.new_arguments;
    if (description != nullptr) {
      entries_.need(format::RecordKind::kKernel, launch.kernel);
      entries_.need_for(description->facts);
      bytes += Lane::room_for(*description);
    }
    entries_.need(format::RecordKind::kContext, launch.context);
    bytes += entries_.bytes() + (arguments != nullptr ? Lane::room_for(*arguments) : 0);
    if (!has_issue_room(bytes)) {
      forget_slots();
      return std::nullopt;
    }
    if (run != runs_) {
      continue;
    }
    entries_.write(issues_);
    if (description != nullptr) {
      flag_rare_facts(file_, {launch.facts, launch.fact_count});
      issues_.append(*description);
    }
    append_arguments(arguments);
    return choice;
  }
}

void Writer::append_arguments(const format::ArgumentsRecord* fresh) {
  if (fresh != nullptr) {
    format::ArgumentsRecord record = *fresh;
    record.slot_gap = advance(issues_.bases().slot, record.slot_gap);
    issues_.append(record);
  }
}

bool Writer::state_entries(std::span<const Reference> needs, std::string_view facts, size_t bytes) {
  for (uint64_t run = runs_;; run = runs_) {
    for (const auto [kind, id] : needs) {
      entries_.need(kind, id);
    }
    entries_.need_for(facts);
    bytes += entries_.bytes();
    if (!has_issue_room(bytes)) {
      return false;
    }
    if (run == runs_) {
      entries_.write(issues_);
      return true;
    }
  }
}

bool Writer::add_entries(std::span<const format::CatalogEntryRecord> entries,
                         std::span<const Reference> needs) {
  size_t bytes = 0;
  for (const format::CatalogEntryRecord& entry : entries) {
    bytes += Lane::room_for(entry);
  }
  if (!state_entries(needs, {}, bytes)) {
    return false;
  }
  for (const format::CatalogEntryRecord& entry : entries) {
    issues_.append(entry);
  }
  return true;
}

void Writer::forget_slots() {
  slots_.clear();
  graphs_.clear();
  entries_.clear();
  ++runs_;
}

[[gnu::flatten]] bool Writer::outcome(const kerntap_outcome& outcome) {
  const int64_t duration_ns = format::wrapping_sub(outcome.end_ns, outcome.start_ns);
  if (outcome.error != nullptr || outcome.fact_count != 0 || outcome.queued_ns != 0 ||
      outcome.end_ns == 0 || duration_ns < 0) {
    return long_outcome(outcome);
  }
  if (!outcomes_.make_room(Lane::room_for(format::ShortOutcomeRecord()))) {
    return false;
  }
  Lane::Bases& bases = outcomes_.bases();
  outcomes_.append(format::ShortOutcomeRecord{
      .start_delta =
          format::wrapping_sub(outcome.start_ns, std::exchange(bases.time_ns, outcome.end_ns)),
      .duration_ns = static_cast<uint64_t>(duration_ns),
      .id_gap = advance(bases.id, static_cast<int64_t>(outcome.launch)) - 1});
  outcomes_.count_outcome(outcome.launch, true, outcome.start_ns);
  return true;
}

[[gnu::flatten]] bool Writer::long_outcome(const kerntap_outcome& outcome) {
  using Record = format::OutcomeRecord;
  scratch_.clear();
  add_facts(scratch_, outcome.facts, outcome.fact_count);
  const BoundedText error(outcome.error);
  Record record{.flags = outcome.error != nullptr ? Record::kFailed : 0,
                .facts = scratch_.bytes(),
                .error = error.view()};
  flag_rare_facts(file_, {outcome.facts, outcome.fact_count});
  entries_.need_for(record.facts);
  if (entries_.bytes() > 0) {
    state_entries({}, record.facts, 0);
  }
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
  outcomes_.count_outcome(outcome.launch, outcome.error == nullptr, outcome.start_ns);
  return true;
}

void Writer::finished(uint64_t launch) {
  const format::FinishedRecord record{.launch = launch};
  if (outcomes_.make_room(Lane::room_for(record))) {
    outcomes_.append(record);
  }
}

[[gnu::flatten]] bool Writer::begin_range(uint64_t range, std::string_view name, uint64_t tid) {
  if (!has_issue_room(kMarkBytes + name.size())) {
    return false;
  }
  const int64_t time_ns = now_ns();
  if (!ranges_.add({range, tid != 0 ? tid : tid_, time_ns, launch_ids_.bound()}, name)) {
    file_.set_flag(format::kHasStraySpans);
  }
  issues_.append(format::SpanBeginRecord{.time_delta = advance_time(time_ns),
                                         .stated = {.flags = format::SpanBeginRecord::kRange},
                                         .name = name,
                                         .handle = range,
                                         .tid = tid});
  return true;
}

[[gnu::flatten]] bool Writer::end_range(uint64_t range) {
  // Room first, so that a chunk that begins here still says that the range is open.
  const bool has_room = has_issue_room(kMarkBytes);
  if (!ranges_.remove(range)) {
    file_.set_flag(format::kHasStraySpans);
  }
  if (has_room) {
    issues_.append(format::SpanEndRecord{.time_delta = advance_time(now_ns()), .handle = range});
  }
  return has_room;
}

[[gnu::flatten]] bool Writer::begin_mark(format::SpanBeginRecord& record,
                                         const kerntap_launch* launch) {
  const size_t bytes = kMarkBytes + record.name.size();
  const Reference kernel{format::RecordKind::kKernel, record.kernel};
  if (launch != nullptr) {
    // The description names the kernel too, and so has it stated if it is transient.
    LaunchSlots::Choice choice;
    if (!prepare(*launch, bytes, choice)) {
      return false;
    }
    record.description = choice.description + uint64_t{1};
    record.arguments = choice.arguments + uint64_t{1};
    record.context = launch->context;
  } else if (kernel.is_transient() ? !state_entries({&kernel, 1}, {}, bytes)
                                   : !has_issue_room(bytes)) {
    return false;
  }
  record.id_gap = advance(issues_.bases().id, static_cast<int64_t>(launch_ids_.next())) - 1;
  record.time_delta = advance_time(now_ns());
  record.handle = record.tid = record.caller = 0;  // No mark has these.
  marks_.push(issues_.next(), issues_.bases());
  issues_.append(record);
  if (!record.stated.has(format::SpanBeginRecord::kWork | format::SpanBeginRecord::kRange)) {
    issues_.count_launch();
    if (counter_) {
      ++counter_
            ->cell_of(static_cast<uint32_t>(record.kernel), static_cast<uint32_t>(record.context))
            .calls;
    }
  }
  return true;
}

bool Writer::begin_host_span(const kerntap_launch& span, int64_t begin_ns) {
  const int64_t earliest_ns = issues_.bases().time_ns;  // A new chunk would forget it.
  LaunchSlots::Choice choice;
  if (!prepare(span, kMarkBytes, choice)) {
    return false;
  }
  const format::SpanBeginRecord record{
      .time_delta = advance_time(std::max(begin_ns != 0 ? begin_ns : now_ns(), earliest_ns)),
      .kernel = span.kernel,
      .stated = {.flags = format::SpanBeginRecord::kHostOnly},
      .id_gap = -1,
      .description = choice.description + uint64_t{1},
      .arguments = choice.arguments + uint64_t{1},
      .context = span.context};
  marks_.push(issues_.next(), issues_.bases());
  issues_.append(record);
  return true;
}

bool Writer::end_host_span(format::SpanEndRecord record, int64_t end_ns) {
  return end_mark_at(record, std::max(end_ns, issues_.bases().time_ns));
}

[[gnu::flatten]] bool Writer::end_mark(format::SpanEndRecord record) {
  // The clock is read before the file grows, which is not the mark's time.
  return end_mark_at(record, now_ns());
}

bool Writer::end_mark_at(format::SpanEndRecord record, int64_t time_ns) {
  const bool has_room = has_issue_room(kMarkBytes + record.error.size());
  marks_.pop();
  if (!has_room) {
    ++owed_ends_;
    ready_ = false;
    return false;
  }
  record.time_delta = advance_time(time_ns);
  if (record.late.flags == 0) {
    issues_.append(format::SpanEndRecord{.time_delta = record.time_delta});
  } else {
    issues_.append(record);
  }
  return true;
}

bool Writer::make_issue_room(size_t bytes) {
  const format::ThreadRecord thread{.tid = tid_};
  const format::SpanEndRecord abandoned{.late = {.flags = format::SpanEndRecord::kAbandoned}};
  bytes += Lane::room_for(thread) + (owed_ends_ * kMarkBytes);
  if (!issues_.has_room(bytes) && !start_issue_chunk(bytes)) {
    return false;
  }
  if (!ready_ && std::cmp_not_equal(tid_, getpid())) {
    file_.set_flag(format::kHasOtherThreads);
  }
  issues_.append(thread);
  for (; owed_ends_ > 0; --owed_ends_) {
    issues_.append(abandoned);
  }
  ready_ = true;
  return true;
}

/// Now and then a chunk begins a new run, so that a reader can start there, and so that the chunks
/// before it can be written over. It then states again all that a reader would have had from those:
/// first the open spans, and then each description and list of arguments as it is used.
bool Writer::start_issue_chunk(size_t bytes) {
  const std::span<const OpenRanges::Range> ranges = ranges_.still_open();
  std::vector<BegunMarks::Copy>& marks = marks_.copy_out();
  StatedEntries fresh = entries_.for_new_run();
  size_t front_bytes = Lane::room_for(format::ThreadRecord());
  for (const OpenRanges::Range& range : ranges) {
    front_bytes += kMarkBytes + range.name.size();
  }
  for (const BegunMarks::Copy& mark : marks) {
    fresh.need(format::RecordKind::kKernel, mark.record.kernel);
    front_bytes += kMarkBytes + mark.name.size();
  }
  front_bytes += fresh.bytes();
  const bool continues_run =
      holds_run_ || !issues_.should_end_run(front_bytes + slots_.bytes() + graphs_.bytes());
  if (!issues_.start_chunk((2 * front_bytes) + bytes, continues_run)) {
    return false;
  }
  if (issues_.begins_run()) {
    forget_slots();
    issues_.append(format::ThreadRecord{.tid = tid_});
    fresh.write(issues_);
    restate(ranges, marks);
    issues_.mark_standing_alone();
  }
  return true;
}

/// Ranges and marks go in the order in which they began, since that is how they nest.
void Writer::restate(std::span<const OpenRanges::Range> ranges, std::span<BegunMarks::Copy> marks) {
  const auto restate_marks_before = [&](uint64_t id_bound) {
    for (; !marks.empty() && std::cmp_less(marks.front().record.id_gap + 1, id_bound);
         marks = marks.subspan(1)) {
      marks.front().record.name = marks.front().name;
      issues_.append(marks.front().record);
    }
  };
  for (const OpenRanges::Range& range : ranges) {
    restate_marks_before(range.id_bound);
    issues_.append(format::StillOpenRecord{{.time_delta = range.begin_ns,
                                            .stated = {.flags = format::SpanBeginRecord::kRange},
                                            .name = range.name,
                                            .handle = range.id,
                                            .tid = range.tid}});
  }
  restate_marks_before(UINT64_MAX);
}

}  // namespace kerntap::record
