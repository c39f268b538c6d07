#include "features/blame/frontier.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "features/blame/lost_ends.hpp"
#include "read/joins/open_calls.hpp"
#include "read/memory/pointer_history.hpp"

namespace kerntap::tool {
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

bool has_note(const read::Process& process, kerntap_note_code code) {
  return std::ranges::count(process.catalog().notes(), code, &read::Note::code) > 0;
}

/// A launch that has finished, and so shows that those before `place` on its stream have.
struct FinishedLaunch {
  Place place{INT64_MIN, 0};
  uint64_t tid = 0;
  bool raced = false;  ///< Whether another thread was issuing to the stream at the same time.

  [[nodiscard]] bool clears(const Launch& launch) const {
    return place_of(launch) < place && !failed_on_device(launch) &&
           !launch.description->seen_late &&
           (launch.recorded_tid == tid || !(raced || states(launch, KERNTAP_FACT_RACED)));
  }
};

/// A stream while its launches are being read.
struct StreamTrack {
  StreamProgress stream;
  FinishedLaunch evidence;       ///< The latest one.
  std::map<Place, Launch> open;  ///< The launches that are not known to have finished.
  /// The places of the launches that have unseen work before them, which may not have finished.
  std::set<Place> behind_unseen;

  void note_unseen_work(const Launch& launch) {
    // Nothing ever clears an out-of-order queue, so one entry is enough there.
    if ((states(launch, KERNTAP_FACT_BEHIND_UNSEEN) ||
         launch.outcome_facts.find(KERNTAP_FACT_BEHIND_UNSEEN)) &&
        (!stream.out_of_order || behind_unseen.empty())) {
      behind_unseen.insert(place_of(launch));
    }
  }

  /// Call it when `stream` is complete.
  [[nodiscard]] bool may_run_unseen_work() const {
    const auto first = behind_unseen.upper_bound(evidence.place);
    // On an exact stream, unseen work that comes after an unfinished launch has not begun.
    return first != behind_unseen.end() && (!stream.is_exact() || stream.in_flight.empty() ||
                                            first->first <= stream.in_flight.front().recorded_ns);
  }
};

/// Whether its progress markers say exactly how far a stream had come, whatever outcomes are
/// missing.
bool has_markers(const StreamProgress& stream, const read::Markers& markers) {
  return stream.traits().reports_in_batches && markers.spacing == 1 &&
         markers.busy.contains(stream.number);
}

bool is_untimed(const Launch& launch) {
  return launch.status == Status::kUntimed;
}

/// How many of a stream's first launches in flight may have begun. The others lie behind a marker
/// that the device has not passed, and no marker divides a replay.
size_t count_within_reach(const StreamProgress& stream) {
  const std::vector<Launch>& launches = stream.in_flight;
  if (!stream.is_bounded()) {
    return launches.size();
  }
  const size_t most = stream.prompt ? 1 : stream.marker_spacing;
  size_t count = 0;
  for (size_t end = 1; end <= launches.size() && (count == 0 || end <= most); ++end) {
    count =
        end == launches.size() || !are_one_replay(launches[end - 1], launches[end]) ? end : count;
  }
  return count;
}

/// The most launches that lie between two of the stream's markers, or 0 if it has none to rely on.
size_t spacing_of(const StreamProgress& stream, const read::Markers& markers) {
  if (stream.traits().reports_in_batches) {
    return markers.spacing > 1 ? format::kMarkerSpacing : 0;
  }
  if (stream.has(KERNTAP_TRAIT_MARKED) && !markers.have_ended &&
      (stream.runs_on_host() || !markers.copies_may_be_stale)) {
    return stream.has(KERNTAP_TRAIT_PINPOINTED) ? 1 : format::kMarkerSpacing;
  }
  // In light mode, the events of a prompt driver stand in for markers.
  return stream.has(KERNTAP_TRAIT_PROMPT) ? format::kMarkerSpacing : 0;
}

/// Says what is known of the ends of a stream's launches, once it has those in flight.
void judge_evidence(StreamProgress& stream, const read::Markers& markers) {
  const bool has_untimed = std::ranges::any_of(stream.in_flight, is_untimed);
  stream.prompt = stream.traits().is_host || has_markers(stream, markers) ||
                  (stream.has(KERNTAP_TRAIT_PROMPT) && !has_untimed);
  stream.marker_spacing = stream.prompt ? 0 : spacing_of(stream, markers);
  const auto busy = markers.busy.find(stream.number);
  const bool awaits_marker =
      stream.traits().reports_in_batches
          ? busy != markers.busy.end() && busy->second
          : stream.in_flight.size() > (stream.marker_spacing == 1 ? 1 : format::kMarkerSpacing);
  stream.may_be_idle = !stream.prompt && has_untimed && !awaits_marker &&
                       std::ranges::all_of(stream.in_flight, is_untimed);
}

/// Takes launches in order of issue, and keeps those that nothing has yet shown to be finished.
class Tracker {
 public:
  Tracker(const read::Process& process, std::unordered_set<uint64_t> finished)
      : process_(process), fault_(process.catalog().fault()), finished_(std::move(finished)) {}

  void add(const Launch& launch) {
    StreamTrack& track = track_of(launch);
    if (track.stream.is_thread) {
      add_cpu_launch(track, launch);
      return;
    }
    // This goes for a launch that never ran too, since the unseen work may be why it failed.
    track.note_unseen_work(launch);
    if (has_finished(launch) || track.evidence.clears(launch)) {
      finish(track, launch);
      finish_implied();
    } else if (may_have_run(launch)) {
      track.open.emplace(place_of(launch), launch);
      open_.emplace(launch.id, std::pair(&track, place_of(launch)));
    }
  }

  std::vector<StreamProgress> take_streams(const read::Markers& markers) {
    const LostEnds lost_ends(process_, known_losses_);
    std::vector<StreamProgress> streams;
    for (auto& [key, track] : tracks_) {
      StreamProgress& stream = track.stream;
      reopen_possible_parent(track);
      sort_open_launches(track, stream.is_thread ? lost_ends.on_thread(stream.number)
                                                 : lost_ends.in_queues(stream.backend) &&
                                                       !has_markers(stream, markers));
      judge_evidence(stream, markers);
      if (stream.last_finished) {
        pointers_.clear_harmless(*stream.last_finished);
      }
      stream.may_run_unseen_work = track.may_run_unseen_work();
      streams.push_back(std::move(stream));
    }
    return streams;
  }

 private:
  /// A kernel's recorded end leaves out the kernels that it launched on the device. Only a marker,
  /// a wait or a later launch of its stream shows that those have finished too.
  void reopen_possible_parent(StreamTrack& track) const {
    std::optional<Launch>& last = track.stream.last_finished;
    if (fault_ && last && track.stream.traits().launches_from_device &&
        last->kernel().kind == KERNTAP_KIND_KERNEL && !finished_.contains(last->id) &&
        has_note(process_, KERNTAP_NOTE_DEVICE_LAUNCHES)) {
      track.open.emplace(place_of(*last), *last);
      last.reset();
    }
  }

  void sort_open_launches(StreamTrack& track, bool loses_ends) const {
    StreamProgress& stream = track.stream;
    for (auto& [place, launch] : track.open) {
      pointers_.clear_harmless(launch);
      if (loses_ends && (launch.status == Status::kUnknown || is_untimed(launch))) {
        stream.end_not_recorded.push_back(std::move(launch));
        continue;
      }
      stream.disordered = stream.disordered || track.evidence.raced ||
                          launch.description->seen_late || states(launch, KERNTAP_FACT_RACED);
      stream.in_flight.push_back(std::move(launch));
    }
  }

  StreamTrack& track_of(const Launch& launch) {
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

  /// The open launches of a thread enclose each other. So a new launch shows that all those inside
  /// its parent are over, even if their ends lay in a part of the file that is gone.
  void close_earlier_siblings(StreamTrack& track, const Launch& launch) {
    auto& open = track.open;
    const auto later = open.lower_bound(place_of(launch));
    const auto parent = std::find_if(open.begin(), later, [&launch](const auto& entry) {
      return entry.second.id == launch.parent;
    });
    if (parent != later || !launch.parent) {
      const auto first = launch.parent ? std::next(parent) : open.begin();
      known_losses_ += std::distance(first, later);
      open.erase(first, later);
    }
  }

  void add_cpu_launch(StreamTrack& track, const Launch& launch) {
    close_earlier_siblings(track, launch);
    known_losses_ += launch.abandoned ? 1 : 0;
    std::optional<Launch>& last = track.stream.last_finished;
    if (launch.status == Status::kUnknown && !launch.abandoned) {
      track.open.emplace(place_of(launch), launch);
    } else if (launch.end_ns() && (!last || launch.end_ns() > last->end_ns())) {
      last = launch;
    }
  }

  [[nodiscard]] bool has_finished(const Launch& launch) const {
    return read::has_run_to_its_end(launch) || finished_.contains(launch.id);
  }

  [[nodiscard]] bool may_have_run(const Launch& launch) const {
    const bool too_late =
        fault_ && fault_->backend == launch.kernel().backend && launch.host_ns() > fault_->time_ns;
    return !too_late && (launch.status != Status::kFailed || failed_on_device(launch));
  }

  void finish(StreamTrack& track, const Launch& launch) {
    known_losses_ += launch.status == Status::kUnknown ? 1 : 0;
    pointers_.note_finished(launch);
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
      // A marker or a wait shows that the whole replay has finished. The end of one node does not
      // show that any other node has.
      place.second = finished_.contains(launch.id) ? UINT64_MAX : 0;
    }
    if (track.stream.out_of_order || place <= track.evidence.place) {
      return;
    }
    track.evidence = {
        .place = place, .tid = launch.recorded_tid, .raced = states(launch, KERNTAP_FACT_RACED)};
    track.behind_unseen.erase(track.behind_unseen.begin(), track.behind_unseen.upper_bound(place));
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

  const read::Process& process_;
  const std::optional<read::Fault>& fault_;
  std::unordered_set<uint64_t> finished_;
  std::map<std::tuple<kerntap_backend, uint64_t, bool>, StreamTrack> tracks_;
  std::unordered_map<uint64_t, std::pair<StreamTrack*, Place>> open_;
  /// The ids of launches that are known to have finished only because a later launch has.
  std::vector<uint64_t> implied_;
  /// The reader keeps a history too. Unlike this one, it lacks the launches that only a marker or a
  /// wait has shown to be finished.
  read::PointerHistory pointers_;
  uint64_t known_losses_ = 0;  ///< Launches that are known to be over, and have no recorded end.
};

/// Sets the stream's `running`. `unfinished` has the ids of the launches, on any stream, that are
/// sure not to have finished.
void find_running(StreamProgress& stream, const std::unordered_set<uint64_t>& unfinished) {
  if (stream.in_flight.empty()) {
    return;
  }
  if (stream.is_thread) {
    stream.running = {&stream.in_flight.back()};
    return;
  }
  const auto is_unfinished = [&unfinished](uint64_t id) { return unfinished.contains(id); };
  for (const Launch& launch : std::span(stream.in_flight).first(count_within_reach(stream))) {
    const bool begins_call =
        stream.running.empty() || !are_one_replay(*stream.running.back(), launch);
    if (stream.is_bounded() && begins_call && std::ranges::any_of(launch.deps, is_unfinished)) {
      return;
    }
    stream.running.push_back(&launch);
  }
}

/// Whether the progress markers rule out an unfinished launch among a back end's that were written
/// over. They do if each stream that they call busy has a finished launch that is still in the
/// trace.
bool markers_account_for_all(const read::Process& process, kerntap_backend backend,
                             const std::vector<StreamProgress>& streams,
                             const read::Markers& markers) {
  // OpenCL has no page that lists its queues, so its markers are relied on only in light mode.
  const bool has_page = traits_of(backend).reports_in_batches;
  if (!has_page && !process.has_untimed_launches()) {
    return false;
  }
  std::map<uint64_t, bool> unexplained = has_page ? markers.busy : std::map<uint64_t, bool>();
  for (const StreamProgress& stream : streams) {
    if (stream.backend != backend) {
      continue;
    }
    if (!stream.prompt && stream.marker_spacing == 0) {
      return false;
    }
    bool& is_unexplained = unexplained.try_emplace(stream.number, !has_page).first->second;
    is_unexplained = is_unexplained && !stream.last_finished;
  }
  return !unexplained.empty() &&
         std::ranges::none_of(unexplained, [](const auto& entry) { return entry.second; });
}

/// See Frontier::overwritten_backends. A thread records its open marks again in each chunk, so only
/// a queue can hide an old launch. If all of a back end's launches are gone, its kernels still tell
/// of it.
std::set<kerntap_backend> overwritten_backends(const read::Process& process,
                                               const std::vector<StreamProgress>& streams,
                                               const read::Markers& markers) {
  std::set<kerntap_backend> backends;
  if (process.overwritten_launches() == 0) {
    return backends;
  }
  for (const auto& [id, kernel] : process.catalog().kernels()) {
    if (!traits_of(kernel.backend).is_host) {
      backends.insert(kernel.backend);
    }
  }
  for (const StreamProgress& stream : streams) {
    if (!stream.is_thread) {
      backends.insert(stream.backend);
    }
  }
  std::erase_if(backends, [&](kerntap_backend backend) {
    return markers_account_for_all(process, backend, streams, markers);
  });
  return backends;
}

}  // namespace

uint64_t stream_number(const Launch& launch) {
  return launch.is_on_its_thread()
             ? launch.recorded_tid
             : launch.description->facts.find(KERNTAP_FACT_STREAM).value_or(0);
}

bool are_one_replay(const Launch& a, const Launch& b) {
  return a.recorded_ns == b.recorded_ns && states(a, KERNTAP_FACT_GRAPH) &&
         states(b, KERNTAP_FACT_GRAPH);
}

bool waits_for_device(read::Process& process, int64_t now_ns) {
  constexpr int64_t kLongestPollPauseNs = 500'000'000;
  const int64_t polled_ns = process.header().unready_poll_ns;
  return (polled_ns != 0 && process.alive() &&
          now_ns - process.trace_time(polled_ns) < kLongestPollPauseNs) ||
         std::ranges::any_of(read::open_host_calls(process), [](const Launch& call) {
           return !traits_of(call.kernel().backend).is_host;
         });
}

Frontier find_frontier(const Selection& selection, const read::Part& part, read::Markers markers) {
  const read::Process& process = *part.process;
  std::unordered_set<uint64_t> finished = read::finished_launches(process, part.window.from_ns);
  finished.insert(markers.passed.begin(), markers.passed.end());
  Frontier frontier;
  Tracker tracker(process, std::move(finished));
  const auto on_launch = [&](const Launch& launch) {
    tracker.add(launch);
    frontier.several_threads |= launch.tid().value_or(process.pid()) != process.pid();
  };
  selection.read(
      part,
      {.on_launch = on_launch, .on_range = [](const read::RangeSpan&) {}, .wants_contents = true});
  if (part.window != read::Window()) {
    frontier.streams_from_ns = part.window.from_ns;
    frontier.several_threads |= process.had_other_threads();
  }
  if (has_note(process, KERNTAP_NOTE_NO_MARKERS)) {
    markers.spacing = 0;  // Some launches got no marker, so the markers cannot speak for all.
    markers.have_ended = true;
  }
  frontier.streams = tracker.take_streams(markers);

  std::unordered_set<uint64_t> unfinished;
  for (const StreamProgress& stream : frontier.streams) {
    const size_t begun = count_within_reach(stream);
    for (size_t place = 0; place < stream.in_flight.size(); ++place) {
      // A graph's node may have finished, and released those that wait for it, before the marker
      // behind the whole graph is passed.
      const Launch& launch = stream.in_flight[place];
      if (place >= begun || (stream.is_exact() && !states(launch, KERNTAP_FACT_GRAPH))) {
        unfinished.insert(launch.id);
      }
    }
  }
  for (StreamProgress& stream : frontier.streams) {
    find_running(stream, unfinished);
  }
  frontier.waits_for_device = std::ranges::any_of(frontier.streams, &StreamProgress::may_be_idle) &&
                              waits_for_device(*part.process, selection.trace().updated_ns());
  frontier.overwritten_backends = overwritten_backends(process, frontier.streams, markers);
  frontier.may_lack_quiet_streams = markers.spacing != 1 && process.overwritten_launches() > 0;
  return frontier;
}

}  // namespace kerntap::tool
