#include "record/marks/team.hpp"

#include <unistd.h>

#include "record/clock.hpp"
#include "record/context/caller.hpp"
#include "record/guarded.hpp"
#include "record/marks/thread_marks.hpp"

namespace kerntap::record {

using format::SpanBeginRecord;

namespace {

uint32_t context_for_workers() {
  Session* session = ContextSources::may_have_any() ? Session::instance() : nullptr;
  return session != nullptr ? Caller::current(*session).context(Caller::Use::kWorkers) : 0;
}

}  // namespace

Team& ThreadMarks::begin_team() {
  if (open_teams_ == led_teams_.size()) {
    led_teams_.emplace_back();
  }
  if (Session::recorded_level() >= 0) {
    write_held_ranges();  // The leader may itself be a worker of an outer region.
  }
  const uint32_t context = context_for_workers();
  Team& team = led_teams_[open_teams_++];
  team.context = context;
  const Writer* writer = Session::existing_writer();
  if (writer != tid_writer_) {
    tid_writer_ = writer;
    tid_ = writer != nullptr ? static_cast<uint64_t>(gettid()) : 0;
  }
  team.leader_tid = tid_;
  team.mark_id = 0;
  for (const Frame& frame : open_frames()) {
    team.mark_id = frame.writer != nullptr && frame.writer == writer ? frame.id : team.mark_id;
  }
  team.begin_ns = now_ns();
  return team;
}

void ThreadMarks::join_team(Team& team) {
  // A thread that leads a team, this one or another, stays inside its own marks and frames.
  if (open_teams_ > 0) {
    return;
  }
  if (session_ != nullptr && ContextSources::may_have_any()) {
    Caller::current(*session_).work_for(team.context);
  }
  calls_.hand_over();  // What it has counted so far is not this team's.
  joined_team_.store(&team, std::memory_order_relaxed);
  if (top_->kind == Frame::kTeam) {
    end_innermost(0, {});
  }
  holds_ranges_ = true;
  // A worker that has left a mark open since an earlier region stays inside that region's marks.
  if (top_ != frames_.data()) {
    team.has_active_workers = true;
  } else if (team.leader_tid != 0) {
    Frame& frame = prepare(Frame::kTeam, {});
    frame.account = nullptr;
    details_of(frame).stated = {.flags = SpanBeginRecord::kWork | SpanBeginRecord::kTeam,
                                .m = team.leader_tid,
                                .n = team.mark_id,
                                .k = static_cast<uint64_t>(team.begin_ns)};
    open(frame);
  }
}

void ThreadMarks::write_team(Frame& frame) {
  if (Team* team = joined_team_.load(std::memory_order_relaxed)) {
    team->has_active_workers = true;
  }
  if (frame.writer != nullptr) {
    return;
  }
  Writer& writer = session_->writer();
  if (SpanBeginRecord record{.stated = details_of(frame).stated}; writer.begin_mark(record)) {
    frame.writer = &writer;
    frame.id = writer.last_id();
  } else {
    session_->count(KERNTAP_COUNTER_LOST_RANGES);
  }
}

void ThreadMarks::leave_team() {
  if (Team* team = joined_team_.exchange(nullptr)) {
    team->flops_of_ended_workers += calls_.hand_over();
  }
  tid_writer_ = nullptr;
  tid_ = 0;
  open_teams_ = 0;
}

void ThreadMarks::end_team(Team& team) {
  --open_teams_;
  if (!team.has_active_workers) {
    return;
  }
  team.has_active_workers = false;
  for (ThreadMarks* marks = newest_.load(); marks != nullptr; marks = marks->older_) {
    if (marks->joined_team_.load(std::memory_order_relaxed) == &team) {
      calls_.add_unclaimed(marks->calls_.hand_over());
    }
  }
  calls_.add_unclaimed(team.flops_of_ended_workers.exchange(0));
}

}  // namespace kerntap::record

using namespace kerntap::record;

kerntap_team* kerntap_recorder_team_begin() {
  // Once a worker has joined a team, it has to join each later one, to leave the earlier.
  static constinit std::atomic<bool> has_had_team = false;
  if (!has_had_team) {
    if (Session::existing_writer() == nullptr &&
        or_lose(KERNTAP_COUNTER_LOST_CATALOG, context_for_workers) == 0) {
      return nullptr;
    }
    has_had_team = true;
  }
  return or_lose(KERNTAP_COUNTER_LOST_RANGES, [] { return &ThreadMarks::current().begin_team(); });
}

void kerntap_recorder_team_join(kerntap_team* team) {
  or_lose(KERNTAP_COUNTER_LOST_RANGES, [team] { ThreadMarks::current().join_team(*team); });
}

void kerntap_recorder_team_end(kerntap_team* team) {
  ThreadMarks::existing()->end_team(*team);
}
