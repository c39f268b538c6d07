#pragma once

#include <string>
#include <vector>

#include "cli/failure.hpp"

namespace kerntap::cli {

/// What `log` and `run --live` list.
struct Topics {
  bool kernel = true;
  bool jit = false;
  bool mem = false;

  static Topics named(const std::vector<std::string>& words) {
    Topics topics{.kernel = false};
    for (const std::string& word : words) {
      if (word != "kernel" && word != "jit" && word != "mem" && word != "all") {
        throw Failure("'" + word + "' is none of kernel, jit, mem and all");
      }
      topics.kernel |= word == "kernel" || word == "all";
      topics.jit |= word == "jit" || word == "all";
      topics.mem |= word == "mem" || word == "all";
    }
    return topics;
  }

  [[nodiscard]] bool has_events() const { return jit || mem; }
};

}  // namespace kerntap::cli
