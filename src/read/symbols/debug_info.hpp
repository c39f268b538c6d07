// Turns an address in a program or library into a function, a file and a line.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "read/catalog.hpp"
#include "read/symbols/site.hpp"

struct Dwfl;
struct Dwfl_Module;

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
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
  std::string problem_;
};

}  // namespace kerntap::read
