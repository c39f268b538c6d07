// A mark is a span that the program, or a tap around a library's call, begins and ends on one
// thread. This file keeps each thread's stack of open marks.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/layout.hpp"
#include "format/records.hpp"
#include "kerntap/trace.h"
#include "record/context/sources.hpp"
#include "record/marks/amounts.hpp"
#include "record/marks/call_counter.hpp"
#include "record/marks/flop_ledger.hpp"
#include "record/marks/team.hpp"
#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {

/// One thread's open marks and flop totals. It passes to another thread when its own has ended, and
/// is never freed. Its functions throw only when memory runs out, and leave it whole if they do.
class alignas(64) ThreadMarks {
 public:
  static ThreadMarks& current() { return current_ != nullptr ? *current_ : acquire(); }

  /// Null if the calling thread has made no mark.
  static ThreadMarks* existing() { return current_; }

  /// A list of those of all threads, past and present.
  static const ThreadMarks* newest() { return newest_.load(std::memory_order_acquire); }
  [[nodiscard]] const ThreadMarks* older() const { return older_; }

  [[nodiscard]] const FlopLedger& ledger() const { return ledger_; }

  /// Returns 0 if marks are nested too deeply. The facts must be sound; see amounts.hpp.
  kerntap_mark begin(kerntap_mark_kind kind, std::string_view name, const kerntap_facts& facts);

  /// The same in few instructions, for a CPU launch with a short name and no level or group, if it
  /// has been seen before. If not, it does nothing and returns 0.
  template <bool Recorded>
  kerntap_mark try_begin_launch(uint64_t head, uint64_t tail, const kerntap_facts& facts) {
    if (!is_amount(facts.flops) || top_ == &frames_.back()) [[unlikely]] {
      return 0;
    }
    Account* account = ledger_.find_launch(head, tail, top_->group);
    if (account == nullptr) [[unlikely]] {
      return 0;
    }
    Frame& frame = prepare(KERNTAP_MARK_CPU_LAUNCH, facts);
    frame.account = account;
    if constexpr (Recorded) {
      frame.writer = Session::existing_writer();
      if (frame.writer == nullptr || holds_ranges_ || ContextSources::may_have_any() ||
          !is_amount(facts.bytes) || !frame.writer->try_begin_launch(account->kernel, facts))
          [[unlikely]] {
        return 0;
      }
      frame.id = frame.writer->last_id();
    }
    return open(frame);
  }

  /// Begins a tap's mark around a library's call, which the flop totals leave out.
  kerntap_mark begin_call(uint8_t kind, const kerntap_launch& launch, const kerntap_facts& facts);

  /// Begins a span that has no bearing on the launches inside it, at `begin_ns` or, if that is 0,
  /// now. Returns 0 if it was lost.
  kerntap_mark begin_host_span(kerntap_launch span, int64_t begin_ns);

  /// Writes one that is already over. `flags` are those of SpanEndRecord.
  void add_host_span(const kerntap_launch& span, int64_t end_ns, uint64_t flags,
                     std::string_view error);

  void set(kerntap_mark mark, const kerntap_facts& late);

  /// Abandons the marks inside it. `flags` are those of SpanEndRecord. Returns false if the mark is
  /// not open on this thread.
  bool end(kerntap_mark mark, uint64_t flags = 0, std::string_view error = {});

  /// The same in few instructions, for the innermost mark if it has no more to it than flops. For
  /// any other it does nothing, and returns false.
  bool try_end(kerntap_mark mark) {
    Frame& frame = *top_;
    if (mark != frame.mark || frame.has_details || frame.trail_size != ledger_.trail_size() ||
        frame.counted_flops != calls_.unclaimed()) [[unlikely]] {
      return false;
    }
    Frame* const outer = top_ - 1;
    const bool counts = frame.counts();
    if ((counts && frame.account->saved_at < outer->mark) ||
        (frame.writer != nullptr && (frame.writer != Session::existing_writer() ||
                                     !frame.writer->try_end_launch()))) [[unlikely]] {
      return false;
    }
    top_ = outer;
    if (counts) [[likely]] {
      frame.account->add(frame.flops);
    }
    return true;
  }

  /// The innermost open mark of a kind. It is 0 if that was too deep, and not open if there is
  /// none.
  kerntap_mark innermost(kerntap_mark_kind kind);

  /// The id of the innermost CPU launch that is being recorded, or 0.
  uint64_t innermost_launch();

  /// These count a call in place of a launch; see CallCounter.
  bool try_count_call(uint32_t kernel, uint64_t flops) {
    return !holds_ranges_ && calls_.try_count(kernel, flops);
  }
  bool count_call(uint32_t kernel, uint64_t flops) {
    write_held_ranges();
    session_->make_lasting({format::RecordKind::kKernel, kernel});
    return calls_.count(kernel, flops);
  }

  /// See kerntap_team. These are defined in team.cpp.
  Team& begin_team();
  void join_team(Team& team);
  void end_team(Team& team);

  /// Writes the open ranges that began in a pause, and the team that the thread has joined. Call it
  /// before recording anything inside them.
  void write_held_ranges() {
    if (holds_ranges_) [[unlikely]] {
      write_ranges();
    }
  }

  /// The id under which the innermost device work will be in the catalog, or 0 if there is none.
  uint64_t capture_work();

 private:
  /// What every mark needs.
  struct alignas(64) Frame {
    /// The bits of `claims`: it states flops; a mark around it had stated flops when it began.
    static constexpr uint8_t kStatesFlops = KERNTAP_GIVEN_FLOPS;
    static constexpr uint8_t kOwned = 2 * kStatesFlops;
    /// A `kind` that is no kerntap_mark_kind. It is a worker's outermost frame, for its team.
    static constexpr uint8_t kTeam = KERNTAP_MARK_RANGE + 1;
    /// Another such kind, for a span that has no bearing on the launches inside it.
    static constexpr uint8_t kHostOnly = kTeam + 1;

    kerntap_mark mark = 0;       ///< A serial number.
    Account* account = nullptr;  ///< Null for a range, whose names may be many, and for a call.
    const Group* group = nullptr;
    Writer* writer = nullptr;  ///< Where it was written, if it was.
    uint64_t id = 0;           ///< What it was written as.
    double flops = 0;
    uint64_t counted_flops = 0;  ///< The thread's unclaimed flops of counted calls when it began.
    uint32_t trail_size = 0;
    uint8_t claims = 0;
    uint8_t kind = 0;
    bool has_details = true;  ///< So that nothing ends the first frame quickly.

    [[nodiscard]] bool counts() const { return claims == kStatesFlops; }
  };

  /// What only ranges, device work and marks with late facts need.
  struct Details {
    std::string text;  ///< A range's name, or a call's list of facts.
    uint32_t kernel = 0;
    uint64_t level = 0;  ///< As stored.
    bool held = false;
    format::Amounts stated;
    format::Amounts late;
    uint64_t captured_as = 0;
    uint64_t captured_in = 0;
  };

  explicit ThreadMarks(uint64_t number);
  [[gnu::cold, gnu::noinline]] static ThreadMarks& acquire();
  static void release(void* marks);

  [[gnu::cold, gnu::noinline]] kerntap_mark refuse();

  /// Fills the frame above the top, which `open` makes the top.
  Frame& prepare(uint8_t kind, const kerntap_facts& facts) {
    const Frame& outer = top_[0];
    Frame& frame = top_[1];
    frame.claims = static_cast<uint8_t>((facts.given & Frame::kStatesFlops) |
                                        (outer.claims != 0 ? Frame::kOwned : 0));
    frame.kind = kind;
    frame.has_details = false;
    frame.group = outer.group;
    frame.writer = nullptr;
    frame.flops = facts.flops;
    frame.counted_flops = calls_.unclaimed();
    frame.trail_size = ledger_.trail_size();
    return frame;
  }

  kerntap_mark open(Frame& frame) {
    top_ = &frame;
    if (++latest_ == 0) {
      __builtin_unreachable();  // So that callers need not test the mark.
    }
    return frame.mark = latest_;
  }

  /// The open marks, outermost first.
  std::span<Frame> open_frames() { return {frames_.data() + 1, top_ + 1}; }
  Frame* find(kerntap_mark mark);
  Details& details_of(Frame& frame);

  [[gnu::noinline]] void begin_range(Frame& frame, std::string_view name,
                                     const kerntap_facts& facts);
  void write_begin(Frame& frame, format::SpanBeginRecord record, const kerntap_launch* launch);
  static uint32_t kernel_of(Account& account);
  [[gnu::cold, gnu::noinline]] void write_ranges();
  void write_team(Frame& frame);
  void leave_team();

  void end_innermost(uint64_t flags, std::string_view error);
  void abandon_above(const Frame& frame);
  [[gnu::noinline]] void finish_details(Frame& frame, format::SpanEndRecord record);
  static void write_end(const Frame& frame, const format::SpanEndRecord& record);

  // NOLINTBEGIN(readability-identifier-naming)
  static inline constinit thread_local ThreadMarks* current_ = nullptr;
  static inline constinit std::atomic<ThreadMarks*> newest_ = nullptr;
  // NOLINTEND(readability-identifier-naming)

  Frame* top_;
  kerntap_mark latest_;
  Session* session_;
  bool holds_ranges_ = false;
  size_t refused_ = 0;  ///< Open marks past the greatest depth.
  CallCounter calls_;
  FlopLedger ledger_;
  std::array<Frame, format::kMaxMarkDepth + 1> frames_;  ///< The first stands for no mark.
  std::vector<Details> details_;                         ///< By depth.
  format::ListBuilder encoded_facts_;
  std::deque<Team> led_teams_;  ///< By depth of nesting. Those past `open_teams_` have ended.
  size_t open_teams_ = 0;
  const Writer* tid_writer_ = nullptr;  ///< The writer that the thread had when `tid_` was read.
  uint64_t tid_ = 0;
  std::atomic<Team*> joined_team_ = nullptr;
  ThreadMarks* older_ = nullptr;
  std::atomic<bool> in_use_ = true;
};

}  // namespace kerntap::record
