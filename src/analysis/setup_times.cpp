#include "analysis/setup_times.hpp"

#include <algorithm>
#include <bit>

namespace kerntap::analysis {

void SetupTimes::add(const read::Launch& launch) {
  if (!launch.duration_ns || launch.status != read::Status::kDone) {
    return;
  }
  const auto self_ns = static_cast<double>(launch.self_ns().value_or(0));
  total_ns_ += self_ns;
  // Nothing can be said of a CPU launch whose size is unknown.
  if (launch.kernel().backend == KERNTAP_BACKEND_CPU && !launch.stated().has_sizes()) {
    return;
  }
  const std::optional<size_t> number = index_.find(launch);
  if (!number) {
    return;
  }
  SetupTime& time = *number < times_.size() ? times_[*number] : times_.emplace_back();
  ++time.count;
  time.total_ns += self_ns;
  if (time.last_process != launch.process) {
    time.last_process = launch.process;
    ++time.processes;
    return;
  }
  const int64_t duration_ns = *launch.duration_ns;
  // A float's exponent, and the first bit of its fraction.
  const uint32_t band_number = std::bit_cast<uint32_t>(static_cast<float>(duration_ns)) >> 22;
  auto band = std::ranges::lower_bound(time.bands, band_number, {}, &SetupTime::Band::number);
  if (band == time.bands.end() || band->number != band_number) {
    band = time.bands.insert(band, {.number = band_number});
  }
  ++band->count;
  band->total_ns += static_cast<double>(duration_ns);
  if (duration_ns > time.longest_ns) {
    time.longest_ns = duration_ns;
    time.longest_id = launch.id;
  }
}

}  // namespace kerntap::analysis
