// Joins captures to their launches, and judges their replays.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "features/common/origin_columns.hpp"
#include "features/log/log.hpp"
#include "features/replay/replay.hpp"
#include "output/text.hpp"
#include "query/scan.hpp"
#include "query/sums/quantile.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {
namespace {

/// A capture notes a time shortly after its launch's issue. This is far more than lies between.
constexpr int64_t kMostDelayNs = 1'000'000'000;

/// A collector that fills in the launches with the given ids. Only one part has each launch, so the
/// forks can write their results in place.
struct CaptureFinder {
  [[nodiscard]] CaptureFinder fork(const read::Part& /*part*/) const { return *this; }
  void merge(CaptureFinder&& /*later*/) const {}

  void add(const read::Launch& launch) const {
    if (const auto found = by_id->find(launch.id); found != by_id->end()) {
      found->second->site = read::sites_of(launch).site;
      found->second->op = launch.text(KERNTAP_FACT_OPERATOR);
      found->second->program_ns = launch.duration_ns;
    }
  }

  const std::map<uint64_t, CapturedLaunch*>* by_id;
};

}  // namespace

ReplayVerdict CapturedLaunch::verdict() const {
  using Ending = capture::End::Kind;
  if (!can_run()) {
    return capture->damage.empty() ? ReplayVerdict::kRefused : ReplayVerdict::kDamaged;
  }
  if (!outcome || !outcome->problem.empty()) {
    return outcome ? ReplayVerdict::kCannotRun : ReplayVerdict::kNotRun;
  }
  const Ending ending = capture->end.kind;
  const replay::Runs& runs = outcome->runs;
  const bool has_finished_before = ending == Ending::kFinished || ending == Ending::kUnsaved;
  if (outcome->has_failed()) {
    const bool is_alike =
        runs.has_timed_out ? ending != Ending::kFailed : ending != Ending::kRunning;
    return !has_finished_before && is_alike ? ReplayVerdict::kFailsAgain : ReplayVerdict::kFails;
  }
  if (!has_finished_before && outcome->stray_address == 0) {
    return is_edited ? ReplayVerdict::kNoLongerFails : ReplayVerdict::kDoesNotFail;
  }
  if (ending == Ending::kUnsaved) {
    return ReplayVerdict::kNoReference;
  }
  if (runs.matching == runs.times_ns.size()) {
    // If the launch changed nothing in the program, even an edit that does nothing would match.
    const bool is_empty = std::ranges::none_of(outcome->buffers, &replay::BufferResult::is_changed);
    return is_edited && is_empty ? ReplayVerdict::kNoReference : ReplayVerdict::kMatches;
  }
  return runs.varies ? ReplayVerdict::kVaries : ReplayVerdict::kDiffers;
}

std::optional<bool> CapturedLaunch::matches() const {
  const ReplayVerdict judged = verdict();
  const bool is_known = judged <= ReplayVerdict::kFails || judged == ReplayVerdict::kDoesNotFail;
  return is_known ? std::optional(judged == ReplayVerdict::kMatches) : std::nullopt;
}

std::string CapturedLaunch::error() const {
  if (!can_run()) {
    return capture->damage.empty() ? capture->start.refusal : capture->damage;
  }
  return outcome ? outcome->problem + outcome->runs.error + outcome->baseline.error : "";
}

std::vector<CapturedLaunch> look_up_captures(read::Trace& trace,
                                             std::span<const read::Capture> captures) {
  std::vector<CapturedLaunch> launches(captures.size());
  std::map<uint64_t, CapturedLaunch*> by_id;
  read::Interval times{INT64_MAX, INT64_MIN};
  for (size_t index = 0; index < captures.size(); ++index) {
    const read::Capture& capture = *(launches[index].capture = &captures[index]);
    if (capture.process != nullptr && capture.damage.empty()) {
      by_id.emplace(capture.id, &launches[index]);
      const int64_t time_ns = capture.process->trace_time(capture.start.host_ns);
      times = {std::min(times.start_ns, format::wrapping_sub(time_ns, kMostDelayNs)),
               std::max(times.end_ns, format::wrapping_add(time_ns, kMostDelayNs))};
    }
  }
  if (CaptureFinder finder{&by_id}; !by_id.empty()) {
    scan(Selection(trace, {.excerpt = times}), "finding the captured launches", finder);
  }
  return launches;
}

std::string captured_name(const CapturedLaunch& launch, KernelNames& names, size_t width) {
  const read::Kernel* kernel = launch.capture->kernel();
  return kernel != nullptr ? names.of(*kernel, width)
                           : elide(printable(launch.capture->start.symbol), width);
}

std::string captured_title(const CapturedLaunch& launch, KernelNames& names) {
  constexpr size_t kWidth = 60;
  const std::string name = captured_name(launch, names, kWidth);
  return "launch " + id_text(launch.capture->id) +
         (name.empty()
              ? ""
              : fmt::format(" ({}{})", name,
                            launch.site != nullptr ? ", " + place_text(*launch.site, kWidth) : ""));
}

std::string program_ending_text(const capture::End& end) {
  switch (end.kind) {
    case capture::End::Kind::kFailed:
      return "In the program it failed with " + printable(end.detail) + '.';
    case capture::End::Kind::kRunning:
      return "In the program it was still running after " + duration_text(end.waited_ns) + '.';
    case capture::End::Kind::kMissing:
      return "In the program, the process died during this launch.";
    default:
      return "In the program it finished.";
  }
}

std::optional<int64_t> median_ns(const replay::Runs& runs) {
  if (runs.times_ns.empty()) {
    return std::nullopt;
  }
  return whole_ns(median({runs.times_ns.begin(), runs.times_ns.end()}));
}

}  // namespace kerntap::tool
