#include "features/steps/idle_finder.hpp"

#include <algorithm>

namespace kerntap::tool {
namespace {

/// The gap as one piece, with the cause and line that have the most of it. Its call and stack are
/// those of their longest piece.
GapPiece as_one_piece(std::span<const GapPiece> pieces) {
  std::vector<std::pair<const GapPiece*, int64_t>> sums;
  for (const GapPiece& piece : pieces) {
    const auto alike = std::ranges::find_if(sums, [&piece](const auto& sum) {
      return sum.first->cause == piece.cause && sum.first->origin.site == piece.origin.site;
    });
    constexpr size_t kMostCulprits = 64;
    if (alike != sums.end()) {
      alike->first = piece.duration_ns() > alike->first->duration_ns() ? &piece : alike->first;
      alike->second += piece.duration_ns();
    } else if (sums.size() < kMostCulprits) {
      sums.emplace_back(&piece, piece.duration_ns());
    }
  }
  GapPiece whole = *std::ranges::max(sums, {}, [](const auto& sum) { return sum.second; }).first;
  whole.times = {pieces.front().times.start_ns, pieces.back().times.end_ns};
  return whole;
}

}  // namespace

IdleFinder IdleFinder::fork(const read::Part& part) const {
  IdleFinder fork(selected_, wishes_);
  fork.process_ = part.process;
  fork.uses_device_ = uses_device(*part.process);
  fork.sweep_.emplace(*part.process, !part.is_first);
  return fork;
}

GapSweep::Listener IdleFinder::listener() {
  return
      [this](std::span<const GapPiece> pieces, const TimedLaunch& next) { note_gap(pieces, next); };
}

void IdleFinder::note_gap(std::span<const GapPiece> pieces, const TimedLaunch& next) {
  tally_.add(pieces, next);
  const int64_t gap_ns = next.start_ns - pieces.front().times.start_ns;
  if (wishes_.most_gaps > 0 && gap_ns > least_gap_ns_) {
    found_.gaps.push_back({as_one_piece(pieces), process_, next.device});
    if (found_.gaps.size() >= 2 * wishes_.most_gaps) {
      keep_longest_gaps();
    }
  }
  const ProcessSteps* steps = wishes_.steps != nullptr ? wishes_.steps->of(*process_) : nullptr;
  if (const Step* step = steps != nullptr ? steps->step_at(next.issue_ns) : nullptr) {
    // A step that follows no other may begin inside the gap.
    if (const int64_t own_ns = std::min(gap_ns, next.start_ns - step->begin_ns); own_ns > 0) {
      StepIdleTime& idle = found_.steps[step];
      idle.total_ns += own_ns;
      idle.longest = own_ns > idle.longest.duration_ns() ? as_one_piece(pieces) : idle.longest;
    }
  }
}

void IdleFinder::keep_longest_gaps() {
  std::vector<LabelledGap>& gaps = found_.gaps;
  if (gaps.size() > wishes_.most_gaps) {
    const auto first_dropped = gaps.begin() + static_cast<std::ptrdiff_t>(wishes_.most_gaps);
    std::ranges::nth_element(gaps, first_dropped, std::greater(), &LabelledGap::duration_ns);
    least_gap_ns_ = first_dropped->duration_ns();
    gaps.erase(first_dropped, gaps.end());
  }
}

void IdleFinder::enter_step(int64_t issue_ns) {
  const ProcessSteps* steps = selected_->of(*process_);
  const Step* step = steps != nullptr ? steps->step_at(issue_ns) : nullptr;
  if (step != nullptr && step != step_ && sweep_) {
    const Step* before = step != steps->steps.data() ? step - 1 : nullptr;
    const bool is_joined = before != nullptr && before->is_steady && step->follows(*before);
    if (!is_joined && (step_ != nullptr || issue_ns <= step->issue_begin_ns)) {
      sweep_->skip_to(step->begin_ns, listener());
    }
    step_ = step;
  }
}

void IdleFinder::add(const read::Launch& launch) {
  if (uses_device_ && launch.device == nullptr) {
    return;
  }
  if (selected_ != nullptr) {
    enter_step(launch.recorded_ns);
  }
  if (const auto timed = TimedLaunch::of(launch, origins_); timed && sweep_) {
    sweep_->add(*timed, listener());
  }
}

void IdleFinder::add(const read::HostCall& call) {
  if (const auto timed = TimedCall::of(call.span); timed && sweep_) {
    sweep_->add(*timed);
  }
}

void IdleFinder::end_part() {
  if (sweep_) {
    sweep_->flush(listener());
  }
}

void IdleFinder::merge(IdleFinder&& part) {
  if (std::exchange(process_, part.process_) == part.process_ && sweep_ && part.sweep_) {
    sweep_->take_in(std::move(*part.sweep_), listener());
  } else {
    sweep_ = std::move(part.sweep_);
  }
  tally_.merge(std::move(part.tally_));
  found_.gaps.insert(found_.gaps.end(), part.found_.gaps.begin(), part.found_.gaps.end());
  keep_longest_gaps();
  for (const auto& [step, theirs] : part.found_.steps) {
    StepIdleTime& idle = found_.steps[step];
    idle.total_ns += theirs.total_ns;
    idle.longest = std::ranges::max(idle.longest, theirs.longest, {}, &GapPiece::duration_ns);
  }
}

IdleTimes IdleFinder::finish() {
  found_.rows = tally_.finish();
  return std::move(found_);
}

}  // namespace kerntap::tool
