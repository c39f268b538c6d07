#include "analysis/frontier.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "read/process_reader.hpp"

namespace kerntap::analysis {
namespace {

using read::Launch;
using read::Status;

/// A launch's place in the order of issue. The nodes of a graph's replay have the same time.
using Place = std::pair<int64_t, uint64_t>;

Place place_of(const Launch& launch) {
  return {launch.recorded_ns, launch.id};
}

bool states(const Launch& launch, kerntap_fact_key key) {
  return launch.description->facts.find(key).has_value();
}

bool failed_on_device(const Launch& launch) {
  return launch.outcome_facts.find(KERNTAP_FACT_FAILED_ON_DEVICE).has_value();
}

/// A launch that has finished, and so shows that those before `place` on its stream have.
struct Evidence {
  Place place{INT64_MIN, 0};
  uint64_t tid = 0;
  bool raced = false;

  [[nodiscard]] bool clears(const Launch& launch) const {
    return place_of(launch) < place && !failed_on_device(launch) &&
           !launch.description->seen_late &&
           (launch.recorded_tid == tid || !(raced || states(launch, KERNTAP_FACT_RACED)));
  }
};

struct Track {
  Stream stream;
  Evidence evidence;
  std::map<Place, Launch> open;
};

class Tracker {
 public:
  Tracker(const read::Process& process, std::unordered_set<uint64_t> finished)
      : fault_(process.catalog().fault()), finished_(std::move(finished)) {}

  void add(const Launch& launch) {
    Track& track = track_of(launch);
    if (track.stream.is_thread) {
      add_cpu_launch(track, launch);
    } else if (has_finished(launch) || track.evidence.clears(launch)) {
      finish(track, launch);
      finish_implied();
    } else if (may_have_run(launch)) {
      track.open.emplace(place_of(launch), launch);
      open_.emplace(launch.id, std::pair(&track, place_of(launch)));
    }
  }

  std::vector<Stream> take_streams() {
    std::vector<Stream> streams;
    for (auto& [key, track] : tracks_) {
      Stream& stream = streams.emplace_back(std::move(track.stream));
      stream.disordered = track.evidence.raced && !track.open.empty();
      for (auto& [place, launch] : track.open) {
        stream.disordered = stream.disordered || launch.description->seen_late ||
                            states(launch, KERNTAP_FACT_RACED);
        stream.in_flight.push_back(std::move(launch));
      }
    }
    return streams;
  }

 private:
  Track& track_of(const Launch& launch) {
    const kerntap_backend backend = launch.kernel().backend;
    const uint64_t number = stream_number(launch);
    const auto [entry, is_new] = tracks_.try_emplace({backend, number, launch.is_on_its_thread()});
    if (is_new) {
      entry->second.stream = {.backend = backend,
                              .number = number,
                              .is_thread = launch.is_on_its_thread(),
                              .device = launch.device,
                              .out_of_order = states(launch, KERNTAP_FACT_OUT_OF_ORDER)};
    }
    return entry->second;
  }

  static void add_cpu_launch(Track& track, const Launch& launch) {
    std::optional<Launch>& last = track.stream.last_finished;
    if (launch.status == Status::kUnknown && !launch.abandoned) {
      track.open.emplace(place_of(launch), launch);
    } else if (launch.end_ns() && (!last || launch.end_ns() > last->end_ns())) {
      last = launch;
    }
  }

  [[nodiscard]] bool has_finished(const Launch& launch) const {
    // After a fault, a driver may call a launch complete that it has thrown away.
    return (launch.status == Status::kDone && (launch.duration_ns || !fault_)) ||
           finished_.contains(launch.id);
  }

  [[nodiscard]] bool may_have_run(const Launch& launch) const {
    const bool too_late =
        fault_ && fault_->backend == launch.kernel().backend && launch.host_ns() > fault_->time_ns;
    return !too_late && (launch.status != Status::kFailed || failed_on_device(launch));
  }

  void finish(Track& track, const Launch& launch) {
    if (launch.description->seen_late) {
      return;
    }
    std::optional<Launch>& last = track.stream.last_finished;
    if (!last || place_of(*last) < place_of(launch)) {
      last = launch;
    }
    implied_.insert(implied_.end(), launch.deps.begin(), launch.deps.end());
    Place place = place_of(launch);
    if (states(launch, KERNTAP_FACT_GRAPH)) {
      // A marker or a wait stands behind the whole replay. One node says nothing of the others.
      place.second = finished_.contains(launch.id) ? UINT64_MAX : 0;
    }
    if (track.stream.out_of_order || place <= track.evidence.place) {
      return;
    }
    track.evidence = {
        .place = place, .tid = launch.recorded_tid, .raced = states(launch, KERNTAP_FACT_RACED)};
    for (auto open = track.open.begin(); open != track.open.end() && open->first < place; ++open) {
      if (track.evidence.clears(open->second)) {
        implied_.push_back(open->second.id);
      }
    }
  }

  void finish_implied() {
    while (!implied_.empty()) {
      const auto entry = open_.extract(implied_.back());
      implied_.pop_back();
      if (entry) {
        const auto [track, place] = entry.mapped();
        finish(*track, track->open.extract(place).mapped());
      }
    }
  }

  const std::optional<read::Fault>& fault_;
  std::unordered_set<uint64_t> finished_;
  std::map<std::tuple<kerntap_backend, uint64_t, bool>, Track> tracks_;
  std::unordered_map<uint64_t, std::pair<Track*, Place>> open_;
  std::vector<uint64_t> implied_;
};

/// `unfinished` are the launches that are sure not to have finished.
void find_running(Stream& stream, const std::unordered_set<uint64_t>& unfinished) {
  if (stream.in_flight.empty()) {
    return;
  }
  if (stream.is_thread) {
    stream.running = {&stream.in_flight.back()};
    return;
  }
  const Launch& first = stream.in_flight.front();
  const bool waits =
      std::ranges::any_of(first.deps, [&](uint64_t id) { return unfinished.contains(id); });
  for (const Launch& launch : stream.in_flight) {
    const bool at_front = &launch == &first || (launch.recorded_ns == first.recorded_ns &&
                                                states(launch, KERNTAP_FACT_GRAPH));
    if (!stream.is_exact() || (at_front && !waits)) {
      stream.running.push_back(&launch);
    }
  }
}

/// Markers tell of every stream that is busy, however old its launches are.
bool accounts_for_all(const std::vector<Stream>& streams, std::map<uint64_t, bool> busy) {
  for (const Stream& stream : streams) {
    if (stream.backend == KERNTAP_BACKEND_CUDA && stream.prompt) {
      busy[stream.number] &= !stream.last_finished;
    } else if (!stream.is_thread) {
      return false;
    }
  }
  return std::ranges::none_of(busy, [](const auto& entry) { return entry.second; });
}

}  // namespace

uint64_t stream_number(const Launch& launch) {
  return launch.is_on_its_thread()
             ? launch.recorded_tid
             : launch.description->facts.find(KERNTAP_FACT_STREAM).value_or(0);
}

Frontier find_frontier(read::Process& process, read::Markers markers) {
  std::unordered_set<uint64_t> finished = read::finished_launches(process);
  finished.insert(markers.passed.begin(), markers.passed.end());
  Frontier frontier;
  Tracker tracker(process, std::move(finished));
  for (read::ProcessReader reader(process, read::InFlight::kReport, {.contents = true});
       reader.advance();) {
    tracker.add(reader.launch());
    frontier.several_threads |= reader.launch().tid().value_or(process.pid()) != process.pid();
  }
  frontier.streams = tracker.take_streams();

  if (std::ranges::count(process.catalog().notes(), KERNTAP_NOTE_NO_MARKERS, &read::Note::code) >
      0) {
    markers.busy.clear();  // Some were not issued, so the others do not tell of all launches.
  }
  std::unordered_set<uint64_t> unfinished;
  for (Stream& stream : frontier.streams) {
    stream.prompt =
        stream.backend == KERNTAP_BACKEND_CPU ||
        (stream.backend == KERNTAP_BACKEND_CUDA && markers.busy.contains(stream.number)) ||
        (stream.device != nullptr && stream.device->has(KERNTAP_TRAIT_PROMPT));
    for (const Launch& launch : stream.in_flight) {
      // An event inside a graph can fire before the graph's marker.
      if (stream.is_exact() && !states(launch, KERNTAP_FACT_GRAPH)) {
        unfinished.insert(launch.id);
      }
    }
  }
  for (Stream& stream : frontier.streams) {
    find_running(stream, unfinished);
  }
  frontier.may_hide_launches =
      process.overwritten_launches() > 0 && !accounts_for_all(frontier.streams, markers.busy);
  return frontier;
}

}  // namespace kerntap::analysis
