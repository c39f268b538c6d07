#include "record/marks/thread_marks.hpp"

#include <pthread.h>

#include "record/context/caller.hpp"
#include "record/context/publication.hpp"
#include "record/fields.hpp"
#include "record/marks/amounts.hpp"
#include "record/session.hpp"

namespace kerntap::record {
namespace {

using format::SpanBeginRecord;
using format::SpanEndRecord;

static_assert(SpanBeginRecord::kWork == KERNTAP_MARK_DEVICE_WORK << 5 &&
              SpanBeginRecord::kRange == KERNTAP_MARK_RANGE << 5);

int32_t level_of(const kerntap_facts& facts, int32_t usual) {
  return (facts.given & KERNTAP_GIVEN_LEVEL) != 0 ? facts.level : usual;
}

uint64_t stored_level(const kerntap_facts& facts) {
  return static_cast<uint64_t>(int64_t{level_of(facts, -1)} + 1);
}

[[gnu::cold, gnu::noinline]] uint32_t define_kernel(const Account& account) {
  constexpr std::array kKinds = {KERNTAP_KIND_KERNEL, KERNTAP_KIND_WORK, KERNTAP_KIND_RANGE};
  const bool grouped = account.group != nullptr;
  const kerntap_fact group{
      .key = KERNTAP_FACT_GROUP,
      .value = grouped ? kerntap_recorder_text(account.group->name.c_str()) : 0};
  const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CPU,
                              .kind = kKinds[account.kind],
                              .symbol = account.name.c_str(),
                              .facts = &group,
                              .fact_count = grouped ? 1U : 0U};
  return kerntap_recorder_kernel(&kernel);
}

}  // namespace

ThreadMarks::ThreadMarks(uint64_t number)
    : latest_(number << 48),  // So that another thread's mark is not taken for one's own.
      session_(Session::instance()) {
  top_ = frames_.data();
}

ThreadMarks& ThreadMarks::acquire() {
  constexpr uint64_t kDistinctThreads = 1U << 15;  // Far from where serial numbers would wrap.
  static std::atomic<uint64_t> count = 0;
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, release);
    return created;
  }();
  ThreadMarks* marks = newest_.load(std::memory_order_acquire);
  while (marks != nullptr && (marks->in_use_ || marks->in_use_.exchange(true))) {
    marks = marks->older_;
  }
  if (marks == nullptr) {
    marks = new ThreadMarks(count++ % kDistinctThreads);
    marks->older_ = newest_.load();
    while (!newest_.compare_exchange_weak(marks->older_, marks)) {
    }
  }
  pthread_setspecific(key, marks);
  Publication::set_innermost_mark(
      static_cast<const void*>(&marks->top_),
      {.writer = offsetof(Frame, writer),
       .kind = offsetof(Frame, kind),
       .timed_kinds = (1U << KERNTAP_MARK_CPU_LAUNCH) | (1U << Frame::kHostOnly)});
  return *(current_ = marks);
}

void ThreadMarks::release(void* marks) {
  auto& own = *static_cast<ThreadMarks*>(marks);
  try {
    own.abandon_above(own.frames_.front());
  } catch (const std::exception&) {
    return;  // It stays with this thread.
  }
  own.leave_team();
  current_ = nullptr;
  own.in_use_ = false;
}

kerntap_mark ThreadMarks::refuse() {
  ++refused_;
  kerntap_recorder_count(KERNTAP_COUNTER_TOO_DEEP, 1);
  return 0;
}

ThreadMarks::Frame* ThreadMarks::find(kerntap_mark mark) {
  for (Frame* frame = top_; frame != frames_.data(); --frame) {
    if (frame->mark == mark) {
      return frame;
    }
  }
  return nullptr;
}

ThreadMarks::Details& ThreadMarks::details_of(Frame& frame) {
  const auto depth = static_cast<size_t>(&frame - frames_.data());
  if (depth >= details_.size()) {
    details_.resize(depth + 1);
  }
  Details& details = details_[depth];
  if (!frame.has_details) {
    frame.has_details = true;
    details.text.clear();
    details.held = false;
    details.late = {};
    details.captured_as = 0;
  }
  return details;
}

kerntap_mark ThreadMarks::begin(kerntap_mark_kind kind, std::string_view name,
                                const kerntap_facts& facts) {
  if (top_ == &frames_.back()) [[unlikely]] {
    return refuse();
  }
  Frame& frame = prepare(kind, facts);
  if (facts.group != nullptr) {
    frame.group = ledger_.group(facts.group);
  } else if ((facts.given & KERNTAP_GIVEN_GROUP_NUMBER) != 0) {
    frame.group = ledger_.group(facts.group_number);
  }
  if (kind == KERNTAP_MARK_RANGE) {
    begin_range(frame, name, facts);
    return open(frame);
  }
  frame.account = &ledger_.account(kind, name, frame.group);
  // A graph that is captured in a pause may be replayed after it.
  if (kind == KERNTAP_MARK_DEVICE_WORK && session_ != nullptr) {
    Details& details = details_of(frame);
    details.stated = amounts_of(facts, facts.given);
    details.level = stored_level(facts);
  }
  if (level_of(facts, KERNTAP_LEVEL_KERNEL) <= Session::recorded_level()) {
    write_held_ranges();
    write_begin(frame,
                {.kernel = kernel_of(*frame.account),
                 .stated = amounts_of(facts, facts.given),
                 .level = stored_level(facts)},
                nullptr);
  }
  return open(frame);
}

void ThreadMarks::begin_range(Frame& frame, std::string_view name, const kerntap_facts& facts) {
  frame.account = nullptr;
  Details& details = details_of(frame);
  details.text = name;
  details.level = stored_level(facts);
  const int32_t recorded_level = Session::recorded_level();
  if (level_of(facts, KERNTAP_LEVEL_PHASE) <= recorded_level) {
    write_held_ranges();
    write_begin(frame,
                {.kernel = kernel_of(ledger_.account(KERNTAP_MARK_RANGE, {}, frame.group)),
                 .stated = amounts_of(facts, facts.given),
                 .level = details.level,
                 .name = BoundedText(name).view()},
                nullptr);
  } else if (recorded_level < 0 && session_ != nullptr) {
    details.held = holds_ranges_ = true;
  }
}

kerntap_mark ThreadMarks::begin_call(uint8_t kind, const kerntap_launch& launch,
                                     const kerntap_facts& facts) {
  if (top_ == &frames_.back()) {
    return refuse();
  }
  Frame& frame = prepare(kind, {});
  frame.account = nullptr;
  if (kind == KERNTAP_MARK_DEVICE_WORK) {
    Details& details = details_of(frame);
    encoded_facts_.clear();
    add_facts(encoded_facts_, launch.facts, launch.fact_count);
    details.text = encoded_facts_.bytes();
    details.kernel = launch.kernel;
    details.stated = amounts_of(facts, facts.given);
    details.level = 0;
  }
  if (KERNTAP_LEVEL_KERNEL <= Session::recorded_level()) {
    write_held_ranges();
    write_begin(frame, {.kernel = launch.kernel, .stated = amounts_of(facts, facts.given)},
                &launch);
  }
  return open(frame);
}

kerntap_mark ThreadMarks::begin_host_span(kerntap_launch span, int64_t begin_ns) {
  if (span.context == KERNTAP_NO_CONTEXT) {
    span.context = 0;
  } else if (span.context == 0) {
    span.context = kerntap_recorder_call_context();
  }
  write_held_ranges();
  Writer& writer = session_->writer();
  if (top_ == &frames_.back() || span.kernel == 0 || !writer.begin_host_span(span, begin_ns)) {
    session_->count(KERNTAP_COUNTER_LOST_HOST_CALLS);
    return 0;
  }
  Frame& frame = prepare(Frame::kHostOnly, {});
  frame.account = nullptr;
  frame.writer = &writer;
  return open(frame);
}

void ThreadMarks::add_host_span(const kerntap_launch& span, int64_t end_ns, uint64_t flags,
                                std::string_view error) {
  if (begin_host_span(span, span.host_ns) != 0) {
    const Frame& frame = *top_--;
    if (!frame.writer->end_host_span({.late = {.flags = flags}, .error = error}, end_ns)) {
      session_->count(KERNTAP_COUNTER_LOST_HOST_CALLS);
    }
  }
}

uint32_t ThreadMarks::kernel_of(Account& account) {
  if (account.kernel == 0) [[unlikely]] {
    account.kernel = define_kernel(account);
  }
  return account.kernel;
}

void ThreadMarks::write_begin(Frame& frame, SpanBeginRecord record, const kerntap_launch* launch) {
  if (record.kernel == KERNTAP_FILTERED_KERNEL) [[unlikely]] {
    session_->count(KERNTAP_COUNTER_FILTERED);
    return;
  }
  const bool is_launch = frame.kind == KERNTAP_MARK_CPU_LAUNCH;
  kerntap_launch described;
  if (ContextSources::may_have_any() && is_launch && (launch == nullptr || launch->context == 0)) {
    described = launch != nullptr ? *launch
                                  : kerntap_launch{.kernel = static_cast<uint32_t>(record.kernel)};
    described.context = context_of(*session_, described);
    launch = launch != nullptr || described.context != 0 ? &described : nullptr;
  }
  record.stated.flags |= uint64_t{frame.kind} << 5;
  Writer& writer = session_->writer();
  if (record.kernel != 0 && writer.begin_mark(record, launch)) [[likely]] {
    frame.writer = &writer;
    frame.id = writer.last_id();
  } else {
    session_->count(is_launch ? KERNTAP_COUNTER_LOST_LAUNCHES : KERNTAP_COUNTER_LOST_RANGES);
  }
}

uint64_t ThreadMarks::innermost_launch() {
  uint64_t id = 0;
  for (const Frame& frame : open_frames()) {
    const bool written = frame.writer != nullptr && frame.writer == Session::existing_writer();
    id = written && frame.kind == KERNTAP_MARK_CPU_LAUNCH ? frame.id : id;
  }
  return id;
}

void ThreadMarks::write_ranges() {
  holds_ranges_ = false;
  for (Frame& frame : open_frames()) {
    if (frame.kind == Frame::kTeam) {
      write_team(frame);
    }
    if (frame.kind != KERNTAP_MARK_RANGE || frame.writer != nullptr) {
      continue;
    }
    // With no amounts, since those are of more than what is recorded.
    const Details& details = details_of(frame);
    if (details.held && static_cast<int64_t>(details.level) - 1 <= session_->level()) {
      write_begin(frame,
                  {.kernel = kernel_of(ledger_.account(KERNTAP_MARK_RANGE, {}, frame.group)),
                   .level = details.level,
                   .name = BoundedText(details.text).view()},
                  nullptr);
    }
  }
}

void ThreadMarks::set(kerntap_mark mark, const kerntap_facts& late) {
  Frame* frame = find(mark);
  if (frame == nullptr) {
    return;
  }
  if (session_ != nullptr) {
    details_of(*frame).late.restate(amounts_of(late, late.given));
  }
  // The flop totals leave out a tap's marks, which have no account.
  if ((late.given & KERNTAP_GIVEN_FLOPS) != 0 &&
      (frame->account != nullptr || frame->kind == KERNTAP_MARK_RANGE)) {
    frame->flops = late.flops;
    frame->claims |= Frame::kStatesFlops;
  }
}

bool ThreadMarks::end(kerntap_mark mark, uint64_t flags, std::string_view error) {
  const Frame* frame = find(mark);
  if (frame == nullptr) {
    refused_ -= mark == 0 && refused_ > 0 ? 1 : 0;
    return mark == 0;
  }
  abandon_above(*frame);
  end_innermost(flags, error);
  return true;
}

void ThreadMarks::abandon_above(const Frame& frame) {
  refused_ = 0;
  while (top_ != &frame) {
    end_innermost(top_->kind == Frame::kTeam ? 0 : SpanEndRecord::kAbandoned, {});
  }
}

void ThreadMarks::end_innermost(uint64_t flags, std::string_view error) {
  Frame& frame = *top_--;
  frame.claims = flags == SpanEndRecord::kAbandoned ? 0 : frame.claims;
  if (frame.has_details) {
    finish_details(frame, {.late = {.flags = flags}, .error = error});
  } else if (frame.writer != nullptr) {
    write_end(frame, {.late = {.flags = flags}, .error = error});
  }
  // A library's call stands for all that the workers of its own parallel regions call.
  const bool is_call = frame.kind == KERNTAP_MARK_CPU_LAUNCH && frame.account == nullptr;
  if (frame.writer != nullptr && frame.writer == Session::existing_writer() &&
      (is_call || (frame.claims & Frame::kStatesFlops) != 0)) {
    calls_.claim_since(frame.counted_flops);
  }
  const kerntap_mark enclosing = top_->mark;
  const bool counts = frame.counts();
  if (ledger_.trail_size() != frame.trail_size) [[unlikely]] {
    if (counts) {
      ledger_.undo(frame.trail_size);
    } else {
      ledger_.keep(frame.trail_size, enclosing);
    }
  }
  if (counts) {
    ledger_.add(*frame.account, frame.flops, enclosing, frame.mark);
  }
}

void ThreadMarks::finish_details(Frame& frame, SpanEndRecord record) {
  Details& details = details_of(frame);
  if (frame.writer != nullptr) {
    record.late.restate(details.held ? format::Amounts() : details.late);
    write_end(frame, record);
  }
  if (details.captured_as != 0) {
    details.stated.restate(details.late);
    session_->add_captured_work(format::CapturedWorkRecord{
        .id = details.captured_as,
        .outer = details.captured_in,
        .kernel = frame.account != nullptr ? kernel_of(*frame.account) : details.kernel,
        .stated = details.stated,
        .facts = details.text});
  }
  if (frame.kind == KERNTAP_MARK_RANGE && frame.counts()) {
    frame.account = &ledger_.account(KERNTAP_MARK_RANGE, details.text, frame.group);
  }
}

void ThreadMarks::write_end(const Frame& frame, const SpanEndRecord& record) {
  // In a forked child, or late in a thread's exit, the writer is no longer this thread's.
  if (frame.writer == Session::existing_writer() && !frame.writer->end_mark(record)) {
    kerntap_recorder_count(frame.kind == Frame::kHostOnly ? KERNTAP_COUNTER_LOST_HOST_CALLS
                                                          : KERNTAP_COUNTER_LOST_OUTCOMES,
                           1);
  }
}

kerntap_mark ThreadMarks::innermost(kerntap_mark_kind kind) {
  if (refused_ > 0 && top_ == &frames_.back()) {
    return 0;
  }
  for (const Frame* frame = top_; frame != frames_.data(); --frame) {
    if (frame->kind == kind) {
      return frame->mark;
    }
  }
  return UINT64_MAX;
}

uint64_t ThreadMarks::capture_work() {
  uint64_t outer = 0;
  for (Frame& frame : open_frames()) {
    if (frame.kind != KERNTAP_MARK_DEVICE_WORK) {
      continue;
    }
    Details& details = details_of(frame);
    if (static_cast<int64_t>(details.level) - 1 <= session_->level()) {
      details.captured_as =
          details.captured_as != 0 ? details.captured_as : session_->new_captured_work();
      details.captured_in = std::exchange(outer, details.captured_as);
    }
  }
  return outer;
}

}  // namespace kerntap::record
