#include "features/collectives/hangs.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "features/collectives/ranks.hpp"
#include "read/support/in_parallel.hpp"

namespace kerntap::tool {
namespace {

/// The ranks of a healthy job are seldom this far apart.
constexpr int64_t kLeastHangNs = 1'000'000'000;

bool may_lack_calls(const read::Process& process) {
  return process.stop_errno() != 0 || process.cut_bytes() > 0 || process.damage().bytes > 0 ||
         process.counter(KERNTAP_COUNTER_PAUSES) > 0 ||
         process.counter(KERNTAP_COUNTER_LOST_HOST_CALLS) > 0;
}

/// A channel whose ranks have not all issued the same calls.
struct UnevenChannel {
  /// The first call that some rank lacks or, if the recorded ranks lack none, their last.
  uint64_t sequence = 0;
  std::vector<size_t> behind;        ///< The members that lack it.
  std::vector<uint64_t> unrecorded;  ///< The ranks of which the trace cannot say.

  /// The members that issued a call, by its signature.
  struct Issuers {
    IssuedCall call;
    std::vector<size_t> members;
  };
  std::map<uint64_t, std::map<uint64_t, Issuers>> calls_by_sequence;
  std::vector<std::pair<size_t, CallOutcome>> waiting;  ///< The members' calls at `sequence`.
};

class HangFinder {
 public:
  HangFinder(const read::Trace& trace, const CollectivePositions& earlier)
      : trace_(trace), earlier_(earlier), endings_(read::process_endings(trace)) {}

  CollectiveBlame find() && {
    read_members();
    for (const Channel& channel : channels_) {
      compare_progress(channel);
    }
    blame_.are_ranks_even = uneven_.empty();
    if (!uneven_.empty()) {
      read_uneven_calls();
    }
    for (const auto& [channel, uneven] : uneven_) {
      add_problems(channel, uneven);
    }
    order_problems();
    return std::move(blame_);
  }

 private:
  using RankMembers = std::map<uint64_t, size_t>;

  [[nodiscard]] const Member& member(size_t index) const { return ranks_.members()[index]; }

  void read_members() {
    const auto& processes = trace_.processes();
    progress_.reserve(processes.size());
    read::in_parallel(
        processes.size(), [&](size_t place) { return read_progress(trace_, *processes[place]); },
        [&](ProcessProgress progress) {
          const read::Process& process = *processes[progress_.size()];
          places_[&process] = progress_.size();
          if (!progress.members.empty()) {
            latest_of_ranks_[process.rank()] = progress_.size();
          }
          for (const auto& [key, own] : progress_.emplace_back(std::move(progress)).members) {
            // If an elastic job reuses a communicator's id, the later process has the rank.
            communicators_[key.first][key.second] = ranks_.add(process, own.last_call);
            member_progress_.push_back(&own);
            blame_.was_examined |= own.last_call.size > 1U;
            for (const auto& [channel, reached] : own.channels) {
              channels_.insert(channel);
            }
          }
        });
    ranks_.number(trace_);
  }

  /// The ranks that must issue the channel's calls.
  [[nodiscard]] std::vector<uint64_t> parties_of(const Channel& channel) const {
    if (channel.kind == Channel::Kind::kMessages) {
      return {channel.ends.begin(), channel.ends.end()};
    }
    std::vector<uint64_t> all(
        member(communicators_.at(channel.communicator_key).begin()->second).size);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  void compare_progress(const Channel& channel) {
    const RankMembers& members = communicators_.at(channel.communicator_key);
    UnevenChannel uneven;
    std::map<size_t, ChannelProgress> reached;
    for (const uint64_t rank : parties_of(channel)) {
      const auto known = members.find(rank);
      if (known == members.end()) {
        uneven.unrecorded.push_back(rank);
        continue;
      }
      const auto& channels = member_progress_[known->second]->channels;
      if (const auto own = channels.find(channel); own != channels.end()) {
        reached[known->second] = own->second;
      } else if (member(known->second).process->counter(KERNTAP_COUNTER_OVERWRITTEN) > 0) {
        uneven.unrecorded.push_back(rank);
      } else {
        reached[known->second] = {.next = 1};
      }
    }
    if (reached.empty()) {
      return;
    }
    const ChannelProgress& any = reached.begin()->second;
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    bool may_differ = false;
    for (const auto& [index, own] : reached) {
      lowest = std::min(lowest, own.next);
      highest = std::max(highest, own.next);
      may_differ |= own.digest != any.digest && channel.kind != Channel::Kind::kSetup;
    }
    uneven.sequence = lowest < highest ? lowest : lowest - 1;
    for (const auto& [index, own] : reached) {
      if (own.next <= uneven.sequence) {
        uneven.behind.push_back(index);
      }
    }
    if (lowest < highest || may_differ || !uneven.unrecorded.empty()) {
      uneven_.emplace(channel, std::move(uneven));
    }
  }

  /// A device runs far behind the host, so the ranks may have begun to differ well before the end.
  void read_uneven_calls() {
    const uint64_t look_back = std::clamp<uint64_t>((1U << 17) / uneven_.size(), 4, 4096);
    std::map<Channel, uint64_t> last_sequences;
    for (const auto& [channel, uneven] : uneven_) {
      last_sequences.emplace(channel, uneven.sequence);
    }
    const auto is_wanted = [&](const Channel& channel, uint64_t sequence) {
      const auto last = last_sequences.find(channel);
      return last != last_sequences.end() && sequence <= last->second &&
             last->second - sequence < look_back;
    };
    const auto& processes = trace_.processes();
    const auto read_one = [&](size_t place) {
      return progress_[place].members.empty() ? std::vector<CallOutcome>()
                                              : read_calls(trace_, *processes[place], is_wanted);
    };
    size_t place = 0;
    read::in_parallel(processes.size(), read_one, [&](const std::vector<CallOutcome>& calls) {
      for (const CallOutcome& call : calls) {
        add_call(*processes[place], call);
      }
      ++place;
    });
  }

  void add_call(const read::Process& process, const CallOutcome& call) {
    const RankMembers& members = communicators_.at(call.communicator_key);
    const auto known = members.find(call.rank.value_or(0));
    if (known == members.end() || member(known->second).process != &process) {
      return;
    }
    UnevenChannel& uneven = uneven_.at(Channel::of(call).value_or(Channel()));
    uneven.calls_by_sequence[call.sequence.value_or(0)]
        .try_emplace(call.signature(), UnevenChannel::Issuers{call})
        .first->second.members.push_back(known->second);
    if (call.sequence == uneven.sequence) {
      uneven.waiting.emplace_back(known->second, call);
    }
  }

  /// Whether the call cannot have finished without the ranks that lack it, or is known not to have.
  static bool is_held_up(const CallOutcome& call, bool is_surely_missing) {
    const format::Collective operation = call.operation.value_or(format::Collective::kMixed);
    const bool needs_others =
        format::traits_of(operation).needs_all_ranks || operation == format::Collective::kRecv;
    return call.is_unfinished || (is_surely_missing && needs_others);
  }

  /// How long the member waited in the call. The wait lasts until the member gave up or its job
  /// ended. In a job that still runs, it lasts until now.
  [[nodiscard]] std::optional<int64_t> waited_ns(size_t index, const CallOutcome& call) const {
    const read::Process& process = *member(index).process;
    std::optional<int64_t> until_ns = member_progress_[index]->left_ns;
    if (!until_ns) {
      until_ns = process.alive() ? trace_.updated_ns() : trace_.run_end_ns(trace_.run_of(process));
    }
    if (!until_ns) {
      return std::nullopt;
    }
    return std::max(format::wrapping_sub(*until_ns, call.time_ns), call.duration_ns);
  }

  /// A program that tolerates faults aborts a communicator and goes on with another, and an elastic
  /// job replaces its processes.
  [[nodiscard]] bool has_moved_on(size_t index, const CallOutcome& call) const {
    const read::Process& process = *member(index).process;
    const size_t place = places_.at(&process);
    if (const std::optional<int64_t> left_ns = member_progress_[index]->left_ns;
        left_ns && progress_[place].last_transfer_ns > *left_ns) {
      return true;
    }
    const size_t successor = latest_of_ranks_.at(process.rank());
    const auto is_on_communicator = [&call](const auto& entry) {
      return entry.first.first == call.communicator_key;
    };
    return !process.alive() && progress_[successor].first_call_ns > call.time_ns &&
           std::ranges::none_of(progress_[successor].members, is_on_communicator);
  }

  /// It adds the first call that the ranks disagree on, and the one that some of them lack.
  void add_problems(const Channel& channel, const UnevenChannel& uneven) {
    const bool is_surely_missing = std::ranges::any_of(
        uneven.behind, [this](size_t index) { return !may_lack_calls(*member(index).process); });
    CollectiveProblem last = problem_at(channel, uneven, uneven.sequence);
    std::vector<size_t> waiting;
    bool is_over = true;
    last.is_running = true;
    for (const auto& [index, call] : uneven.waiting) {
      is_over = is_over && has_moved_on(index, call);
      last.is_running = last.is_running && member(index).process->alive();
      // A rank that was aborted has a finished launch, which lasted as long as it waited.
      if (is_held_up(call, is_surely_missing) ||
          (!member(index).process->alive() && call.duration_ns >= kLeastHangNs)) {
        waiting.push_back(member(index).worker);
        last.waited_ns = std::max(last.waited_ns, waited_ns(index, call));
      }
    }
    if (is_over) {
      return;
    }
    const std::tuple position(
        read::mix_all(channel.communicator_key, static_cast<uint64_t>(channel.kind),
                      channel.ends[0], channel.ends[1]),
        uneven.sequence);
    const bool stands_still = !last.is_running || earlier_.contains(position);

    const auto differing = std::ranges::find_if(
        uneven.calls_by_sequence, [](const auto& entry) { return entry.second.size() > 1; });
    const bool has_mismatch = differing != uneven.calls_by_sequence.end();
    if (has_mismatch && differing->first != uneven.sequence) {
      CollectiveProblem& first =
          blame_.problems.emplace_back(problem_at(channel, uneven, differing->first));
      first.is_running = last.is_running;
      first.is_hang = stands_still;
    }
    const bool lacks_ranks =
        !waiting.empty() && !(uneven.behind.empty() && uneven.unrecorded.empty());
    if (last.is_running && (has_mismatch || lacks_ranks)) {
      blame_.positions.insert(position);
    }
    if (last.is_mismatch() || (lacks_ranks && stands_still)) {
      add_absentees(last, uneven);
      last.is_hang = stands_still && (last.is_mismatch() || is_long_wait(last));
      waiting_workers_.insert(waiting.begin(), waiting.end());
      blame_.problems.push_back(std::move(last));
    }
  }

  /// A rank that the trace lacks may well have issued the call, so it explains nothing.
  static bool is_long_wait(const CollectiveProblem& problem) {
    const bool is_creation = problem.channel.kind == Channel::Kind::kSetup && problem.sequence == 0;
    return (!problem.missing.empty() || is_creation) &&
           (problem.is_running || problem.waited_ns.value_or(kLeastHangNs) >= kLeastHangNs);
  }

  /// Whether each of the communicator's ranks has a number in the job. That of an unrecorded rank
  /// is known only if the others' numbers are those that they have in the communicator.
  [[nodiscard]] bool has_ranks_of_job(const Channel& channel, const UnevenChannel& uneven) const {
    return std::ranges::all_of(communicators_.at(channel.communicator_key), [&](const auto& entry) {
      const std::optional<uint64_t> number = ranks_.workers()[member(entry.second).worker].rank;
      return number && (uneven.unrecorded.empty() || number == entry.first);
    });
  }

  [[nodiscard]] uint64_t number_of(size_t index, const CollectiveProblem& problem) const {
    const Member& own = member(index);
    return problem.has_ranks_of_job ? ranks_.workers()[own.worker].rank.value_or(0) : own.rank;
  }

  [[nodiscard]] CollectiveProblem problem_at(const Channel& channel, const UnevenChannel& uneven,
                                             uint64_t sequence) const {
    CollectiveProblem problem{.channel = channel,
                              .sequence = sequence,
                              .has_ranks_of_job = has_ranks_of_job(channel, uneven)};
    const auto calls = uneven.calls_by_sequence.find(sequence);
    if (calls == uneven.calls_by_sequence.end()) {
      return problem;
    }
    for (const auto& [signature, issuers] : calls->second) {
      CallVariant& variant = problem.variants.emplace_back(CallVariant{issuers.call});
      for (const size_t index : issuers.members) {
        variant.ranks.push_back(number_of(index, problem));
      }
      std::ranges::sort(variant.ranks);
    }
    std::ranges::sort(problem.variants, {}, [](const CallVariant& variant) {
      return std::pair(-std::ssize(variant.ranks), variant.ranks.front());
    });
    return problem;
  }

  /// What a process did last, or only one of its workers.
  [[nodiscard]] MissingRank describe(const read::Process& process,
                                     std::optional<size_t> worker) const {
    const size_t place = places_.at(&process);
    MissingRank missing{
        .process = &process, .ending = endings_[place], .may_lack_calls = may_lack_calls(process)};
    for (const auto& [key, own] : progress_[place].members) {
      const Member& other = member(communicators_.at(key.first).at(key.second));
      if (worker && other.worker != *worker) {
        continue;
      }
      missing.has_open_group |= own.has_open_group;
      if (!missing.last_call || own.last_call.time_ns > missing.last_call->time_ns) {
        missing.last_call = own.last_call;
      }
    }
    const std::optional<uint64_t> device = worker ? ranks_.workers()[*worker].device : std::nullopt;
    for (const auto& [its_device, launch] : progress_[place].last_launches) {
      if ((!device || device == its_device) &&
          (!missing.last_launch || launch.time_ns > missing.last_launch->time_ns)) {
        missing.last_launch = launch;
      }
    }
    return missing;
  }

  /// The only process that a launcher gave this rank, or null.
  [[nodiscard]] const read::Process* process_of_rank(uint64_t rank, uint64_t size) const {
    const read::Process* found = nullptr;
    for (const auto& process : trace_.processes()) {
      if (process->rank() == rank && process->header().ranks == size) {
        if (found != nullptr || process->counter(KERNTAP_COUNTER_OVERWRITTEN) > 0) {
          return nullptr;
        }
        found = process.get();
      }
    }
    return found;
  }

  void add_absentees(CollectiveProblem& problem, const UnevenChannel& uneven) {
    for (const size_t index : uneven.behind) {
      const Member& own = member(index);
      MissingRank& missing = problem.missing.emplace_back(describe(*own.process, own.worker));
      missing.rank = number_of(index, problem);
      missing.rank_in_communicator = own.rank;
      missing_workers_[{own.process, missing.rank}] = own.worker;
    }
    // A rank that never joined the communicator is no member, but its process may be in the trace.
    for (const uint64_t rank : uneven.unrecorded) {
      const bool may_be_found = problem.has_ranks_of_job && problem.sequence <= 1;
      if (const read::Process* process =
              may_be_found ? process_of_rank(rank, problem.call().size.value_or(0)) : nullptr) {
        MissingRank& missing = problem.missing.emplace_back(describe(*process, std::nullopt));
        missing.rank = missing.rank_in_communicator = rank;
      } else {
        problem.unrecorded_ranks.push_back(rank);
      }
    }
    std::ranges::sort(problem.missing, {}, &MissingRank::rank);
  }

  /// A rank that waits in one collective is missing from the next, so the cause is where a missing
  /// rank waits for nobody.
  void order_problems() {
    for (CollectiveProblem& problem : blame_.problems) {
      for (MissingRank& missing : problem.missing) {
        const auto worker = missing_workers_.find({missing.process, missing.rank});
        missing.is_waiting_itself =
            worker != missing_workers_.end() && waiting_workers_.contains(worker->second);
      }
    }
    std::ranges::stable_sort(blame_.problems, std::greater(), [](const CollectiveProblem& problem) {
      const bool has_culprit =
          !std::ranges::all_of(problem.missing, &MissingRank::is_waiting_itself);
      return std::tuple(problem.is_hang, problem.is_mismatch(), has_culprit,
                        problem.is_mismatch() ? format::wrapping_sub(0, problem.call().time_ns)
                                              : problem.waited_ns.value_or(0));
    });
  }

  const read::Trace& trace_;
  const CollectivePositions& earlier_;
  std::vector<read::Ending> endings_;
  std::vector<ProcessProgress> progress_;  ///< In the order of the trace's processes.
  std::map<const read::Process*, size_t> places_;
  /// For each rank of the launcher's, the place of its last process that called NCCL.
  std::map<std::optional<uint32_t>, size_t> latest_of_ranks_;
  Ranks ranks_;
  std::vector<const MemberProgress*> member_progress_;  ///< In the order of the members.
  std::map<uint64_t, RankMembers> communicators_;
  std::set<Channel> channels_;
  std::map<Channel, UnevenChannel> uneven_;
  std::set<size_t> waiting_workers_;
  std::map<std::pair<const read::Process*, uint64_t>, size_t> missing_workers_;
  CollectiveBlame blame_;
};

bool has_ended_well(const read::Trace& trace) {
  return !trace.growing() && std::ranges::all_of(read::programs_of(trace), [](const auto& program) {
    return program.ending.kind == read::Ending::Kind::kExited && !program.ending.is_failure();
  });
}

}  // namespace

bool CollectiveBlame::lacks(const read::Process& process) const {
  return !problems.empty() &&
         std::ranges::count(problems.front().missing, &process, &MissingRank::process) > 0;
}

CollectiveBlame blame_collectives(const read::Trace& trace, const CollectivePositions& earlier) {
  if (!has_collectives(trace) || has_ended_well(trace)) {
    return {};
  }
  return HangFinder(trace, earlier).find();
}

}  // namespace kerntap::tool
