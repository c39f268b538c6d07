#pragma once

#include <cstdint>

namespace kerntap::read {

struct Interval {
  int64_t start_ns;
  int64_t end_ns;

  bool operator==(const Interval&) const = default;
};

}  // namespace kerntap::read
