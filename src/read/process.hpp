// One traced process, as its file describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "format/layout.hpp"
#include "read/catalog.hpp"
#include "read/file/chunk_index.hpp"
#include "read/file/damage.hpp"
#include "read/file/lane_cursor.hpp"

namespace kerntap::read {

/// A launch's id is its process's place in the trace times this, plus its number in the process.
inline constexpr uint64_t kIdsPerProcess = 1'000'000'000'000;

class CallSites;
class DumpIndex;
class HostSamples;

/// One process's file: all of it but the launches, as of the last `update`.
class Process {
 public:
  /// Nothing if the file has no whole header. Throws TraceError if its format is newer.
  static std::optional<format::FileHeader> read_header(const std::filesystem::path& path);

  /// Whether a file belongs to a process on that host, judged by the file's name alone.
  static bool is_file_of(const std::string& host, const std::filesystem::path& path);

  Process(std::filesystem::path path, const format::FileHeader& header, uint64_t place,
          int64_t origin_unix_ns, CallSites& call_sites);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Catches up with a file that is still growing.
  void update();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] uint32_t pid() const { return header_.pid; }
  [[nodiscard]] uint32_t parent_pid() const { return header_.parent_pid; }
  [[nodiscard]] const std::string& host() const { return host_; }
  /// The rank that a launcher gave to it or to one of its ancestors.
  [[nodiscard]] std::optional<uint32_t> rank() const {
    return header_.ranks != 0 ? std::optional(header_.rank) : std::nullopt;
  }
  /// Whether it has a rank, and not the only one.
  [[nodiscard]] bool is_in_job() const { return header_.ranks > 1; }
  /// The `kerntap run` of a job that it ran under.
  [[nodiscard]] std::optional<uint32_t> task() const {
    return header_.task != 0 ? std::optional(header_.task - 1) : std::nullopt;
  }
  /// Its command line, with passwords and tokens masked.
  [[nodiscard]] std::vector<std::string> command() const;
  [[nodiscard]] bool alive() const { return alive_; }
  /// What it gave to `exit`, if it called that.
  [[nodiscard]] std::optional<int> exit_code() const;
  [[nodiscard]] const format::FileHeader& header() const { return header_; }

  [[nodiscard]] uint64_t first_id() const { return first_id_; }
  /// These convert between the host times in its file and nanoseconds since the start of the trace.
  /// INT64_MIN and INT64_MAX stand for no bound, and stay as they are.
  [[nodiscard]] int64_t trace_time(int64_t stored_ns) const {
    return shifted(stored_ns, host_offset_ns_);
  }
  [[nodiscard]] int64_t stored_time(int64_t trace_ns) const {
    return shifted(trace_ns, format::wrapping_sub(0, host_offset_ns_));
  }

  [[nodiscard]] uint64_t counter(kerntap_counter which) const { return header_.counters.at(which); }
  /// Why the recorder stopped, or 0.
  [[nodiscard]] int stop_errno() const { return static_cast<int>(header_.stop_errno); }
  /// Whether a launch's outcome may have been written over. The launch then counts as written over.
  [[nodiscard]] bool is_stale(uint64_t own_id, int64_t stored_ns) const {
    return own_id <= header_.horizon_launch && stored_ns <= header_.horizon_ns;
  }

  /// How many launches made room for newer ones. It reads the oldest chunks that are left.
  [[nodiscard]] uint64_t overwritten_launches() const;

  /// Whether a thread other than the main one has issued anything. Format 1 does not say.
  [[nodiscard]] bool had_other_threads() const {
    return (header_.flags & format::kHasOtherThreads) != 0;
  }

  [[nodiscard]] bool is_light() const { return (header_.flags & format::kIsLight) != 0; }
  [[nodiscard]] bool has_untimed_launches() const {
    return (header_.flags & format::kHasUntimedLaunches) != 0;
  }

  /// How much shorter the file is than its writer left it.
  [[nodiscard]] uint64_t cut_bytes() const { return cut_bytes_; }
  /// What has been passed over so far. That of the launches is known only after reading them.
  [[nodiscard]] Damage damage() const;

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  /// Those of its trace. See read/symbols/call_sites.hpp.
  [[nodiscard]] CallSites& call_sites() const { return call_sites_; }
  [[nodiscard]] const ChunkIndex::Lanes& lanes() const { return index_.lanes(); }
  /// The lane of a kind that a process has only one of. Null until it has begun.
  [[nodiscard]] const Lane* only_lane(format::LaneKind kind) const;

  /// Its lanes of one kind.
  [[nodiscard]] std::vector<const Lane*> lanes(format::LaneKind kind) const;

  /// This reads through the dumps, when it is first asked for after an update.
  [[nodiscard]] const DumpIndex& dumps() const;

  /// The same for its samples. See read/samples/host_samples.hpp.
  [[nodiscard]] const HostSamples& samples() const;

 private:
  static int64_t shifted(int64_t time_ns, int64_t by_ns) {
    return time_ns == INT64_MIN || time_ns == INT64_MAX ? time_ns
                                                        : format::wrapping_add(time_ns, by_ns);
  }

  std::filesystem::path path_;
  format::FileHeader header_;
  std::string host_;
  uint64_t first_id_;
  int64_t host_offset_ns_;
  CallSites& call_sites_;
  bool alive_ = true;
  uint64_t cut_bytes_ = 0;
  ChunkIndex index_;
  std::map<const Lane*, LaneCursor> catalog_cursors_;
  Catalog catalog_{*this};
  mutable std::mutex dumps_mutex_;
  mutable std::unique_ptr<DumpIndex> dumps_;
  mutable bool dumps_are_current_ = false;
  mutable std::mutex samples_mutex_;
  mutable std::unique_ptr<HostSamples> samples_;
  mutable bool samples_are_current_ = false;
};

}  // namespace kerntap::read
