#include "cli/support/run_output.hpp"

#include <dirent.h>
#include <sys/file.h>

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/support/examination.hpp"
#include "cli/support/launch_feed.hpp"
#include "cli/support/output.hpp"
#include "features/blame/stalls.hpp"
#include "features/common/notices.hpp"
#include "features/report/report.hpp"
#include "output/units.hpp"
#include "query/loss.hpp"
#include "run/folder/task_slot.hpp"
#include "run/leftovers.hpp"

namespace kerntap::tool {
namespace {

bool goes_on(const RunOutput::Ended& ended, std::chrono::milliseconds pause) {
  return ended.wait_for(pause) == std::future_status::timeout;
}

/// Adds the suspects and the hung collective to `told`, and returns whether any was not there.
bool has_new_suspect(const Blame& blame, std::set<uint64_t>& told) {
  const size_t before = told.size();
  for (const read::Launch* suspect : blame.suspects) {
    told.insert(suspect->id);
  }
  if (blame.hangs_in_collective) {
    const CollectiveProblem& problem = blame.collectives.problems.front();
    told.insert(
        read::mix_all(problem.channel.communicator_key, problem.sequence, problem.missing.size()));
  }
  // A process that ran out of memory has no suspect, but it may leave the others waiting.
  if (const ProcessBlame* process = blame.first_out_of_memory()) {
    told.insert(process->process->first_id());
  }
  return told.size() > before;
}

/// A hung collective shows only in the whole job's trace, so one task reads that on behalf of all.
/// It holds a lock on the folder meanwhile, and keeps it for as long as the job hangs.
class JobWatch {
 public:
  explicit JobWatch(const std::filesystem::path& folder) : folder_(opendir(folder.c_str())) {}

  /// On a file system without locks, every task watches.
  [[nodiscard]] bool take() const {
    return !folder_ || flock(dirfd(folder_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

  void release() const {
    if (folder_) {
      flock(dirfd(folder_.get()), LOCK_UN);
    }
  }

 private:
  struct Close {
    void operator()(DIR* folder) const { closedir(folder); }
  };
  std::unique_ptr<DIR, Close> folder_;
};

bool has_gone_wrong(const read::Trace& trace) {
  return read::leading_program(trace).ending.is_failure() ||
         std::ranges::any_of(trace.processes(), [](const auto& process) {
           return process->catalog().fault().has_value();
         });
}

/// Says that a file on this host has stopped growing, or returns nothing if none has.
std::optional<std::string> news_of_full_file(const std::filesystem::path& folder) {
  for (const std::filesystem::path& file : own_process_files(folder)) {
    const auto header = read::Process::read_header(file).value_or(format::FileHeader());
    if (header.stop_errno != 0) {
      return fmt::format("process {} is no longer recorded: {}; its launches are only counted",
                         header.pid, cause_text(static_cast<int>(header.stop_errno)));
    }
    if (const int cause = overwriting_cause(header); cause != 0) {
      return fmt::format(
          "the file of process {} {}; its oldest launches now make room for new ones", header.pid,
          overwriting_text(cause));
    }
  }
  return std::nullopt;
}

}  // namespace

void RunOutput::print_live(const Ended& ended) const {
  read::Trace trace(folder_, task_);
  LaunchFeed feed(trace, {}, options_.live.value_or(Topics()), {.names = options_.style.names},
                  true, stderr);
  feed.follow([&ended] { return goes_on(ended, kFollowPause); });
}

void RunOutput::print_hangs(const Ended& ended) const {
  using Clock = std::chrono::steady_clock;
  read::Trace trace(folder_, task_);
  StallWatch watch(trace, options_.hang_after_ns.value_or(0));
  std::set<uint64_t> told;  // One hung launch can stall several streams, one after another.
  const JobWatch job_watch(folder_);
  while (goes_on(ended, kFollowPause)) {
    const std::optional<int64_t> rest_ns = watch.look();
    if (!rest_ns) {
      continue;
    }
    const bool reads_job = task_ && has_collectives(trace);
    if (reads_job && !job_watch.take()) {
      watch.retry_after(std::chrono::nanoseconds(std::chrono::seconds(1)).count());
      continue;
    }
    Clock::time_point last_read = Clock::now();
    const Examination examination(
        folder_,
        [&] {
          ended.wait_for(std::chrono::nanoseconds(*rest_ns));
          last_read = Clock::now();
        },
        reads_job ? std::nullopt : task_);
    const bool is_hung = examination.blame().cause >= Cause::kHang;
    if (!is_hung) {
      watch.note_ranks_compared();
      job_watch.release();
    }
    // Other ranks may yet arrive at a collective, so a hang in one is examined again too. Each
    // examination reads the whole trace, and must stay a small part of the time.
    if (!is_hung || has_collectives(trace)) {
      watch.retry_after(std::chrono::nanoseconds(10 * (Clock::now() - last_read)).count());
    }
    if (is_hung && has_new_suspect(examination.blame(), told) && goes_on(ended, {})) {
      tell(fmt::format("a {} has made no progress for {}; the program is left running",
                       examination.blame().hangs_in_collective ? "collective" : "launch",
                       duration_text(options_.hang_after_ns)));
      examination.print(stderr, {.names = options_.style.names});
    }
  }
}

void RunOutput::print_full_file(const Ended& ended) const {
  using namespace std::chrono;
  for (milliseconds pause = 1s; goes_on(ended, pause);) {
    const steady_clock::time_point start = steady_clock::now();
    if (const std::optional<std::string> news = news_of_full_file(folder_)) {
      if (!task_ || take_turn(folder_, format::kLimitTurnFileName)) {
        tell(*news);
      }
      return;
    }
    // In a large job on a shared file system, looking takes long, and every rank does it.
    pause = std::clamp<milliseconds>(ceil<milliseconds>(1000 * (steady_clock::now() - start)), 1s,
                                     5min);
  }
}

void RunOutput::print_summary() const {
  read::Trace trace(folder_);
  if (options_.quiet) {
    const bool empty = read::TraceReader(trace).next() == nullptr;
    tell(notices(trace, measure_loss(trace), empty));
    return;
  }
  Style style = options_.style;
  style.width = terminal_width(stderr);
  write_to(stderr, (style.format == Format::kTable ? "\n" : "") +
                       report_text(summarize(trace, options_.view), style, kRowsInSummary));
}

void RunOutput::print_blame(const Ending& ending, bool is_last) const {
  const bool has_failed = ending.signal != 0 || ending.exit_code != 0;
  const bool speaks = is_last ? has_failed || has_gone_wrong(read::Trace(folder_))
                              : has_failed && !ending.was_told_to_stop;
  // Only the last task has all ranks' calls of NCCL, so it may know more than one that spoke
  // before.
  const bool may_know_more = speaks && is_last && has_collectives(read::Trace(folder_));
  if (!speaks ||
      (task_ && !may_know_more && !std::filesystem::exists(folder_ / format::kBlameTurnFileName))) {
    return;
  }
  const Examination examination(folder_, {}, is_last ? std::nullopt : task_);
  const Blame& blame = examination.blame();
  const auto is_nccl = [](const read::Launch* suspect) { return is_collective(*suspect); };
  if (!is_last && blame.cause <= Cause::kCrash && std::ranges::any_of(blame.suspects, is_nccl)) {
    return;  // It was waiting for another rank, which the last task can name.
  }
  if (blame.hangs_in_collective || ((!blame.suspects.empty() || blame.cause >= Cause::kCrash) &&
                                    (!task_ || take_turn(folder_, format::kBlameTurnFileName)))) {
    write_to(stderr, "\n");
    examination.print(stderr, {.names = options_.style.names});
  }
}

}  // namespace kerntap::tool
