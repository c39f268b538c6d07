#include "features/report/clocks.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "query/sums/durations.hpp"

namespace kerntap::tool {

Clocks compare_clocks(const read::Trace& trace, std::span<const ProcessSummary> processes) {
  std::map<std::string, std::optional<int64_t>> errors_ns;
  for (const ProcessSummary& row : processes) {
    errors_ns[row.process->host()];
  }
  for (const read::Task& task : trace.tasks()) {
    if (const auto host = errors_ns.find(task.host); host != errors_ns.end()) {
      const int64_t own_ns = task.status.clock_error_ns;
      const int64_t known_ns = host->second.value_or(0);
      host->second = own_ns < 0 || known_ns < 0 ? -1 : std::max(own_ns, known_ns);
    }
  }
  Clocks clocks{.hosts = errors_ns.size()};
  std::vector<int64_t> bounds_ns;
  for (const auto& [host, error_ns] : errors_ns) {
    if (error_ns >= 0) {
      bounds_ns.push_back(error_ns.value_or(0));
    } else if (error_ns) {
      ++clocks.unsynchronized;
    }
  }
  if (clocks.hosts < 2) {
    clocks.within_ns = 0;
  } else if (bounds_ns.size() == clocks.hosts) {
    std::ranges::sort(bounds_ns, std::greater());
    clocks.within_ns = saturating_add(bounds_ns[0], bounds_ns[1]);
  }
  return clocks;
}

}  // namespace kerntap::tool
