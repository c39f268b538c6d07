// Finds the place in the user's program from which a launch was called.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "read/launch.hpp"
#include "read/symbols/debug_info.hpp"

namespace kerntap::read {

/// Turns the stacks of launches into functions, files and lines.
class CallSites {
 public:
  /// The calls that led to a launch, from its call site outwards: those inside kerntap and the
  /// vendors' runtimes are left off. Empty if no stack was recorded.
  const std::vector<Site>& of(const Launch& launch);

  /// Why some of those had only an address.
  [[nodiscard]] std::set<std::string> problems() const;

 private:
  const std::vector<Site>& sites_at(const Frame& frame);

  std::map<std::pair<std::string_view, std::string_view>, DebugInfo> files_;
  std::map<std::pair<const Module*, uint64_t>, std::vector<Site>> by_frame_;
  std::map<std::pair<const Stack*, const Kernel*>, std::vector<Site>> by_stack_;
};

}  // namespace kerntap::read
