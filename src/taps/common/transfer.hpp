// The trace treats a copy or a fill as a kernel that is named for its API function.
#pragma once

#include <cstdint>

#include "record/recorder.h"

namespace kerntap::taps {

/// The id under which copies or fills made by the API function `name` are recorded.
inline uint32_t define_transfer(kerntap_backend backend, kerntap_kind kind, const char* name) {
  const kerntap_kernel transfer{.backend = backend, .kind = kind, .symbol = name};
  return kerntap_recorder_kernel(&transfer);
}

}  // namespace kerntap::taps
