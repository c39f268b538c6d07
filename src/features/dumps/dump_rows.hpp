// A trace's dumps as rows: the values that one thread gave in one call.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "query/selection.hpp"
#include "read/dumps/dump_index.hpp"
#include "read/dumps/dump_value.hpp"

namespace kerntap::tool {

inline constexpr uint32_t kWarpSize = 32;

/// Dumps that cannot be used as asked. The message names the cause and the remedy.
class DumpError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call in the source, and the form of what it gave.
struct DumpSite {
  std::string label;
  std::string file;
  uint32_t line;
  kerntap_dump_kind kind;
  kerntap_type type;
  uint32_t stride;
  uint32_t row_length;  ///< 0 if the call gave none.

  /// The values in each of its rows. 0 if it has none, or the stride does not divide them.
  [[nodiscard]] uint64_t columns() const {
    return row_length % stride == 0 ? row_length / stride : 0;
  }

  auto operator<=>(const DumpSite&) const = default;
};

/// Where a dump was made. That is a launch, a kernel whose launch is unknown, or a process's host
/// code outside its launches. A trace may have millions, so it is kept small.
struct DumpOrigin {
  static constexpr int64_t kNoTime = INT64_MIN;

  const read::Process* process = nullptr;
  const read::Kernel* kernel = nullptr;  ///< Null if there is no launch, or its record was lost.
  uint64_t launch = read::DumpIndex::kUnknown;
  int64_t issued_ns = kNoTime;  ///< Without a launch's record, the time of its first dump.
  int64_t start_ns = kNoTime;

  [[nodiscard]] std::optional<uint64_t> id() const {
    return launch != read::DumpIndex::kUnknown ? std::optional(launch) : std::nullopt;
  }
};

/// Who made one call. A DumpPiece or a HeldRow adds its values.
struct DumpRow {
  const DumpSite* site;
  const DumpOrigin* origin;
  uint64_t block;
  uint32_t pass;  ///< The calls with this label that the thread had made before, in this launch.
  uint32_t thread;
  uint32_t grid_x;
  uint32_t grid_y;

  [[nodiscard]] uint32_t warp() const { return thread / kWarpSize; }
  [[nodiscard]] uint32_t lane() const { return thread % kWarpSize; }
  [[nodiscard]] std::array<uint64_t, 3> block_index() const {
    return {block % grid_x, block / grid_x % grid_y, block / grid_x / grid_y};
  }
};

/// A row's values. A host's row can be long, and then comes in several pieces.
struct DumpPiece {
  DumpRow row;
  uint64_t first;  ///< The row's values before these.
  std::string_view bytes;
  int64_t time_ns;  ///< When the host dumped it, or its kernel started.

  [[nodiscard]] size_t size() const { return bytes.size() / KERNTAP_TYPE_BYTES(row.site->type); }
  [[nodiscard]] read::DumpValue operator[](size_t index) const {
    return read::DumpValue::at(row.site->type, bytes, index);
  }
};

/// The numbers that an option such as `--block 1,4-7` admits, as runs that include both their ends.
/// With no runs, it admits all numbers.
struct Numbers {
  std::vector<std::pair<uint64_t, uint64_t>> runs;

  [[nodiscard]] bool has(std::optional<uint64_t> number) const;
};

/// Which rows are wanted.
struct DumpQuery {
  std::optional<std::string> label;
  Numbers lines;
  Numbers pids;
  Numbers ranks;
  Numbers launches;
  Numbers passes;
  Numbers blocks;
  Numbers warps;
  Numbers threads;

  [[nodiscard]] bool admits(const DumpRow& row) const;
};

/// Takes from a scan what dumps need to know about the launches that made them. The dumps' indexes
/// already say which launches those are, so it starts with a blank origin for each. All its forks
/// share that list. They need no lock, since each launch is in only one part.
class DumpOriginCollector {
 public:
  explicit DumpOriginCollector(const read::Trace& trace);

  [[nodiscard]] DumpOriginCollector fork(const read::Part& /*part*/) const { return *this; }
  void add(const read::Launch& launch);
  void merge(DumpOriginCollector&& /*later*/) {}

  /// Null if the launch has no dumps. If the scan did not meet it, it has no kernel and no times.
  DumpOrigin* find(uint64_t launch);

 private:
  std::shared_ptr<std::vector<DumpOrigin>> origins_;  ///< Sorted by their launches.
};

/// Reads a trace's rows, as often as it is asked to. Rows point into it.
class DumpRows {
 public:
  /// It has the dumps of the selected launches, for which `origins` has scanned. Dumps with no
  /// known launch are there only if everything is selected.
  DumpRows(const Selection& selection, DumpOriginCollector&& origins);

  /// It has all dumps, and scans the trace by itself.
  explicit DumpRows(read::Trace& trace);

  [[nodiscard]] const read::Trace& trace() const { return trace_; }
  [[nodiscard]] const std::set<std::string>& labels() const { return labels_; }

  using OnPiece = std::function<void(const DumpPiece&)>;
  using OnOriginEnd = std::function<void(const DumpOrigin&)>;

  /// Visits the rows process by process, in the order in which they were made. `on_origin_end` is
  /// called when an origin has no more rows, so that the visitor can forget about it.
  void for_each(const DumpQuery& query, const OnPiece& on_piece,
                const OnOriginEnd& on_origin_end = {});

 private:
  class ProcessVisit;

  /// Null if its launch was not recorded, or is not selected.
  const DumpOrigin* origin_of(const read::Process& process, const read::DumpTag& tag,
                              int64_t time_ns);
  const DumpSite& site_of(const format::Dump& dump);

  const read::Trace& trace_;
  bool has_all_launches_;
  std::set<std::string> labels_;
  DumpOriginCollector launches_;
  /// The origins that are not among those. The key is the process, the launch's id and, if the
  /// launch is unknown, the grid id.
  std::map<std::tuple<const read::Process*, uint64_t, uint64_t>, DumpOrigin> other_origins_;
  std::set<DumpSite> sites_;
  const DumpSite* last_site_ = nullptr;
};

}  // namespace kerntap::tool
