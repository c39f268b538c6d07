#include "read/joins/issue_source.hpp"

#include <algorithm>

#include "read/joins/outcome_source.hpp"

namespace kerntap::read {
namespace {

using format::RecordKind;

/// Keeps the ranges that are marks, which have the ids of launches, apart from the others.
constexpr uint64_t kMarkRange = uint64_t{1} << 63;

Amounts final_amounts(Amounts amounts, const std::optional<MarkEnding>& ending) {
  if (ending) {
    amounts.restate(ending->late);
    if (ending->failed()) {
      amounts.drop_costs();
    }
  }
  return amounts;
}

}  // namespace

bool IssueSource::advance() {
  if (awaits_end_) {
    return find_mark_end();
  }
  while (true) {
    has_record_ = has_record_ || cursor_.next();
    if (has_record_ && cursor_.take_gap()) {
      slots_.clear();  // The lost records may have refilled any of them.
      after_gap_ = at_front_ = true;
    }
    if (after_gap_ || (!has_record_ && !waiting_.more_may_come())) {
      marks_.end_replay();
      if (!marks_.empty()) {
        kind_ = RecordKind::kMarkEnd;
        ending_.reset();
        // A mark that never ends still encloses what the thread's workers do after its last record.
        time_ns_ = after_gap_ || marks_.innermost_is_work() ? time_ns_ : INT64_MAX;
        return true;
      }
      after_gap_ = false;
    }
    if (!std::exchange(has_record_, false)) {
      return false;
    }
    if (take_record()) {
      return kind_ != RecordKind::kMarkBegin || find_mark_end();
    }
  }
}

bool IssueSource::take_record() {
  const auto take_range = [this](auto& record) {
    const bool whole = cursor_.decode(record);
    time_ns_ = cursor_.time_after(record.time_delta);
    return whole;
  };
  kind_ = cursor_.kind();
  at_front_ = at_front_ && (kind_ == RecordKind::kThread || kind_ == RecordKind::kRangeBegin ||
                            kind_ == RecordKind::kStillOpen);
  switch (kind_) {
    case RecordKind::kLaunch:
      return take_launch();
    case RecordKind::kRangeBegin:
      return take_range(range_begin_);
    case RecordKind::kRangeEnd:
      return take_range(range_end_);
    case RecordKind::kMarkBegin:
    case RecordKind::kShortBegin:
      return take_mark_begin();
    case RecordKind::kStillOpen:
      return at_front_ && take_mark_begin();
    case RecordKind::kMarkEnd:
      ending_ = MarkEnding::decode(cursor_);
      time_ns_ = ending_ ? ending_->time_ns.value_or(time_ns_) : time_ns_;
      return ending_ && !marks_.empty();
    case RecordKind::kDescription:
      take_description();
      return false;
    default:
      if (format::ThreadRecord thread; kind_ == RecordKind::kThread && cursor_.decode(thread)) {
        tid_ = thread.tid;
      }
      return false;
  }
}

bool IssueSource::take_mark_begin() {
  if (!decode_mark_begin(cursor_, mark_)) {
    return false;
  }
  if (marks_.depth() == format::kMaxMarkDepth) {
    cursor_.lose_rest_of_chunk();  // No recorder nests so deeply.
    return false;
  }
  const int64_t id_delta = format::wrapping_add(mark_.id_gap, 1);
  if (std::exchange(kind_, RecordKind::kMarkBegin) == RecordKind::kStillOpen) {
    time_ns_ = mark_.time_delta;
    id_ = static_cast<uint64_t>(id_delta);
    process_.damage_tally().restated_launches += is_launch(kind_of(mark_)) ? 1 : 0;
  } else {
    time_ns_ = cursor_.time_after(mark_.time_delta);
    id_ = cursor_.id_after(id_delta);
  }
  ++marks_begun_;
  return true;
}

bool IssueSource::take_launch() {
  if (!cursor_.decode(launch_)) {
    return false;
  }
  time_ns_ = cursor_.time_after(launch_.time_delta);
  id_ = cursor_.id_after(launch_.id_delta);
  if (id_ <= process_.header().horizon_launch && time_ns_ <= process_.header().horizon_ns) {
    ++process_.damage_tally().stale_launches;
    return false;
  }
  if (launch_.slot < slots_.size() && slots_[launch_.slot] &&
      slots_[launch_.slot]->kernel != nullptr) {
    return true;
  }
  ++process_.damage_tally().launches;
  return false;
}

void IssueSource::take_description() {
  format::DescriptionRecord record;
  if (!cursor_.decode(record) || record.slot >= format::kDescriptionSlots) {
    return;
  }
  if (record.slot >= slots_.size()) {
    slots_.resize(record.slot + 1);
  }
  std::shared_ptr<Description>& slot = slots_[record.slot];
  if (slot.use_count() != 1) {
    slot = std::make_shared<Description>();
  }
  const Kernel* kernel = process_.catalog().kernel(record.kernel);
  slot->kernel = kernel != nullptr && is_launch(kernel->kind) ? kernel : nullptr;
  slot->facts.assign(record.facts);
  slot->arguments.assign(record.arguments);
  slot->device = nullptr;
  slot->seen_late = false;
  slot->is_in_graph = false;
  slot->captured_work = 0;
  slot->stream.reset();
  slot->pointees_as_of = 0;
  format::for_each_item<format::FactItem>(record.facts, [&](const format::FactItem& fact) {
    if (fact.key == KERNTAP_FACT_DEVICE) {
      slot->device = process_.catalog().device(fact.value);
    } else if (fact.key == KERNTAP_FACT_SEEN_LATE) {
      slot->seen_late = true;
    } else if (fact.key == KERNTAP_FACT_CAPTURED_WORK) {
      slot->captured_work = fact.value;
    } else if (fact.key == KERNTAP_FACT_STREAM) {
      slot->stream = fact.value;
    } else if (fact.key == KERNTAP_FACT_GRAPH) {
      slot->is_in_graph = true;
    }
  });
}

bool IssueSource::find_mark_end() {
  if (mark_.stated.has(format::MarkBeginRecord::kTeam)) {
    return true;  // Nothing depends on its end, which a worker's last one never has.
  }
  ending_ = scout_.find_end(cursor_, marks_begun_);
  awaits_end_ = !ending_ && waiting_.waits_for(trace_time(time_ns_));
  return !awaits_end_;
}

IssueSource::Delivery IssueSource::deliver(OpenRanges& ranges, Launch& launch) {
  switch (kind_) {
    case RecordKind::kLaunch:
      deliver_launch(ranges, launch);
      return Delivery::kIssued;
    case RecordKind::kMarkBegin:
      return begin_mark(ranges, launch);
    case RecordKind::kMarkEnd:
      return end_mark(ranges, launch);
    case RecordKind::kRangeBegin:
      ranges.begin(range_begin_.tid != 0 ? range_begin_.tid : tid_, range_begin_.range,
                   range_begin_.name, {.begin_ns = trace_time(time_ns_)});
      return Delivery::kNothing;
    default:
      ranges.end(range_end_.range, trace_time(time_ns_));
      return Delivery::kNothing;
  }
}

void IssueSource::start_launch(Launch& launch, const Kernel& kernel, OpenRanges& ranges) const {
  launch.id = process_.first_id() + id_;
  launch.process = &process_;
  launch.recorded_tid = tid_;
  launch.recorded_ns = trace_time(time_ns_);
  launch.definition = &kernel;
  launch.deps.clear();
  launch.range = launch.description->seen_late ? nullptr : ranges.path(tid_);
  launch.own_claim = {};
  launch.level = 1;
  launch.inner_ns = 0;
  launch.recursive = false;
  launch.abandoned = false;
  launch.announced = false;
  launch.pointees = nullptr;
}

void IssueSource::deliver_launch(OpenRanges& ranges, Launch& launch) {
  launch.description = slots_[launch_.slot];
  start_launch(launch, *launch.description->kernel, ranges);
  format::for_each_item<format::DependencyItem>(launch_.dependencies, [&](const auto& item) {
    launch.deps.push_back(launch.id - static_cast<uint64_t>(item.distance));
  });
  if (launch.description->seen_late) {
    Surroundings().describe(launch);
  } else {
    marks_.surroundings_in_replay(launch).describe(launch);
  }
}

/// The leader's lane may have gone on since the region began, so its later marks are passed over.
void IssueSource::join_team(OpenRanges& ranges) {
  const uint64_t leader_tid = mark_.stated.m;
  const uint64_t last_id = process_.first_id() + mark_.stated.n;
  const int64_t begin_ns = trace_time(static_cast<int64_t>(mark_.stated.k));
  const OpenMarks* leader = ranges.marks(leader_tid);
  const FromLeader inherited = leader != nullptr ? leader->for_workers(last_id) : FromLeader();
  OpenMarks::Mark& mark = marks_.push(process_.first_id() + id_, KERNTAP_KIND_WORK);
  mark.inside.from_leader = inherited;
  mark.is_team = true;
  ranges.join(tid_, leader_tid, [=](uint64_t range, const RangeSpan& span) {
    return (range & kMarkRange) != 0 ? (range & ~kMarkRange) > last_id : span.begin_ns > begin_ns;
  });
}

IssueSource::Delivery IssueSource::begin_mark(OpenRanges& ranges, Launch& launch) {
  if (std::exchange(marks_tid_, tid_) != tid_) {
    ranges.set_marks(tid_, marks_);
  }
  if (mark_.stated.has(format::MarkBeginRecord::kTeam)) {
    join_team(ranges);
    return Delivery::kNothing;
  }
  const kerntap_kind kind = kind_of(mark_);
  const Kernel* definition = process_.catalog().kernel(mark_.kernel);
  if (definition == nullptr || definition->kind != kind) {
    process_.damage_tally().launches += is_launch(kind) ? 1 : 0;
    marks_.push(0, KERNTAP_KIND_WORK);  // It has an end all the same.
    return Delivery::kNothing;
  }
  const bool described = mark_.slot - 1 < slots_.size() && slots_[mark_.slot - 1];
  const std::shared_ptr<Description>& description =
      described ? slots_[mark_.slot - 1] : no_description_;
  const Amounts stated = final_amounts(Amounts(mark_.stated), ending_);
  const bool ends = ending_ ? ending_->time_ns.has_value() : waiting_.more_may_come();
  OpenMarks::Mark& mark = marks_.push(process_.first_id() + id_, kind);
  Surroundings& inside = mark.inside;
  if (kind == KERNTAP_KIND_WORK) {
    mark.work = inside.enter_work(mark.id, *definition, stated, description->facts, ends);
    return Delivery::kNothing;
  }
  const OwnedAmounts claim = inside.enter(*definition, stated, ends);
  if (kind == KERNTAP_KIND_RANGE) {
    ranges.begin(tid_, mark.id | kMarkRange, mark_.name,
                 {.begin_ns = trace_time(time_ns_), .claim = claim, .group = inside.group});
    return Delivery::kNothing;
  }

  launch.description = description;
  start_launch(launch, *definition, ranges);
  launch.own_claim = claim;
  launch.level = mark_.level != 0 ? mark_.level - 1 : 1;
  launch.recursive = marks_.is_timing(*definition);
  inside.describe(launch);
  inside.parent = launch.id;
  inside.launch_within_work = true;
  end_cpu_launch(launch);
  mark.timed_kernel = launch.duration_ns ? definition : nullptr;
  if (ending_ || !waiting_.more_may_come()) {
    return Delivery::kComplete;
  }
  mark.running = std::make_unique<Launch>(launch);
  mark.running->announced = waiting_.rule == InFlight::kAnnounce;
  return mark.running->announced ? Delivery::kComplete : Delivery::kNothing;
}

IssueSource::Delivery IssueSource::end_mark(OpenRanges& ranges, Launch& launch) {
  const OpenMarks::Mark mark = marks_.pop();
  if (mark.kind == KERNTAP_KIND_RANGE) {
    const bool timed = ending_ && ending_->time_ns;
    ranges.end(mark.id | kMarkRange, timed ? std::optional(trace_time(time_ns_)) : std::nullopt);
  } else if (mark.is_team) {
    ranges.leave_team(marks_tid_);
  } else if (mark.work) {
    mark.work->claim.stated = final_amounts(mark.work->claim.stated, ending_);
    mark.work->open = false;
  } else if (mark.running) {
    launch = std::move(*mark.running);
    launch.own_claim.stated = final_amounts(launch.own_claim.stated, ending_);
    end_cpu_launch(launch);
    return Delivery::kComplete;
  }
  return Delivery::kNothing;
}

void IssueSource::end_cpu_launch(Launch& launch) const {
  set_outcome(launch, nullptr);
  launch.start_ns = launch.recorded_ns;
  launch.abandoned = ending_ && !ending_->time_ns;
  if (!ending_ || !ending_->time_ns) {
    return;
  }
  launch.status = ending_->failed() ? Status::kFailed : Status::kDone;
  launch.error = ending_->error;
  const int64_t duration_ns =
      std::max<int64_t>(format::wrapping_sub(trace_time(*ending_->time_ns), launch.recorded_ns), 0);
  launch.duration_ns = duration_ns;
  launch.inner_ns = std::clamp<int64_t>(ending_->inner_ns, 0, duration_ns);
}

}  // namespace kerntap::read
