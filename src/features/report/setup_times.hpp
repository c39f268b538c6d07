#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hardware/setup.hpp"

namespace kerntap::tool {

/// The times of one setup's launches, in a few words of memory.
struct SetupTime {
  /// The launches whose times lie within a factor of about 1.4.
  struct Band {
    uint32_t number = 0;
    uint64_t count = 0;
    double total_ns = 0;
  };

  uint64_t count = 0;
  uint64_t processes = 0;
  double total_ns = 0;   ///< Their own time.
  double shared_ns = 0;  ///< The part of that which goes to kernels that ran beside them.
  /// A hash of the first launch's arguments that are no addresses, which usually give the size of
  /// the problem. It is 0 if there are none.
  uint64_t scalars = 0;
  // The next three leave out the first launch in each process, which warms it up.
  std::vector<Band> bands;
  int64_t longest_ns = 0;
  uint64_t longest_id = 0;

  Band& band(uint32_t number);

  /// The time of the band that holds the median launch, or the mean if no launch was repeated.
  [[nodiscard]] double usual_ns() const;

  /// How many kernels the device was running, on average, while it ran one of these.
  [[nodiscard]] double side_by_side() const {
    return total_ns > shared_ns ? total_ns / (total_ns - shared_ns) : 1;
  }
};

/// A setup's tag is its number plus one, so that 0 can stand for a launch that has no setup here.
class SetupTimes {
 public:
  /// Takes the launches of one process, and returns the tag of each.
  uint32_t add(const read::Launch& launch);

  /// Returns the new tag for each of the other's tags.
  std::vector<uint32_t> take_in(const SetupTimes& other);

  /// Takes what BusyTime::shared_ns gives for the kernels of one device.
  void add_shared(std::span<const double> shared_ns_by_tag);

  [[nodiscard]] const Setup& setup(size_t number) const { return index_[number]; }
  /// By the number of their setup.
  [[nodiscard]] std::span<const SetupTime> all() const { return times_; }
  /// Of all launches, also those of setups past the limit.
  [[nodiscard]] double total_ns() const { return total_ns_; }

 private:
  SetupIndex index_;
  std::vector<SetupTime> times_;
  double total_ns_ = 0;
};

}  // namespace kerntap::tool
