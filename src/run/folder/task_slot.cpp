#include "run/folder/task_slot.hpp"

#include <fcntl.h>
#include <sys/timex.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <numeric>
#include <random>
#include <thread>

#include "format/layout.hpp"
#include "read/file/tasks.hpp"
#include "read/support/this_host.hpp"
#include "run/folder/kinship.hpp"
#include "run/folder/trace_folder.hpp"

namespace kerntap::tool {
namespace {

using format::TaskStatus;

/// How long the last task waits for others that have yet to start.
constexpr std::chrono::seconds kPatience(2);

/// The kernel's bound on the error of this host's clock, which NTP and PTP services keep up to
/// date. It is -1 if the clock is not synchronized.
int64_t clock_error_ns() {
  timex state{};
  return adjtimex(&state) < 0 || (state.status & STA_UNSYNC) != 0 ? -1 : state.maxerror * 1000;
}

}  // namespace

std::unique_ptr<TaskSlot> TaskSlot::claim(const std::filesystem::path& folder, const Job& job) {
  auto slot = kinship_with(folder, job) == Kinship::kAwaited
                  ? std::make_unique<TaskSlot>(folder, job)
                  : nullptr;
  return slot && slot->take() ? std::move(slot) : nullptr;
}

TaskSlot::TaskSlot(std::filesystem::path folder, Job job)
    : folder_(std::move(folder)),
      job_(std::move(job)),
      file_(open_private(folder_ / TaskStatus::kFileName, O_RDWR)) {}

TaskSlot::~TaskSlot() {
  close(file_);
}

bool TaskSlot::take() {
  const int refusal = file_ >= 0 ? set_lock(F_WRLCK) : EAGAIN;
  has_lock_ = refusal == 0;
  const auto earlier = read::TaskFile(folder_).task(job_.task);
  if (refusal == EAGAIN || (earlier && !job_.elastic)) {
    return false;
  }
  const Job::Elastic elastic = job_.elastic.value_or(Job::Elastic());
  status_ = {.magic = TaskStatus::kMagic,
             .attempt = job_.restarts,
             .clock_error_ns = clock_error_ns(),
             .agent = elastic.agent,
             .round = elastic.round,
             .tasks = job_.tasks};
  read::this_host_name().copy(status_.host.data(), status_.host.size() - 1);
  if (!write_status()) {
    cannot_write(folder_, errno);
  }
  if (earlier) {  // A new round gets its own summary and blame.
    for (const std::string_view turn : {format::kSummaryTurnFileName, format::kBlameTurnFileName}) {
      close(open_private(folder_ / turn, O_WRONLY | O_CREAT));
    }
  }
  return true;
}

int TaskSlot::set_lock(short type) const {
  struct flock slot{.l_type = type,
                    .l_whence = SEEK_SET,
                    .l_start = static_cast<off_t>(job_.task * TaskStatus::kSlotBytes),
                    .l_len = TaskStatus::kSlotBytes};
  return fcntl(file_, F_OFD_SETLK, &slot) == 0 ? 0 : errno;
}

bool TaskSlot::write_status() const {
  return write_whole(file_, {reinterpret_cast<const char*>(&status_), sizeof status_},
                     job_.task * TaskStatus::kSlotBytes) &&
         fdatasync(file_) == 0;
}

void TaskSlot::note_ending(const Ending& ending) {
  status_.pid = static_cast<uint32_t>(ending.pid);
  status_.exit_code = static_cast<uint32_t>(ending.exit_code);
  status_.signal = static_cast<uint32_t>(ending.signal);
  status_.taker = ending.taker;
  status_.was_told_to_stop = ending.was_told_to_stop ? 1 : 0;
  std::ignore = write_status();  // Readers then say that its ending is unknown.
}

TaskSlot::Others TaskSlot::look_at_others() const {
  const read::TaskFile file(folder_);
  // In a random order most tasks soon meet one that is running, so few read all the slots.
  std::vector<uint32_t> numbers(job_.tasks != 0 ? job_.tasks : file.slots());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, std::minstd_rand(job_.task + 1));
  // Where the launcher gives no count, more may come in the job's first moments.
  const bool may_grow = job_.tasks == 0 && std::chrono::steady_clock::now() < joined_ + kPatience;
  Others others = may_grow ? Others::kAbsent : Others::kEnded;
  for (const uint32_t number : numbers) {
    const std::optional<read::Task> task = file.task(number);
    if (!task || task->status.round != status_.round ||
        (task->status.agent == status_.agent && task->status.attempt < status_.attempt)) {
      others = Others::kAbsent;
    } else if (has_lock_ ? task->is_running : !task->has_ended()) {
      return Others::kRunning;
    }
  }
  return others;
}

bool TaskSlot::leave() {
  using namespace std::chrono_literals;
  std::ignore = set_lock(F_UNLCK);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  // A launcher that is to end a failed job must not be kept waiting.
  const bool may_wait = status_.exit_code == 0 && status_.signal == 0;
  Others others = look_at_others();
  while (others == Others::kAbsent && may_wait && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(50ms);
    others = look_at_others();
  }
  return others != Others::kRunning && take_turn(folder_, format::kSummaryTurnFileName);
}

bool take_turn(const std::filesystem::path& folder, std::string_view name) {
  return unlink((folder / name).c_str()) == 0;
}

}  // namespace kerntap::tool
