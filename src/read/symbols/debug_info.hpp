// Turns an address in a program or library into a function, a file and a line.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "read/catalog.hpp"
#include "read/symbols/site.hpp"

struct Dwfl;

namespace kerntap::read {

/// The symbols and lines of a module's file, through libdw. It loads that when it is first needed,
/// so the command runs on hosts that lack it.
class DebugInfo {
 public:
  explicit DebugInfo(const Module& module);

  /// The place of an address, and then the calls that it was inlined into. There is at least one.
  [[nodiscard]] std::vector<CodeLine> lines_at(uint64_t address) const;

  /// Why it can tell nothing, or empty.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Index;

  std::shared_ptr<Dwfl> session_;
  std::shared_ptr<const Index> index_;  ///< Null if there is a problem.
  std::string problem_;
};

}  // namespace kerntap::read
