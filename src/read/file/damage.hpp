#pragma once

#include <cstdint>

namespace kerntap::read {

/// What a reader had to pass over in a file that was cut or corrupted.
struct Damage {
  uint64_t bytes = 0;
  uint64_t launches = 0;  ///< Those that were found, but whose descriptions were not.
  // No damage: in a file that keeps only its newest launches, those whose outcomes may have been
  // written over, and those that were written over but said again.
  uint64_t stale_launches = 0;
  uint64_t restated_launches = 0;
};

}  // namespace kerntap::read
