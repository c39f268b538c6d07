// A device times its launches on a clock of its own. This file puts those times on the host's.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace kerntap::read {

/// Converts a device clock's times to the host's, by straight lines between measured pairs.
class ClockMap {
 public:
  /// `host_is_early` means that the true host time is `host_ns` or later. Such a pair is dropped if
  /// a neighbour shows, by more than clocks can drift, that it was read much too early.
  void add(int64_t device_ns, int64_t host_ns, bool host_is_early);

  /// Nothing if there is no pair.
  [[nodiscard]] std::optional<int64_t> to_host_ns(int64_t device_ns) const;

 private:
  struct Pair {
    int64_t device_ns;
    int64_t offset_ns;
  };

  static bool outdoes(const Pair& better, const Pair& worse);

  std::vector<Pair> pairs_;
};

}  // namespace kerntap::read
