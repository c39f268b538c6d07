// The small files of fixed layout that a trace has beside those of its processes.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace kerntap::format {

/// It is made with the trace, so that there is room for it when the disk has filled.
struct RunStatus {
  static constexpr std::string_view kFileName = "run.status";
  static constexpr uint64_t kMagic = 0x5441545354'4e'4b'89;

  enum class Taker : uint32_t { kUnknown = 0, kMainThread = 1, kOtherThread = 2 };

  uint64_t magic = kMagic;
  // How the program that `kerntap run` started has ended.
  uint32_t pid = 0;  ///< 0 until it has.
  uint32_t exit_code = 0;
  uint32_t signal = 0;
  Taker taker = Taker::kUnknown;  ///< Which thread took a signal that dumps core.
  // For the processes that could not make a file of their own.
  uint32_t stop_errno = 0;
  uint32_t processes = 0;
  std::array<uint64_t, 32> counters{};  ///< By kerntap_counter.
};
static_assert(sizeof(RunStatus) == 288);

/// In a job, each `kerntap run` is a task, with a slot in one file. It holds a lock on that while
/// its program runs. A slot has a page to itself, so that no two hosts write to the same.
struct TaskStatus {
  static constexpr std::string_view kFileName = "tasks.status";
  static constexpr uint64_t kMagic = 0x4b53415454'4e'4b'89;
  static constexpr uint64_t kSlotBytes = 4096;
  static constexpr uint32_t kMaxTasks = 1 << 20;

  uint64_t magic = 0;  ///< 0 until the task has joined.
  // As in RunStatus.
  uint32_t pid = 0;
  uint32_t exit_code = 0;
  uint32_t signal = 0;
  RunStatus::Taker taker = RunStatus::Taker::kUnknown;
  uint32_t was_told_to_stop = 0;
  uint32_t attempt = 0;  ///< How often its launcher had started it again.
  /// How far the host's wall clock may be from the true time. Negative if nothing keeps it right.
  int64_t clock_error_ns = -1;
  std::array<char, 256> host{};
  uint64_t agent = 0;  ///< Stands for the launcher that may start it again.
  uint64_t round = 0;  ///< Stands for the set of tasks that it was started with, under torchrun.
  uint32_t tasks = 0;  ///< How many those are, or 0 if that is unknown.
  uint32_t reserved = 0;
};
static_assert(sizeof(TaskStatus) == 320);

/// Where a device says how far each of a process's streams has come. It lies in shared memory,
/// which unlike a file on disk the device can write. A link in the trace, named like the process's
/// file, leads to it until someone copies it in. The process holds a lock on it.
struct ProgressPage {
  static constexpr std::string_view kFileSuffix = ".progress";
  static constexpr uint64_t kMagic = 0x474f525054'4e'4b'89;
  static constexpr size_t kSlots = 4095;

  /// Where a process keeps it. The numbers are those in the header of its file.
  static std::string shared_path(uint64_t pid, int64_t start_ns) {
    return std::string(kSharedFolder) + "/kerntap-" + std::to_string(pid) + '-' +
           std::to_string(start_ns);
  }

  static constexpr std::string_view kSharedFolder = "/dev/shm";
  /// A link with this ending lies beside it there, and leads back to the link in the trace.
  static constexpr std::string_view kBackLinkSuffix = ".kerntap-trace";

  struct Slot {
    uint64_t issued;    ///< The last launch behind which the host put a marker, or 0.
    uint32_t finished;  ///< The low half of the last one whose marker the device has passed.
    uint32_t stream;

    /// That launch, or 0.
    [[nodiscard]] constexpr uint64_t finished_launch() const {
      const int64_t behind = static_cast<int32_t>(static_cast<uint32_t>(issued) - finished);
      return finished != 0 ? issued - static_cast<uint64_t>(behind) : 0;
    }
  };

  uint64_t magic;
  int64_t start_unix_ns;  ///< As in the header of the process's file.
  // A slot's fields lie apart, so that the device writes no cache line that the host is using.
  std::array<uint64_t, kSlots> issued;
  std::array<uint32_t, kSlots> streams;
  std::array<uint32_t, kSlots> finished;

  [[nodiscard]] Slot slot(size_t index) const {
    return {
        .issued = issued.at(index), .finished = finished.at(index), .stream = streams.at(index)};
  }
};
static_assert(sizeof(ProgressPage) == 65536);

}  // namespace kerntap::format
