#include "query/steps/process_finder.hpp"

#include <algorithm>

#include "query/steps/marked_steps.hpp"
#include "query/steps/step_choice.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kMostLoops = 16;

/// A range's name, with a star for each number.
std::string starred(const std::string& name) {
  std::string text;
  for (bool was_digit = false; const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    text.append(is_digit && was_digit ? 0 : 1, is_digit ? '*' : c);
    was_digit = is_digit;
  }
  return text;
}

/// What remains of the issues may repeat only because other loops were taken out from between them.
bool mostly_follow_each_other(const auto& claims) {
  size_t followed = 0;
  for (size_t index = 1; index < claims.size(); ++index) {
    const Stretch& earlier = claims[index - 1].stretch;
    const size_t between = claims[index].stretch.begin - earlier.end;
    followed += 2 * between <= std::max<size_t>(earlier.size(), 2) ? 1 : 0;
  }
  return 2 * followed >= claims.size();
}

/// The kernel with the most time among those of one step.
const read::Kernel* longest_kernel(Issues step) {
  return std::ranges::max(step, {},
                          [](const Issue& issue) {
                            return std::pair(issue.has_kernel,
                                             format::wrapping_sub(issue.end_ns, issue.start_ns));
                          })
      .kernel;
}

}  // namespace

void ProcessStepFinder::take(std::vector<Issue>& issues, std::vector<Passage>& passages) {
  passages.resize(std::min(passages.size(), (2 * kWindow) - passages_.size()));
  passages_.insert(passages_.end(), passages.begin(), passages.end());
  passages.clear();
  for (Issues rest = issues; !rest.empty();) {
    const Issues next = rest.first(std::min(rest.size(), kWindow - issues_.size()));
    issues_.insert(issues_.end(), next.begin(), next.end());
    rest = rest.subspan(next.size());
    if (issues_.size() == kWindow) {
      search(issues_, false);
      const size_t done = hand_over(issues_, 3 * kWindow / 4);
      const int64_t done_ns = issues_[done - 1].issue_ns;
      std::erase_if(passages_, [=](const Passage& passage) { return passage.begin_ns <= done_ns; });
      issues_.erase(issues_.begin(), issues_.begin() + static_cast<std::ptrdiff_t>(done));
    }
  }
  issues.clear();
}

std::optional<ProcessSteps> ProcessStepFinder::finish() {
  search(issues_, true);
  hand_over(issues_, issues_.size());
  return list_.finish(process_, waits_);
}

bool ProcessStepFinder::claim(const Stretch& stretch, const std::optional<uint16_t>& phase) {
  const std::span flags = std::span(is_claimed_).subspan(stretch.begin, stretch.size());
  if (std::ranges::any_of(flags, std::identity())) {
    return false;
  }
  std::ranges::fill(flags, 1);
  claimed_ += stretch.size();
  Claim& made = claims_.emplace_back();
  made.stretch = stretch;
  made.phase = phase;
  return true;
}

void ProcessStepFinder::claim_marked_steps(Issues window) {
  constexpr size_t kMostTried = 8;
  for (size_t tried = 0; const RepeatedRange& range : repeated_ranges(passages_, window)) {
    const uint64_t name = range.first->role.hash;
    auto known = std::ranges::find(marked_phases_, name, &std::pair<uint64_t, uint16_t>::first);
    if (known == marked_phases_.end()) {
      const Stretch& middle = range.stretches[range.stretches.size() / 2];
      if (range.stretches.size() < kLeastIterations || is_claimed_[middle.begin] != 0 ||
          marked_phases_.size() == kMostLoops || ++tried > kMostTried ||
          !marks_steps(process_, range, window)) {
        continue;
      }
      const std::string& text = range.first->path->name;
      const uint16_t phase =
          list_.add_phase({.range = starred(text), .kernel = longest_kernel(middle.in(window))});
      known = marked_phases_.insert(known, {name, phase});
    }
    for (const Stretch& stretch : range.stretches) {
      claim(stretch, known->second);
    }
  }
}

ProcessStepFinder::Unclaimed ProcessStepFinder::unclaimed_in(Issues window) const {
  Unclaimed unclaimed;
  for (size_t place = 0; place < window.size() && claimed_ < window.size(); ++place) {
    if (is_claimed_[place] == 0 && !window[place].is_tuning) {
      unclaimed.issues.push_back(window[place]);
      unclaimed.places.push_back(place);
    }
  }
  return unclaimed;
}

/// A loop from an earlier window claims only iterations that have a neighbour. A lone one is more
/// likely a part of a longer step, as a forward pass is of a training step.
void ProcessStepFinder::claim_iterations(const KnownLoop& known, Issues issues,
                                         const Unclaimed* unclaimed, bool is_new) {
  std::vector<Stretch> found = known.loop.iterations_in(issues);
  if (unclaimed != nullptr) {
    for (Stretch& stretch : found) {
      stretch = {unclaimed->places[stretch.begin], unclaimed->places[stretch.end - 1] + 1};
    }
  }
  const auto is_followed = [&](size_t index) {
    return index + 1 < found.size() &&
           2 * (found[index + 1].begin - found[index].end) <= known.loop.period;
  };
  for (size_t index = 0; index < found.size(); ++index) {
    if (is_new || is_followed(index) || (index > 0 && is_followed(index - 1))) {
      claim(found[index], known.phase);
    }
  }
}

void ProcessStepFinder::search(Issues window, bool is_last) {
  claims_.clear();
  is_claimed_.assign(window.size(), 0);
  claimed_ = 0;
  claim_marked_steps(window);
  for (const KnownLoop& known : loops_) {
    claim_iterations(known, window, nullptr, false);
  }
  // A search takes far longer than a match. So after each that found nothing, it waits longer.
  if (16 * (window.size() - claimed_) < window.size() && !is_last) {
    return;
  }
  if (searches_to_skip_ > 0 && !is_last) {
    --searches_to_skip_;
    return;
  }
  const size_t claimed_before = claimed_;
  while (loops_.size() < kMostLoops) {
    const Unclaimed unclaimed = unclaimed_in(window);
    const std::optional<ChosenLoop> chosen =
        choose_loop(process_, unclaimed.issues, list_.has_phases());
    if (!chosen) {
      break;
    }
    const size_t first_claim = claims_.size();
    KnownLoop known{chosen->loop, std::nullopt};
    claim_iterations(known, unclaimed.issues, &unclaimed, true);
    const std::span<Claim> made = std::span(claims_).subspan(first_claim);
    if (made.size() < kLeastIterations - 1) {
      break;
    }
    if (chosen->is_step && mostly_follow_each_other(made)) {
      known.phase =
          list_.add_phase({.kernel = longest_kernel(made[made.size() / 2].stretch.in(window))});
    }
    for (Claim& one : made) {
      one.phase = known.phase;
    }
    loops_.insert(std::ranges::upper_bound(loops_, known.loop.period, std::greater(),
                                           [](const KnownLoop& one) { return one.loop.period; }),
                  known);
  }
  constexpr size_t kMostSkipped = 16;
  fruitless_searches_ = 2 * (claimed_ - claimed_before) < window.size() - claimed_before
                            ? std::min((2 * fruitless_searches_) + 1, kMostSkipped)
                            : 0;
  searches_to_skip_ = fruitless_searches_;
}

/// Gives the list all that begins before `until`, and returns how many issues that was.
size_t ProcessStepFinder::hand_over(Issues window, size_t until) {
  const auto begin_of = [](const Claim& one) { return one.stretch.begin; };
  if (!std::ranges::is_sorted(claims_, {}, begin_of)) {
    std::ranges::sort(claims_, {}, begin_of);
  }
  size_t done = 0;
  for (const Claim& one : claims_) {
    if (one.phase && one.stretch.begin < until) {
      list_.add_others(Stretch{done, one.stretch.begin}.in(window));
      list_.add_step(*one.phase, one.stretch.in(window));
      done = one.stretch.end;
    }
  }
  list_.add_others(Stretch{done, std::max(done, until)}.in(window));
  return std::max(done, until);
}

}  // namespace kerntap::tool
