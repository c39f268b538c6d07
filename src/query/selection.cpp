#include "query/selection.hpp"

#include <algorithm>
#include <queue>
#include <vector>

#include "query/scan.hpp"
#include "query/steps/step_finder.hpp"
#include "query/sums/durations.hpp"
#include "read/error.hpp"
#include "read/joins/process_reader.hpp"

namespace kerntap::tool {

namespace {

/// A small file is read whole, which takes no longer and finds any damage in it.
bool is_worth_seeking(const read::Process& process) {
  constexpr uint64_t kLeastBytes = uint64_t{256} << 10;
  return read::can_seek(process) && process.header().file_bytes >= kLeastBytes;
}

// NOLINTNEXTLINE(misc-no-recursion): the selection that finds the steps asks for none.
std::shared_ptr<const Steps> find_steps(read::Trace& trace, const Criteria& criteria) {
  StepFinder finder(trace);
  scan(Selection(trace, {.pids = criteria.pids, .ranks = criteria.ranks, .hosts = criteria.hosts}),
       "finding the steps", finder);
  return std::make_shared<const Steps>(finder.finish());
}

/// From the first launch of the steady steps to after the last. There is such a step.
read::Interval steady_times(const ProcessSteps& own) {
  return {
      std::ranges::find_if(own.steps, &Step::is_steady)->issue_begin_ns,
      std::ranges::find_if(own.steps.rbegin(), own.steps.rend(), &Step::is_steady)->issue_end_ns};
}

}  // namespace

Criteria with_excerpt(const read::Trace& trace, Criteria criteria) {
  if (const auto& manifest = trace.manifest(); manifest && manifest->excerpt) {
    criteria.excerpt = manifest->excerpt->issue_times;
  }
  return criteria;
}

// NOLINTNEXTLINE(misc-no-recursion): the selection that finds the steps asks for none.
Criteria with_steps(read::Trace& trace, Criteria criteria) {
  if (criteria.steady && !criteria.steps) {
    criteria.steps = find_steps(trace, criteria);
    if (criteria.steps->processes.empty()) {
      throw read::TraceError(
          trace.folder().string() +
          " has no step that repeats, and so no steady state; leave out --steady, "
          "or choose a time with --from");
    }
  }
  return criteria;
}

// NOLINTNEXTLINE(misc-no-recursion): the selection that finds the steps asks for none.
Selection::Selection(read::Trace& trace, Criteria criteria, std::optional<size_t> last)
    : trace_(trace),
      criteria_(with_steps(trace, with_excerpt(trace, std::move(criteria)))),
      last_(last) {
  if (criteria_.steps) {
    steady_from_ns_ = INT64_MAX;
    for (const ProcessSteps& steps : criteria_.steps->processes) {
      steady_from_ns_ = std::min(steady_from_ns_, steady_times(steps).start_ns);
    }
  }
}

const Steps& Selection::steps() const {
  std::call_once(has_steps_, [this] {
    steps_ = criteria_.steps ? criteria_.steps : find_steps(trace_, criteria_);
  });
  return *steps_;
}

/// The latest `count` launches that meet the criteria, the latest first. It reads ever longer ends
/// of the process until it has that many.
std::vector<Selection::Place> Selection::latest_of(read::Process& process, size_t count) const {
  const read::Window bounds = window_of_criteria(process);
  Filter filter(criteria_);
  std::vector<Place> places;
  const auto keep_latest = [&] {
    std::ranges::sort(places, std::greater());
    places.resize(std::min(places.size(), count));
  };
  // Looking for many millions at once would take too much memory.
  constexpr size_t kMostSearched = size_t{1} << 22;
  for (size_t searched = count;; searched *= 64) {
    const int64_t from_ns = is_worth_seeking(process) && searched <= kMostSearched
                                ? read::time_of_latest(process, searched)
                                : INT64_MIN;
    const bool is_all = from_ns <= bounds.from_ns;
    const read::Part part{
        &process,
        {is_all ? bounds.from_ns : read::window_from(process, from_ns).from_ns, bounds.to_ns}};
    places.clear();
    for (read::ProcessReader reader(part, read::InFlight::kReport); reader.advance();) {
      const read::Launch& launch = reader.launch();
      if ((is_all || launch.recorded_ns >= from_ns) && filter.admits(launch)) {
        places.emplace_back(launch.recorded_ns, launch.id);
      }
      if (places.size() / 2 > count) {
        keep_latest();
      }
    }
    keep_latest();
    if (is_all || places.size() == count) {
      return places;
    }
  }
}

Selection::Place Selection::first() const {
  std::call_once(has_first_, [this] {
    if (!last_ || *last_ == SIZE_MAX) {
      return;
    }
    // One more than the count shows whether any launch is left out.
    std::vector<Place> latest;
    for (const auto& process : trace_.processes()) {
      if (admits(*process)) {
        std::vector<Place> both;
        std::ranges::merge(latest, latest_of(*process, *last_ + 1), std::back_inserter(both),
                           std::greater());
        both.resize(std::min(both.size(), *last_ + 1));
        latest = std::move(both);
      }
    }
    if (latest.size() > *last_) {
      first_ = *last_ == 0 ? Place(INT64_MAX, UINT64_MAX) : latest[*last_ - 1];
    }
  });
  return first_;
}

read::Step Selection::reading(const char* activity) const {
  uint64_t bytes = 0;
  for (const read::Part& part : whole_processes()) {
    bytes += read::bytes_of(part);
  }
  return read::Step(activity, bytes);
}

bool Selection::overlaps(int64_t time_ns, std::optional<int64_t> duration_ns) const {
  return (!duration_ns || saturating_add(time_ns, *duration_ns) >= begin_ns()) &&
         time_ns < criteria_.to_ns.value_or(INT64_MAX) &&
         (!criteria_.excerpt || time_ns < criteria_.excerpt->end_ns);
}

read::Window Selection::window_of_criteria(const read::Process& process) const {
  if (!is_worth_seeking(process)) {
    return {};
  }
  read::Window window = read::window_of_starts(process, criteria_.from_ns, criteria_.to_ns);
  const auto narrow_to = [&](read::Interval issue_times) {
    window.to_ns =
        std::clamp(issue_times.end_ns, window.from_ns, std::max(window.from_ns, window.to_ns));
    window.from_ns = std::clamp(read::window_from(process, issue_times.start_ns).from_ns,
                                window.from_ns, window.to_ns);
  };
  if (criteria_.excerpt) {
    narrow_to(*criteria_.excerpt);
  }
  if (const ProcessSteps* steps = criteria_.steps ? criteria_.steps->of(process) : nullptr) {
    narrow_to(steady_times(*steps));
  }
  return window;
}

read::Window Selection::window(const read::Process& process) const {
  if (!is_worth_seeking(process)) {
    return {};
  }
  const std::scoped_lock lock(windows_mutex_);
  const auto [known, is_new] = windows_.try_emplace(&process);
  read::Window& window = known->second;
  if (is_new) {
    window = window_of_criteria(process);
    if (const int64_t first_ns = std::min(first().first, INT64_MAX - 1);
        first_ns > window.from_ns) {
      window.from_ns = std::min(read::window_from(process, first_ns).from_ns, window.to_ns);
    }
  }
  return window;
}

std::vector<read::Part> Selection::parts() const {
  std::vector<read::Part> parts;
  for (const read::Part& whole : whole_processes()) {
    // A collector counts on a process's first and last part, even if they hold nothing.
    std::ranges::copy_if(read::split(whole), std::back_inserter(parts),
                         [&](const read::Part& part) {
                           return part.is_first || part.is_last || !criteria_.steps ||
                                  criteria_.steps->is_steady(
                                      *part.process, {part.window.from_ns, part.window.to_ns});
                         });
  }
  return parts;
}

std::vector<read::Part> Selection::whole_processes() const {
  std::vector<read::Part> parts;
  for (const auto& process : trace_.processes()) {
    if (admits(*process)) {
      parts.push_back({.process = process.get(), .window = window(*process)});
    }
  }
  return parts;
}

void Selection::read(const read::Part& part, const Visitor& visitor) const {
  Filter filter(criteria_);
  const bool takes_all = is_everything();
  const auto takes_span = [&](int64_t begin_ns, std::optional<int64_t> duration_ns) {
    const int64_t end_ns = duration_ns ? saturating_add(begin_ns, *duration_ns) : INT64_MAX;
    return overlaps(begin_ns, duration_ns) &&
           (!criteria_.steps || criteria_.steps->is_steady(*part.process, {begin_ns, end_ns}));
  };
  const auto on_range = [&](const read::RangeSpan& span) {
    if (takes_all || (takes_span(span.begin_ns, span.duration_ns) && filter.admits(span.path))) {
      visitor.on_range(span);
    }
  };
  read::Extras extras{.on_range = on_range, .contents = visitor.wants_contents};
  if (visitor.on_host_call) {
    extras.on_host_span = [&](const read::Launch& span) {
      if (takes_all || takes_span(span.recorded_ns, span.duration_ns)) {
        visitor.on_host_call({span});
      }
    };
  }
  const Place from = first();
  uint64_t taken = 0;
  for (read::ProcessReader reader(part, read::InFlight::kReport, extras); reader.advance();) {
    const read::Launch& launch = reader.launch();
    if (takes_all || (Place(launch.recorded_ns, launch.id) >= from && filter.admits(launch))) {
      visitor.on_launch(launch);
      ++taken;
    }
  }
  launches_taken_ += taken;
}

}  // namespace kerntap::tool
