#include "analysis/filter.hpp"

#include <algorithm>

#include "read/name_match.hpp"
#include "read/process.hpp"

namespace kerntap::analysis {
namespace {

template <typename List, typename Value>
bool allows(const List& list, const Value& value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

}  // namespace

bool Filter::admits(const read::Launch& launch) {
  const read::Kernel& kernel = launch.kernel();
  return allows(criteria_.backends, read::name_of(kernel.backend)) &&
         allows(criteria_.kinds, read::name_of(kernel.kind)) &&
         (admits_name(kernel) || (launch.work && admits_name(*launch.work->definition))) &&
         admits_event(*launch.process, launch.status, launch.start_ns.value_or(launch.recorded_ns));
}

bool Filter::admits(const read::Process& process) const {
  return allows(criteria_.pids, process.pid()) && allows(criteria_.ranks, process.rank()) &&
         allows(criteria_.hosts, process.host());
}

bool Filter::admits(const read::Process& process, const read::Build& build) const {
  return allows(criteria_.backends, read::name_of(build.backend)) &&
         admits_event(process, build.status(), build.start_ns);
}

bool Filter::admits(const read::Event& event) const {
  return allows(criteria_.backends, event.backend ? read::name_of(*event.backend) : "") &&
         admits_event(*event.process,
                      event.build != nullptr ? event.build->status() : read::Status::kDone,
                      event.time_ns);
}

bool Filter::admits_name(const read::Kernel& kernel) {
  const auto matches = [&kernel](const std::string& pattern) {
    return read::is_named(kernel, pattern);
  };
  const auto [verdict, is_new] = verdicts_.try_emplace(&kernel);
  if (is_new) {
    verdict->second = criteria_.names.empty() || std::ranges::any_of(criteria_.names, matches);
  }
  return verdict->second;
}

bool Filter::admits_event(const read::Process& process, read::Status status,
                          int64_t time_ns) const {
  return admits(process) && allows(criteria_.statuses, read::name_of(status)) &&
         (!criteria_.from_ns || time_ns >= *criteria_.from_ns) &&
         (!criteria_.to_ns || time_ns < *criteria_.to_ns);
}

}  // namespace kerntap::analysis
