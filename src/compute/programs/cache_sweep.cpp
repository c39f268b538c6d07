#include "compute/programs/cache_sweep.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace kerntap::compute {
namespace {

constexpr std::string_view kEntrySuffix = ".kernel";
constexpr size_t kHashDigits = 16;
constexpr const char* kStateName = "kerntap-sweep.state";

/// A look takes in this many files, and one more for each kBytesPerExtraFile that were added. So a
/// large entry finds enough small ones to delete, and the cache grows little during a lap.
constexpr size_t kLeastFilesPerLook = 128;
constexpr size_t kBytesPerExtraFile = 512;

/// A folder that is over its limit by more than one part in this many is trimmed in one go. That
/// happens when the limit has been lowered.
constexpr uint64_t kToleratedParts = 16;

/// Common file systems give a folder less than this much size for each file of the cache.
constexpr uint64_t kMostFolderBytesPerFile = 64;

struct OpenFolder {
  DIR* listing;
  int descriptor;
};

/// What a lap over the folder has found so far.
struct Lap {
  uint64_t bytes = 0;  ///< Of the entries that it has seen, and those that were added during it.
  uint64_t entries = 0;
  uint64_t sum_of_uses_s = 0;
};

struct SweepState {
  int64_t position = 0;  ///< From `telldir`. On Linux it stays valid when the folder is reopened.
  uint64_t total_bytes = 0;  ///< The best estimate of all entries.
  time_t mean_use_s = 0;     ///< When the entries of the previous lap were last used, on average.
  Lap lap;
};

struct SeenEntry {
  std::pair<time_t, long> last_use;  ///< In seconds and nanoseconds.
  uint64_t bytes;
  std::string name;
};

struct Look {
  std::vector<SeenEntry> entries;
  uint64_t bytes = 0;
  int64_t next_position = 0;  ///< 0 if it reached the end of the folder.
  bool is_whole = false;      ///< Whether it saw the folder from its start to its end.
};

bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.substr(kHashDigits).starts_with(kEntrySuffix);
}

Look look_at(OpenFolder folder, int64_t position, size_t most_files) {
  Look look;
  seekdir(folder.listing, position);
  for (size_t files = 0; files < most_files; ++files) {
    const dirent* file = readdir(folder.listing);
    if (file == nullptr) {
      look.is_whole = position == 0;
      return look;
    }
    struct stat status{};
    if (is_entry_name(file->d_name) && fstatat(folder.descriptor, file->d_name, &status, 0) == 0 &&
        S_ISREG(status.st_mode)) {
      const auto bytes = static_cast<uint64_t>(status.st_size);
      look.entries.push_back(
          {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, bytes, file->d_name});
      look.bytes += bytes;
    }
  }
  look.next_position = telldir(folder.listing);
  return look;
}

/// Estimates the size of a folder that has no state file, so that one which is far too large need
/// not wait for a whole lap.
uint64_t guess_total_bytes(OpenFolder folder, const Look& look) {
  struct stat status{};
  if (look.entries.empty() || fstat(folder.descriptor, &status) != 0) {
    return 0;
  }
  return static_cast<uint64_t>(status.st_size) / kMostFolderBytesPerFile *
         (look.bytes / look.entries.size());
}

std::optional<SweepState> read_sweep_state(OpenFolder folder) {
  const int file = openat(folder.descriptor, kStateName, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return std::nullopt;
  }
  SweepState state;
  const bool is_whole = read(file, &state, sizeof state) == sizeof state;
  close(file);
  return is_whole ? std::optional(state) : std::nullopt;
}

void write_sweep_state(OpenFolder folder, const SweepState& state) {
  const int file =
      openat(folder.descriptor, kStateName, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file >= 0) {
    std::ignore = write(file, &state, sizeof state);
    close(file);
  }
}

void count_look(const Look& look, SweepState& state) {
  Lap& lap = state.lap;
  state.position = look.next_position;
  lap.bytes += look.bytes;
  lap.entries += look.entries.size();
  for (const SeenEntry& entry : look.entries) {
    lap.sum_of_uses_s += static_cast<uint64_t>(entry.last_use.first);
  }
  if (look.next_position != 0) {
    state.total_bytes = std::max(state.total_bytes, lap.bytes);
    return;
  }
  state.total_bytes = look.is_whole ? look.bytes : lap.bytes;
  state.mean_use_s = static_cast<time_t>(lap.sum_of_uses_s / std::max<uint64_t>(lap.entries, 1));
  lap = {};
}

/// Some file systems list files in the order of their creation, so a part of the folder may hold
/// only recent entries. Those that are newer than the average stay, and a later look makes up for
/// it.
void delete_oldest(OpenFolder folder, Look& look, uint64_t limit_bytes, SweepState& state) {
  std::ranges::sort(look.entries, {}, &SeenEntry::last_use);
  for (const SeenEntry& entry : look.entries) {
    if (state.total_bytes <= limit_bytes ||
        (!look.is_whole && entry.last_use.first > state.mean_use_s)) {
      break;
    }
    unlinkat(folder.descriptor, entry.name.c_str(), 0);
    state.total_bytes -= std::min(state.total_bytes, entry.bytes);
    state.lap.bytes -= std::min(state.lap.bytes, entry.bytes);
  }
}

}  // namespace

std::string cache_entry_name(uint64_t hash) {
  return fmt::format("{:0{}x}{}", hash, kHashDigits, kEntrySuffix);
}

void sweep_cache(const std::filesystem::path& folder, uint64_t limit_bytes, uint64_t added_bytes) {
  const std::unique_ptr<DIR, int (*)(DIR*)> opened(opendir(folder.c_str()), closedir);
  const OpenFolder files{opened.get(), opened ? dirfd(opened.get()) : -1};
  if (files.descriptor < 0) {
    return;
  }
  const std::optional<SweepState> stored = read_sweep_state(files);
  SweepState state = stored.value_or(SweepState());
  Look look =
      look_at(files, state.position, kLeastFilesPerLook + (added_bytes / kBytesPerExtraFile));
  state.total_bytes = stored ? state.total_bytes + added_bytes : guess_total_bytes(files, look);
  state.lap.bytes += added_bytes;
  count_look(look, state);
  if (!look.is_whole && state.total_bytes > limit_bytes + (limit_bytes / kToleratedParts)) {
    look = look_at(files, 0, SIZE_MAX);
    count_look(look, state);
  }
  delete_oldest(files, look, limit_bytes, state);
  if (stored || !look.is_whole || look.entries.size() >= kLeastFilesPerLook) {
    write_sweep_state(files, state);
  }
}

}  // namespace kerntap::compute
