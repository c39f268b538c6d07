#include "read/joins/process_reader.hpp"

#include <algorithm>
#include <iterator>

namespace kerntap::read {
namespace {

void add_to_work(const Launch& launch) {
  Work& work = *launch.work;
  Work::Members& members =
      launch.kernel().backend == KERNTAP_BACKEND_CPU ? work.on_cpu : work.on_devices;
  const bool ran = launch.status != Status::kFailed;
  // A kernel that starts early and waits for the one ahead does not carry the work for that.
  const int64_t own_ns = launch.duration_ns.value_or(-1) - launch.overlap_ns;
  const int64_t rank = ran ? own_ns : -2;
  // A work's time starts with its first member, even if that overlaps a launch of another work.
  const int64_t counted_ns = members.longest != 0 ? launch.overlap_ns : 0;
  if (members.longest == 0 || rank > members.longest_rank) {
    members.longest = launch.id;
    members.longest_rank = rank;
  }
  members.any_ran = members.any_ran || ran;
  members.all_timed = members.all_timed && launch.duration_ns &&
                      !__builtin_add_overflow(members.total_ns, *launch.duration_ns - counted_ns,
                                              &members.total_ns);
  --work.pending;
}

/// Whether it may yet turn out to carry its work, or not to. The longest member only changes to a
/// later one.
bool is_undecided(const Launch& launch) {
  return launch.is_member && !launch.work->settled() && launch.work->members().longest == launch.id;
}

}  // namespace

ProcessReader::ProcessReader(const Part& part, InFlight in_flight, Extras extras)
    : waiting_{.process = part.process, .rule = in_flight},
      pools_(in_flight != InFlight::kAnnounce),
      join_(part, waiting_, std::move(extras)) {
  resume(0);
}

void ProcessReader::resume(int64_t now_ns) {
  waiting_.now_ns = now_ns;
  join_.resume();
}

bool ProcessReader::advance() {
  while (true) {
    if (!queue_.empty() && (!is_undecided(queue_.front()) || queue_.size() > kMaxWaiting)) {
      if (release_front()) {
        return true;
      }
      continue;
    }
    if (!set_aside_.empty() && --until_recall_ == 0 && recall_set_aside(false)) {
      continue;
    }
    if (const Launch* launch = join_.next()) {
      if (take(*launch)) {
        return true;
      }
    } else if (!queue_.empty() &&
               !(is_undecided(queue_.front()) && waiting_.waits_for(queue_.front().recorded_ns))) {
      if (release_front()) {
        return true;
      }
    } else if (!recall_set_aside(!waiting_.more_may_come())) {
      return false;
    }
  }
}

/// Returns whether it can be handed out at once.
bool ProcessReader::take(const Launch& launch) {
  const bool pooled = pools_ && launch.is_member;
  const int64_t overlap_ns = overlap_.add(launch);
  if (launch.is_lead_in) {
    return false;
  }
  if (!pooled && overlap_ns == 0 && queue_.empty()) {
    current_ = &launch;
    return true;
  }
  Launch& queued = queue_.emplace_back(launch);
  queued.overlap_ns = overlap_ns;
  if (pooled) {
    add_to_work(queued);
  }
  return false;
}

bool ProcessReader::release_front() {
  released_ = std::move(queue_.front());
  queue_.pop_front();
  if (is_undecided(released_)) {
    set_aside_.push_back(std::move(released_));
    return false;
  }
  current_ = &released_;
  return true;
}

/// Puts those that are decided back at the front. With `all`, nothing more will decide the rest.
bool ProcessReader::recall_set_aside(bool all) {
  until_recall_ = std::max(kMaxWaiting, set_aside_.size());
  if (all) {
    for (const Launch& launch : set_aside_) {
      launch.work->open = false;
      launch.work->pending = 0;
    }
  }
  const auto decided = std::ranges::stable_partition(set_aside_, is_undecided);
  const bool any = !decided.empty();
  queue_.insert(queue_.begin(), std::make_move_iterator(decided.begin()),
                std::make_move_iterator(decided.end()));
  set_aside_.erase(decided.begin(), decided.end());
  return any;
}

}  // namespace kerntap::read
