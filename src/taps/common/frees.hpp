// A free that the driver may refuse. An older recorder cannot take it back.
#pragma once

#include "record/recorder.h"

#pragma weak kerntap_recorder_free_begin
#pragma weak kerntap_recorder_free_end

namespace kerntap::taps {

inline void begin_free(uint64_t address, uint64_t bytes) {
  (&kerntap_recorder_free_begin != nullptr ? kerntap_recorder_free_begin : kerntap_recorder_free)(
      address, bytes);
}

inline void end_frees(bool refused) {
  if (&kerntap_recorder_free_end != nullptr) {
    kerntap_recorder_free_end(refused ? 1 : 0);
  }
}

}  // namespace kerntap::taps
