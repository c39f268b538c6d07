// Native call stacks. They are stored as addresses within files, and the reader turns those into
// functions and lines.
#pragma once

#include <cstdint>

#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {

/// The id of a context that holds the calling thread's stack, or 0 if no thread issued the launch.
uint32_t stack_context(Session& session, const kerntap_launch& launch);

/// The launch with the calling thread's stack as its context, if the user asked for stacks and it
/// has no context yet.
inline kerntap_launch with_stack(Session& session, kerntap_launch launch) {
  if (session.wants_stacks() && launch.context == 0) {
    launch.context = stack_context(session, launch);
  }
  return launch;
}

}  // namespace kerntap::record
