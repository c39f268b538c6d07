// Finds the place in the user's program from which a launch was called.
//
// Any thread may call these functions. What they return is valid as long as the trace is.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "read/launch.hpp"
#include "read/symbols/debug_info.hpp"
#include "read/symbols/site.hpp"

namespace kerntap::read {

/// Both are null if the launch has no stack, and otherwise neither is.
struct LaunchSites {
  /// The innermost frame in the user's own code. If no frame is the user's, it equals `inner`.
  const Site* site = nullptr;
  /// The innermost frame outside the framework, which may be in a package such as Transformers.
  const Site* inner = nullptr;

  auto operator<=>(const LaunchSites&) const = default;
};

/// One frame of a stack. A native frame gives several if calls were inlined into it.
struct Call {
  const Site* site;
  Frame frame;
};

/// After the first launch with a given stack, this costs two table look-ups and takes no lock.
LaunchSites sites_of(const Launch& launch);

/// The stack that the launch was recorded with, or null. Its address can serve as a key.
const Stack* stack_of(const Launch& launch);

/// The calls that led to a launch, innermost first. Those inside kerntap and the vendors' runtimes
/// are left off. It builds the list each time, so keep the result by `stack_of`.
std::vector<Call> calls_of(const Launch& launch);

/// A stack's sites. nvcc gives a kernel's stub on the host the kernel's own name, so the innermost
/// function is no site if the launch is of a kernel with that name.
struct StackSites {
  LaunchSites plain;
  const Site* possible_stub = nullptr;
  LaunchSites without_stub;

  auto operator<=>(const StackSites&) const = default;
};

/// Holds a trace's sites. Each Trace has one.
class CallSites {
 public:
  /// `directory` is where the program ran.
  explicit CallSites(std::string directory) : directory_(std::move(directory)) {}

  const StackSites& sites_in(const Stack& stack, const Catalog& catalog);

  /// `stub` is the name of the launch's kernel if it may have a stub on the host, or else empty.
  std::vector<Call> calls_in(const Stack& stack, const Catalog& catalog, std::string_view stub);

  /// Why some native frames have had only an address.
  [[nodiscard]] std::set<std::string> problems() const;

 private:
  /// What is known of a frame, whichever stack it is in.
  struct FrameSite {
    const Site* site;
    bool is_runtime = false;
    bool depends_on_neighbours = false;
  };

  std::vector<Call> resolve(const Stack& stack, const Catalog& catalog, std::string_view stub);
  const std::vector<FrameSite>& sites_at(const Frame& frame);
  const Site* intern(Site site);

  mutable std::mutex mutex_;
  std::string directory_;
  std::map<std::pair<std::string_view, std::string_view>, DebugInfo> files_;
  std::map<std::tuple<std::string, std::string, std::string, Owner>, Site> sites_;
  std::unordered_map<const SourceLine*, std::vector<FrameSite>> by_line_;
  std::map<std::pair<const Module*, uint64_t>, std::vector<FrameSite>> by_address_;
  std::set<StackSites> stack_sites_;
};

}  // namespace kerntap::read
