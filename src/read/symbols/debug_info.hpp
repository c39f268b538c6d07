// Turns an address in a program or library into a function, a file and a line.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "read/catalog.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace kerntap::read {

/// A place in a program. What is unknown is empty.
struct Site {
  std::string function;
  std::string file;
  std::optional<uint64_t> line;
  Frame frame;
};

/// The symbols and lines of a module's file, through libdw. It loads that when it is first needed,
/// so the command runs on hosts that lack it.
class DebugInfo {
 public:
  explicit DebugInfo(const Module& module);

  /// The frame's place, and then the calls that it was inlined into. There is at least one.
  [[nodiscard]] std::vector<Site> sites_at(const Frame& frame) const;

  /// Why it can tell nothing, or empty.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
  std::string problem_;
};

}  // namespace kerntap::read
