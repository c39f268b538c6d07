#pragma once

#include <cstdint>

namespace kerntap::read {

/// What a reader had to pass over in a file that was cut or corrupted.
struct Damage {
  uint64_t bytes = 0;
  uint64_t launches = 0;  ///< Those that were found, but whose descriptions were not.
};

}  // namespace kerntap::read
