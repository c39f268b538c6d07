// The timings that cost models are fitted to, with one group for each model.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/entry.hpp"
#include "read/tables/sample_table.hpp"

namespace kerntap::tool {

using Sample = read::SampleTable::Row;

/// How many launches gave no sample, by the reason.
struct UnusedLaunches {
  uint64_t warm_up = 0;
  uint64_t untimed = 0;
  uint64_t unsized = 0;
  uint64_t thinned = 0;  ///< Left out at random, to bound memory.

  void add(const UnusedLaunches& other);
};

/// The timings of one kernel, in one precision on one device.
struct SampleGroup {
  std::vector<Sample> samples;
  UnusedLaunches unused;
  double seconds = 0;  ///< The time of the samples, with those that were thinned out.
  bool on_cpu = false;
  /// If the input is threads, how many the device runs at once. Otherwise 0.
  double wave = 0;

  void take_in(const SampleGroup& other);
};

struct SampleKey {
  model::Subject subject;
  model::Input input = model::Input::kSizes;

  auto operator<=>(const SampleKey&) const = default;
};

using SampleGroups = std::map<SampleKey, SampleGroup>;

/// In a device's name, what stands between the processor and the library of a BLAS routine.
inline constexpr std::string_view kWithLibrary = " with ";

/// A number that is the same for sizes whose m, n and k each lie in the same octave.
uint32_t octaves_of(const model::Sizes& sizes);

void add_samples(SampleGroups& groups, read::SampleTable table);

/// If some launches of a kernel state sizes and others only bytes, say, it has several groups. This
/// keeps the one with the most samples, and counts the others as unsized.
void keep_best_inputs(SampleGroups& groups);

}  // namespace kerntap::tool
