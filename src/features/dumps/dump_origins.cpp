#include "features/dumps/dump_origins.hpp"

#include <algorithm>

namespace kerntap::tool {

DumpOrigin* find_origin(std::span<DumpOrigin> origins, uint64_t launch) {
  const auto found = std::ranges::lower_bound(origins, launch, {}, &DumpOrigin::launch);
  return found != origins.end() && found->launch == launch ? &*found : nullptr;
}

DumpOriginCollector::DumpOriginCollector(const read::Trace& trace) {
  std::vector<std::vector<uint64_t>> by_process;
  size_t count = 0;
  for (const auto& process : trace.processes()) {
    count += by_process.emplace_back(process->dumps().launches()).size();
  }
  owned_.reserve(count);
  for (size_t place = 0; place < by_process.size(); ++place) {
    for (const uint64_t launch : by_process[place]) {
      owned_.push_back({.process = trace.processes()[place].get(), .launch = launch});
    }
  }
  if (!std::ranges::is_sorted(owned_, {}, &DumpOrigin::launch)) {
    std::ranges::sort(owned_, {}, &DumpOrigin::launch);
  }
  origins_ = owned_;
}

void DumpOriginCollector::fill_in(const read::Launch& launch) {
  if (DumpOrigin* origin = find_origin(origins_, launch.id);
      origin != nullptr && origin->process == launch.process) {
    origin->kernel = &launch.kernel();
    origin->issued_ns = launch.recorded_ns;
    origin->start_ns = launch.start_ns.value_or(DumpOrigin::kNoTime);
  }
}

}  // namespace kerntap::tool
