#pragma once

#include <cstdint>
#include <vector>

#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {

/// A launch that also states the calling thread's stack, if the user asked for stacks.
class WithStack {
 public:
  WithStack(Session& session, const kerntap_launch& launch) : launch_(launch) {
    if (session.wants_stacks()) {
      add_stack(session);
    }
  }

  [[nodiscard]] const kerntap_launch& launch() const { return launch_; }

 private:
  void add_stack(Session& session);

  kerntap_launch launch_;
  std::vector<kerntap_fact> facts_;
};

}  // namespace kerntap::record
