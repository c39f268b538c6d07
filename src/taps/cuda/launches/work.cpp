#include "taps/cuda/launches/work.hpp"

#include <array>
#include <vector>

#include "record/recorder.h"

namespace kerntap::cuda {

uint64_t Work::write(const taps::FactList& all_facts, int64_t host_ns,
                     std::span<const uint64_t> deps) const {
  const size_t count = arguments.slots.size();
  std::array<kerntap_arg, 32> few;
  std::vector<kerntap_arg> many(count > few.size() ? count : 0);
  kerntap_arg* args = many.empty() ? few.data() : many.data();
  for (size_t index = 0; index < count; ++index) {
    args[index] = arguments[index];
  }
  const kerntap_launch launch{.kernel = kernel,
                              .host_ns = host_ns,
                              .facts = all_facts.data(),
                              .fact_count = all_facts.size(),
                              .args = args,
                              .arg_count = count,
                              .deps = deps.data(),
                              .dep_count = deps.size()};
  return kerntap_recorder_launch(&launch);
}

probes::LaunchDetails Work::details() const {
  probes::LaunchDetails details{.kernel = kernel, .facts = facts};
  for (size_t index = 0; index < arguments.slots.size(); ++index) {
    details.add(arguments[index]);
  }
  return details;
}

}  // namespace kerntap::cuda
