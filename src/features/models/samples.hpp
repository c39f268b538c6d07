#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/entry.hpp"
#include "read/tables/sample_table.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

using Sample = read::SampleTable::Row;

/// The timings of one kernel, in one precision on one device.
struct SampleGroup {
  std::vector<Sample> samples;
  bool on_cpu = false;
  uint64_t one_in = 1;  ///< Past a limit, only one launch in so many is a sample.
  // Those that were left out.
  uint64_t warm_up = 0;
  uint64_t untimed = 0;
  uint64_t unsized = 0;
  /// Where the input is threads, as many as the device runs at once; or 0.
  double wave = 0;

  void take_in(const SampleGroup& other);
};

struct SampleKey {
  model::Subject subject;
  model::Input input = model::Input::kSizes;

  auto operator<=>(const SampleKey&) const = default;
};

/// In a device's name, what stands between the processor and the library of a BLAS routine.
inline constexpr std::string_view kWithLibrary = " with ";

using SampleGroups = std::map<SampleKey, SampleGroup>;

inline constexpr uint64_t kUsualWarmUp = 1;

/// A work is one sample, whatever its kernels. In each process, the first `warm_up` launches of
/// each kernel are left out. A group that reaches `most` samples is thinned at random.
void add_samples(SampleGroups& groups, read::Trace& trace, uint64_t warm_up,
                 size_t most = SIZE_MAX);

void add_samples(SampleGroups& groups, read::SampleTable table);

/// Leaves one group for each subject: that of the input with the most samples.
void keep_best_inputs(SampleGroups& groups);

}  // namespace kerntap::tool
