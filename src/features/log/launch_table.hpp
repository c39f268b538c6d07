#pragma once

#include <string>
#include <string_view>

#include "features/common/kernel_names.hpp"
#include "read/launch.hpp"
#include "read/symbols/call_sites.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// "15" in the first process, and "2:15" for 2 × kIdsPerProcess + 15.
std::string id_text(uint64_t id);

/// "function (file:line)", or as much of that as is known.
std::string site_text(const read::Site& site);

/// Launches for people, one line each:
///   ID  PID  START  TIME  WHERE  saxpy<<<4096, 256>>>(1024, 2, buf1(4 MB)) after 3 in step/forward
class LaunchTable {
 public:
  LaunchTable(const read::Trace& trace, Names names, read::CallSites& sites)
      : names_(trace, names), sites_(sites) {}

  static std::string header();

  /// All the columns of a line but the last. A job's process goes by its rank.
  static std::string front(std::string_view id, const read::Process& process, int64_t start_ns,
                           std::string_view time, std::string_view place);

  /// A launch that was announced in flight gets a short line that says how it ended.
  void append(std::string& out, const read::Launch& launch);

  /// The last column.
  std::string describe(const read::Launch& launch);

 private:
  KernelNames names_;
  read::CallSites& sites_;
};

}  // namespace kerntap::tool
