// A trace's dumps as rows: the values that one thread gave in one call.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "read/dumps/dump_index.hpp"
#include "read/dumps/dump_value.hpp"
#include "read/launch.hpp"
#include "read/trace.hpp"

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

/// A launch, or what stands in for one: a kernel that no launch is known for, or a process's host
/// code outside its launches.
struct DumpOrigin {
  const read::Process* process;
  std::optional<uint64_t> id;
  std::optional<read::Launch> launch;  ///< It may be lost although its id is known.
  int64_t issued_ns;

  /// The order of issue.
  [[nodiscard]] auto key() const { return std::pair(issued_ns, id); }
};

struct DumpRow {
  const DumpSite* site;
  const DumpOrigin* origin;
  uint64_t pass;  ///< The calls with this label that the thread had made before, in this launch.
  uint64_t block;
  uint32_t thread;
  uint32_t grid_x;
  uint32_t grid_y;

  [[nodiscard]] uint32_t warp() const { return thread / kWarpSize; }
  [[nodiscard]] uint32_t lane() const { return thread % kWarpSize; }
  [[nodiscard]] std::array<uint64_t, 3> block_index() const {
    return {block % grid_x, block / grid_x % grid_y, block / grid_x / grid_y};
  }
};

/// A row's values or, since a host's row can be long, some of them.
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

/// Runs of numbers, each with both its ends. With none it stands for all.
struct Numbers {
  std::vector<std::pair<uint64_t, uint64_t>> runs;

  [[nodiscard]] bool has(std::optional<uint64_t> number) const;
};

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

/// Rows are valid as long as this is.
class DumpRows {
 public:
  explicit DumpRows(read::Trace& trace);

  [[nodiscard]] const read::Trace& trace() const { return trace_; }
  [[nodiscard]] std::set<std::string> labels() const { return trace_.dump_labels(); }

  /// Visits them process by process, in the order that they were made.
  void for_each(const DumpQuery& query, const std::function<void(const DumpPiece&)>& visit);

 private:
  /// Null if its launch was left out on request.
  const DumpOrigin* origin_of(const read::Process& process, const read::DumpTag& tag,
                              int64_t time_ns);
  const DumpSite& site_of(const format::Dump& dump);

  read::Trace& trace_;
  std::map<uint64_t, DumpOrigin> by_launch_;
  std::map<std::pair<const read::Process*, read::DumpTag>, const DumpOrigin*> by_tag_;
  std::map<std::pair<const read::Process*, uint64_t>, DumpOrigin> unknown_;
  std::set<DumpSite> sites_;
  const DumpSite* last_site_ = nullptr;
};

}  // namespace kerntap::tool
