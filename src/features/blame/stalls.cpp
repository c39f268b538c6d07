#include "features/blame/stalls.hpp"

#include <algorithm>
#include <utility>

#include "features/blame/frontier.hpp"
#include "features/blame/lost_ends.hpp"

namespace kerntap::tool {
namespace {

/// A stream whose ends are no longer recorded looks stalled for ever. Examining it again and again
/// would only read the trace in vain.
bool has_lost_its_ends(const read::Process& process, kerntap_backend backend, uint64_t number) {
  const LostEnds lost_ends(process, UINT64_MAX);
  return traits_of(backend).is_host ? lost_ends.on_thread(number) : lost_ends.in_queues(backend);
}

}  // namespace

StallWatch::StallWatch(read::Trace& trace, int64_t patience_ns)
    : trace_(trace),
      reader_(trace, read::InFlight::kAnnounce,
              {.on_host_span = [this](const read::Launch& span) { add_span(span); }}),
      patience_ns_(patience_ns) {}

std::optional<int64_t> StallWatch::look() {
  reader_.update();
  while (const read::Launch* launch = reader_.next()) {
    add(*launch);
  }
  for (const auto& process : trace_.processes()) {
    if (process->has_untimed_launches()) {
      settle_untimed(*process);
    }
  }
  last_look_ns_ = trace_.updated_ns();
  const int64_t short_part_ns = std::min<int64_t>(1'000'000'000, patience_ns_ / 2);
  std::optional<int64_t> rest_ns;
  for (auto& [key, activity] : busy_) {
    const auto& [process, backend, number] = key;
    const int64_t first_ns =
        traits_of(backend).reports_in_batches ? short_part_ns : patience_ns_ - short_part_ns;
    if (process->alive() && trace_.updated_ns() >= quiet_until_ns_ &&
        trace_.updated_ns() - activity.since_ns >= first_ns && !activity.told &&
        !may_be_idle(*process, activity) && !std::exchange(activity.told, true) &&
        !has_lost_its_ends(*process, backend, number)) {
      rest_ns = std::max(rest_ns.value_or(0), patience_ns_ - first_ns);
    }
  }
  for (auto& [process, activity] : last_collectives_) {
    if (process->alive() && trace_.updated_ns() >= quiet_until_ns_ &&
        trace_.updated_ns() - activity.since_ns >= patience_ns_ - short_part_ns) {
      activity.told = true;
      rest_ns = std::max(rest_ns.value_or(0), short_part_ns);
    }
  }
  return rest_ns;
}

void StallWatch::retry_after(int64_t delay_ns) {
  quiet_until_ns_ = read::now_unix_ns() - trace_.start_unix_ns() + delay_ns;
  for (auto& [key, activity] : busy_) {
    activity.told = false;
  }
}

void StallWatch::note_ranks_compared() {
  std::erase_if(last_collectives_, [](const auto& entry) { return entry.second.told; });
}

void StallWatch::add_span(const read::Launch& span) {
  if (span.kernel().kind == KERNTAP_KIND_COLLECTIVE) {
    last_collectives_[span.process] = {.since_ns = span.recorded_ns};
  }
}

/// An untimed launch has no outcome. A marker or a wait says instead that some launch has finished,
/// and with it all before it on its stream.
void StallWatch::settle_untimed(const read::Process& process) {
  const std::unordered_set<uint64_t> finished = read::finished_launches(process, last_look_ns_);
  for (auto entry = busy_.lower_bound({&process, kerntap_backend(), 0});
       entry != busy_.end() && std::get<0>(entry->first) == &process;) {
    StreamActivity& activity = entry->second;
    const auto latest = std::find_if(activity.untimed.rbegin(), activity.untimed.rend(),
                                     [&finished](uint64_t id) { return finished.contains(id); });
    if (latest != activity.untimed.rend()) {
      activity.untimed.erase(activity.untimed.begin(), latest.base());
      activity.since_ns = trace_.updated_ns();
      activity.told = false;
    }
    entry =
        activity.untimed.empty() && activity.in_flight == 0 ? busy_.erase(entry) : std::next(entry);
  }
}

/// See StreamProgress::may_be_idle.
bool StallWatch::may_be_idle(const read::Process& process, const StreamActivity& activity) const {
  const auto own =
      std::ranges::find(trace_.processes(), &process, &std::unique_ptr<read::Process>::get);
  return activity.in_flight == 0 && activity.untimed.size() <= format::kMarkerSpacing &&
         !waits_for_device(**own, trace_.updated_ns());
}

void StallWatch::add(const read::Launch& launch) {
  const std::tuple key(launch.process, launch.kernel().backend, stream_number(launch));
  const auto known = busy_.find(key);
  if (launch.status == read::Status::kUntimed) {
    constexpr size_t kMostKept = size_t{1} << 20;
    StreamActivity& activity = busy_[key];
    activity.since_ns = known == busy_.end() ? launch.recorded_ns : activity.since_ns;
    activity.untimed.push_back(launch.id);
    if (activity.untimed.size() > kMostKept) {
      activity.untimed.pop_front();
    }
  } else if (!launch.announced && launch.status == read::Status::kUnknown && !launch.abandoned) {
    StreamActivity& activity = busy_[key];
    // A new launch on a thread is progress. On a device it is not, since it only joins the queue.
    if (activity.in_flight++ == 0 || launch.is_on_its_thread()) {
      activity = {.in_flight = activity.in_flight, .since_ns = launch.recorded_ns};
    }
  } else if (known != busy_.end()) {
    known->second = {.in_flight = known->second.in_flight - (launch.announced ? 1 : 0),
                     .since_ns = trace_.updated_ns()};
    if (known->second.in_flight == 0) {
      busy_.erase(known);
    }
  }
}

}  // namespace kerntap::tool
