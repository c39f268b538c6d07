#include "features/models/samples.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace kerntap::tool {

void UnusedLaunches::add(const UnusedLaunches& other) {
  warm_up += other.warm_up;
  untimed += other.untimed;
  unsized += other.unsized;
  thinned += other.thinned;
}

void SampleGroup::take_in(const SampleGroup& other) {
  samples.insert(samples.end(), other.samples.begin(), other.samples.end());
  unused.add(other.unused);
  seconds += other.seconds;
  on_cpu = on_cpu || other.on_cpu;
}

uint32_t octaves_of(const model::Sizes& sizes) {
  uint32_t octaves = 0;
  for (const double size : sizes) {
    // The exponent of a double. Sizes stay below 2^54, so its low byte tells them apart.
    octaves = (octaves << 8) | static_cast<uint8_t>(std::bit_cast<uint64_t>(size + 1) >> 52);
  }
  return octaves;
}

void add_samples(SampleGroups& groups, read::SampleTable table) {
  for (auto& [key, rows] : table.rows) {
    SampleGroup group{.samples = std::move(rows),
                      .on_cpu = key.device.empty() || key.device.starts_with("cpu")};
    group.unused.untimed =
        std::erase_if(group.samples, [](const Sample& row) { return row.seconds == 0; });
    const auto input = static_cast<model::Input>(std::ranges::find(model::kInputNames, key.input) -
                                                 model::kInputNames.begin());
    groups[{{key.kernel, key.precision, key.device, key.batch}, input}].take_in(group);
  }
}

void keep_best_inputs(SampleGroups& groups) {
  const auto count = [](const SampleGroup& group) {
    return group.samples.size() + group.unused.thinned;
  };
  for (auto kept = groups.begin(); kept != groups.end();) {
    auto next = std::next(kept);
    if (next == groups.end() || next->first.subject != kept->first.subject) {
      kept = next;
      continue;
    }
    if (count(next->second) > count(kept->second)) {
      std::swap(kept, next);
    }
    UnusedLaunches unused = next->second.unused;
    unused.unsized += next->second.samples.size() + std::exchange(unused.thinned, 0);
    kept->second.unused.add(unused);
    groups.erase(next);
  }
}

}  // namespace kerntap::tool
