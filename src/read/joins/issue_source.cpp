#include "read/joins/issue_source.hpp"

#include <algorithm>
#include <ranges>

#include "read/joins/outcome_source.hpp"
#include "read/support/meter.hpp"

namespace kerntap::read {
namespace {

using format::RecordKind;
using Item = IssueCursor::Item;

/// Keeps the ranges that are marks, which have the ids of launches, apart from the others.
constexpr uint64_t kMarkRange = uint64_t{1} << 63;

Amounts final_amounts(Amounts amounts, const std::optional<SpanEnding>& ending) {
  if (ending) {
    amounts.restate(ending->late);
    if (ending->failed()) {
      amounts.drop_costs();
    }
  }
  return amounts;
}

/// Whether a beginning's flags fit the kind of the kernel that it names.
bool has_kind(const format::SpanBeginRecord& begin, kerntap_kind kind) {
  using Record = format::SpanBeginRecord;
  if (begin.stated.has(Record::kHostOnly)) {
    return kind > KERNTAP_KIND_RANGE;
  }
  if (begin.stated.has(Record::kRange | Record::kWork)) {
    return kind == (begin.stated.has(Record::kRange) ? KERNTAP_KIND_RANGE : KERNTAP_KIND_WORK);
  }
  return kind == KERNTAP_KIND_KERNEL;
}

}  // namespace

IssueSource::IssueSource(const PartPlan& plan, const Lane& lane, const Waiting& waiting,
                         const Extras& extras)
    : plan_(plan),
      process_(*plan.part().process),
      waiting_(waiting),
      extras_(extras),
      stretch_(plan.stretch_of(lane)),
      cursor_({process_.path(), lane}),
      slots_(process_.catalog()),
      metered_(stretch_.begin) {
  cursor_.seek(stretch_.first_chunk);
}

bool IssueSource::advance() {
  if (awaits_end_) {
    return find_end();
  }
  while (!is_over_) {
    has_record_ = has_record_ || fetch_record();
    if (has_record_ && cursor_.records.position() >= stretch_.end) {
      is_over_ = true;
      step_ = Step::kEndOfWindow;
      time_ns_ = INT64_MAX;
      return plan_.part().is_last;
    }
    if (after_gap_ || (!has_record_ && !waiting_.more_may_come())) {
      marks_.end_replay();
      if (!marks_.empty()) {
        step_ = Step::kMissingEnd;
        ending_.reset();
        // A mark that never ends still encloses what the thread's workers do after its last record.
        time_ns_ = after_gap_ || marks_.innermost_is_call() ? time_ns_ : INT64_MAX;
        return true;
      }
      after_gap_ = false;
    }
    if (!std::exchange(has_record_, false)) {
      return false;
    }
    if (take_record()) {
      return cursor_.item != Item::kBegin || find_end();
    }
  }
  return false;
}

bool IssueSource::fetch_record() {
  constexpr Position kMeterStep = 1 << 16;
  if (!cursor_.next()) {
    is_own_ = plan_.part().is_last;  // The spans that never end are the last part's.
    return false;
  }
  const Position position = cursor_.records.position();
  is_own_ = position >= stretch_.begin;
  if (is_own_ && position - metered_ >= kMeterStep) {
    meter.done += bytes_between(cursor_.records.lane(), metered_, position);
    metered_ = position;
  }
  if (cursor_.records.take_gap()) {
    slots_.clear();
    after_gap_ = at_front_ = true;
  }
  return true;
}

bool IssueSource::take_record() {
  const RecordKind kind = cursor_.records.kind();
  at_front_ =
      at_front_ && (kind == RecordKind::kThread || kind == RecordKind::kStillOpen ||
                    kind == RecordKind::kCatalogEntry || kind == RecordKind::kVersion1RangeBegin);
  if (cursor_.item == Item::kOther) {
    if (kind == RecordKind::kDescription) {
      slots_.take_description(cursor_.records);
    } else if (kind == RecordKind::kArguments) {
      slots_.take_arguments(cursor_.records);
    } else if (kind == RecordKind::kGraphNode) {
      slots_.take_graph_node(cursor_.records);
    } else if (format::ThreadRecord thread;
               kind == RecordKind::kThread && cursor_.records.decode(thread)) {
      tid_ = thread.tid;
    }
    return false;
  }
  if (cursor_.is_restated() && !at_front_) {
    return false;
  }
  step_ = Step::kRecord;
  if (cursor_.item == Item::kEnd) {
    ending_.emplace(cursor_.end, cursor_.time_ns);
    time_ns_ = ending_->time_ns.value_or(time_ns_);
    return !marks_.empty();
  }
  time_ns_ = cursor_.time_ns;
  if (cursor_.item == Item::kLaunch) {
    return take_launch();
  }
  return cursor_.item != Item::kBegin || take_begin();
}

bool IssueSource::take_launch() {
  const bool is_described = slots_.resolve(cursor_);
  if (process_.is_stale(cursor_.id, time_ns_)) {
    return false;
  }
  if (!is_described) {
    cursor_.records.lose_launch();
  }
  return is_described && (is_own_ || plan_.wants_outcome(cursor_.id));
}

bool IssueSource::take_begin() {
  if (marks_.depth() == format::kMaxMarkDepth) {
    cursor_.records.lose_rest_of_chunk();  // No recorder nests so deeply.
    return false;
  }
  return true;
}

bool IssueSource::find_end() {
  if (cursor_.begin.stated.has(format::SpanBeginRecord::kTeam)) {
    return true;  // Nothing depends on its end, which a worker's last one never has.
  }
  if (cursor_.begins_host_call() && !(is_own_ && extras_.on_host_span)) {
    return true;
  }
  ending_ = scout_.find_end(cursor_, is_own_ && cursor_.begins_cpu_launch());
  awaits_end_ = !ending_ && waiting_.waits_for(process_.trace_time(time_ns_));
  return !awaits_end_;
}

IssueSource::Delivery IssueSource::deliver(OpenRanges& ranges, Launch& launch) {
  if (step_ == Step::kEndOfWindow) {
    end_window(ranges);
    return Delivery::kNothing;
  }
  const format::SpanBeginRecord& begin = cursor_.begin;
  switch (step_ == Step::kMissingEnd ? Item::kEnd : cursor_.item) {
    case Item::kLaunch:
      return deliver_launch(ranges, launch);
    case Item::kBegin:
      return begin_mark(ranges, launch);
    case Item::kEnd:
      return end_mark(ranges, launch);
    case Item::kDetachedBegin:
      ranges.begin(begin.tid != 0 ? begin.tid : tid_, begin.handle, begin.name,
                   {.begin_ns = process_.trace_time(time_ns_)});
      if (stretch_.end != kEndOfLane) {
        detached_.push_back(begin.handle);
      }
      return Delivery::kNothing;
    default:
      ranges.end(cursor_.end.handle, process_.trace_time(time_ns_),
                 is_own_ || plan_.part().is_first);
      std::erase(detached_, cursor_.end.handle);
      return Delivery::kNothing;
  }
}

/// The ranges that are still open overlap the window, so they are reported with their real ends.
void IssueSource::end_window(OpenRanges& ranges) {
  while (!marks_.empty()) {
    if (const OpenMarks::Mark mark = marks_.pop(); mark.kind == KERNTAP_KIND_RANGE) {
      ranges.end(mark.id | kMarkRange, trace_time(mark.end_ns), true);
    }
  }
  for (const uint64_t handle : std::views::reverse(detached_)) {
    ranges.end(handle, trace_time(SpanScout::find_detached_end(cursor_, handle)), true);
  }
}

void IssueSource::start_launch(Launch& launch, const Kernel& kernel, OpenRanges& ranges) const {
  launch.process = &process_;
  launch.recorded_tid = tid_;
  launch.recorded_ns = process_.trace_time(time_ns_);
  launch.definition = &kernel;
  launch.range = launch.description->seen_late ? nullptr : ranges.path(tid_);
  launch.own_claim = {};
  launch.level = 1;
  launch.inner_ns = 0;
  launch.recursive = false;
  launch.abandoned = false;
  launch.announced = false;
  launch.is_lead_in = !is_own_;
}

IssueSource::Delivery IssueSource::deliver_launch(OpenRanges& ranges, Launch& launch) {
  launch.id = process_.first_id() + cursor_.id;
  launch.deps.clear();
  slots_.describe(launch, cursor_);
  start_launch(launch, *launch.description->kernel, ranges);
  if (launch.description->seen_late) {
    Surroundings().describe(launch);
  } else {
    marks_.surroundings_in_replay(launch).describe(launch);
  }
  return Delivery::kIssued;
}

/// The leader's lane may have gone on since the region began, so its later marks are passed over.
void IssueSource::join_team(OpenRanges& ranges) {
  const uint64_t leader_tid = cursor_.begin.stated.m;
  const uint64_t last_id = process_.first_id() + cursor_.begin.stated.n;
  const int64_t begin_ns = process_.trace_time(static_cast<int64_t>(cursor_.begin.stated.k));
  const OpenMarks* leader = ranges.marks(leader_tid);
  const FromLeader inherited = leader != nullptr ? leader->for_workers(last_id) : FromLeader();
  OpenMarks::Mark& mark = marks_.push(process_.first_id() + cursor_.id, KERNTAP_KIND_WORK);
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
  const format::SpanBeginRecord& begin = cursor_.begin;
  if (begin.stated.has(format::SpanBeginRecord::kTeam)) {
    join_team(ranges);
    return Delivery::kNothing;
  }
  const KernelEntry definition = process_.catalog().kernel(begin.kernel);
  if (definition.kernel == nullptr || !has_kind(begin, definition.kernel->kind)) {
    if (cursor_.begins_cpu_launch()) {
      cursor_.records.lose_launch();
    }
    marks_.push(0, KERNTAP_KIND_WORK);  // It has an end all the same.
    return Delivery::kNothing;
  }
  const kerntap_kind kind = definition.kernel->kind;
  const Amounts stated = final_amounts(Amounts(begin.stated), ending_);
  const bool ends = ending_ ? ending_->time_ns.has_value() : waiting_.more_may_come();
  OpenMarks::Mark& mark = marks_.push(process_.first_id() + cursor_.id, kind);
  Surroundings& inside = mark.inside;
  if (kind == KERNTAP_KIND_RANGE) {
    const OwnedAmounts claim = inside.enter(definition, stated, ends);
    mark.end_ns = ending_ ? ending_->time_ns : std::nullopt;
    ranges.begin(
        tid_, mark.id | kMarkRange, begin.name,
        {.begin_ns = process_.trace_time(time_ns_), .claim = claim, .group = inside.group});
    return Delivery::kNothing;
  }
  slots_.describe(launch, begin);
  if (kind == KERNTAP_KIND_WORK) {
    mark.work = inside.enter_work(mark.id, definition, stated, launch.description->facts, ends);
    return Delivery::kNothing;
  }
  launch.id = mark.id;
  launch.deps.clear();
  start_launch(launch, *definition.kernel, ranges);
  if (kind == KERNTAP_KIND_KERNEL) {
    launch.own_claim = inside.enter(definition, stated, ends);
    return begin_cpu_launch(mark, launch);
  }
  if (is_own_ && extras_.on_host_span) {
    launch.id = 0;
    launch.pointees = nullptr;
    launch.dumps = nullptr;
    inside.describe(launch);
    end_cpu_launch(launch);
    launch.device = launch.description->device;
    extras_.on_host_span(launch);
  }
  return Delivery::kNothing;
}

IssueSource::Delivery IssueSource::begin_cpu_launch(OpenMarks::Mark& mark, Launch& launch) {
  Surroundings& inside = mark.inside;
  launch.level = cursor_.begin.level != 0 ? cursor_.begin.level - 1 : 1;
  launch.recursive = marks_.is_timing(launch.kernel());
  inside.describe(launch);
  inside.parent = launch.id;
  inside.launch_within_work = true;
  end_cpu_launch(launch);
  mark.timed_kernel = launch.duration_ns ? launch.definition : nullptr;
  if (ending_ || !waiting_.more_may_come()) {
    return is_own_ ? Delivery::kComplete : Delivery::kNothing;
  }
  mark.running = std::make_unique<Launch>(launch);
  mark.running->announced = waiting_.rule == InFlight::kAnnounce;
  return mark.running->announced ? Delivery::kComplete : Delivery::kNothing;
}

IssueSource::Delivery IssueSource::end_mark(OpenRanges& ranges, Launch& launch) {
  const OpenMarks::Mark mark = marks_.pop();
  if (mark.kind == KERNTAP_KIND_RANGE) {
    const bool is_own =
        is_own_ || (plan_.part().is_first && (step_ == Step::kRecord || after_gap_));
    ranges.end(mark.id | kMarkRange, trace_time(ending_ ? ending_->time_ns : std::nullopt), is_own);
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
  const int64_t duration_ns = std::max<int64_t>(
      format::wrapping_sub(process_.trace_time(*ending_->time_ns), launch.recorded_ns), 0);
  launch.duration_ns = duration_ns;
  launch.inner_ns = std::clamp<int64_t>(ending_->inner_ns, 0, duration_ns);
}

}  // namespace kerntap::read
