// Finds the program or library that holds an instruction of another process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "run/sampler/remote_memory.hpp"
#include "run/sampler/stacks/unwind_table.hpp"

namespace kerntap::sampler {

class CodeMap {
 public:
  /// Memory that holds instructions.
  struct Region {
    uintptr_t end = 0;
    uint64_t offset = 0;  ///< In its file.
    std::string path;

    // These are found when an instruction in it is first asked for.
    bool is_examined = false;
    std::shared_ptr<UnwindTable> table;  ///< Null for code with no file, such as a JIT compiler's.
    uintptr_t bias = 0;                  ///< An address, less that in the file.
    bool is_library = false;             ///< Whether it is sure not to be the user's own code.
  };

  explicit CodeMap(pid_t pid) : heads_(pid) {}

  /// Call it before each stack. The regions that were returned earlier are then no longer valid.
  void begin_stack();

  /// Null if no file's code lies there, or if the file is not what the process has loaded.
  const Region* region_at(uintptr_t address);

  /// Whether any code lies there. It is quick, and suits a word that may be no address at all.
  [[nodiscard]] bool holds_code(uintptr_t address) const;

  /// Whether a look-up has failed since `begin_stack` because libraries have come or gone.
  [[nodiscard]] bool is_outdated() const { return is_outdated_; }

 private:
  void read_regions();
  void examine(uintptr_t begin, Region& region);
  bool is_loaded(const Region& region);

  MemorySnapshot heads_;
  std::map<uintptr_t, Region> regions_;  ///< By their beginnings.
  bool is_outdated_ = true;
  std::chrono::steady_clock::time_point next_reading_;
};

}  // namespace kerntap::sampler
