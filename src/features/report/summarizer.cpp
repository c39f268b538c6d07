#include "features/report/summarizer.hpp"

#include <algorithm>

#include "features/findings/findings.hpp"
#include "read/memory/memory_map.hpp"
#include "read/process_reader.hpp"

namespace kerntap::tool {

void Summarizer::read(read::Process& process) {
  ProcessSummary& own = processes_.emplace_back(&process);
  const auto on_range = [this](const read::RangeSpan& span) { add(span); };
  for (read::ProcessReader reader(process, read::InFlight::kReport, {.on_range = on_range});
       reader.advance();) {
    add(reader.launch());
    own.calls.add(reader.launch().status);
    own.first_start_ns = std::min(own.first_start_ns, reader.launch().start_ns.value_or(INT64_MAX));
    own.last_end_ns = std::max(own.last_end_ns, reader.launch().end_ns().value_or(0));
  }
  for (const auto& [device, bytes] : read::peak_bytes(process)) {
    std::optional<uint64_t>& peak = device_of(process, *device).summary.peak_bytes;
    peak = std::max(peak.value_or(0), bytes);
  }
  for (const auto& [key, tally] : kernels_.all()) {
    const KernelSummary& kernel = tally.summary;
    own.kernel_calls += kernel.calls.all;
    add_time(own.kernel_ns, kernel.self_ns);
    if (has(View::kProcess)) {
      own.kernels.push_back({kernel.kernel, kernel.calls.all, kernel.self_ns});
    }
  }
  std::ranges::stable_sort(own.kernels, std::greater(), &ProcessSummary::Kernel::self_ns);
}

void Summarizer::take_in(Summarizer& other) {
  in_ranges_.add(other.in_ranges_);
  add_time(without_flops_ns_, other.without_flops_ns_);
  untimed_ += other.untimed_;
  const std::vector<uint32_t> new_tags = setups_.take_in(other.setups_);
  shapes_.merge(std::move(other.shapes_));
  ranges_.merge(std::move(other.ranges_));
  std::ranges::move(other.processes_, std::back_inserter(processes_));
  for (const auto& [name, group] : other.groups_) {
    group_of(group.name).add(group);
  }
  for (const auto& [key, theirs] : other.kernels_.all()) {
    KernelTally& tally = kernels_.all()[key];
    tally.summary.kernel = theirs.summary.kernel;
    tally.summary.add(theirs.summary);
    tally.durations.take_in(theirs.durations);
  }
  for (const auto& [key, theirs] : other.transfers_) {
    if (const auto [known, is_new] = transfers_.try_emplace(key, theirs); !is_new) {
      known->second.add(theirs);
    }
  }
  for (auto& [key, theirs] : other.devices_.all()) {
    const auto [known, is_new] = devices_.all().try_emplace(key, theirs.summary);
    if (!is_new) {
      known->second.summary.add(theirs.summary);
    }
    known->second.kernels.take_in(std::move(theirs.kernels), new_tags);
    known->second.transfers.take_in(std::move(theirs.transfers));
  }
}

void Summarizer::finish(Summary& summary) {
  finish_views(summary);
  summary.untimed = untimed_;
  summary.processes = std::move(processes_);
  for (const ProcessSummary& process : summary.processes) {
    summary.calls.add(process.calls);
  }
  for (const auto& [key, transfer] : transfers_) {
    summary.transfers.push_back(transfer);
  }
  for (auto& [key, tally] : devices_.all()) {
    summary.devices.push_back(tally.finish(setups_));
  }
  std::ranges::stable_sort(summary.devices, {}, [](const DeviceSummary& device) {
    return std::tuple(device.host, device.device->backend, device.device->index);
  });
  summary.findings = find_findings(summary, setups_);
}

DeviceSummary Summarizer::DeviceTally::finish(SetupTimes& setups) {
  // Each pass over the kernels' times is slow, and is made only if its result may matter.
  const int64_t noticeable_ns = summary.launches_ns / 100;
  const auto of_kernels = summary.transfers_ns > noticeable_ns ? kernels.totals() : std::nullopt;
  kernels.take_in(std::move(transfers));
  summary.time = kernels.totals();
  if (summary.time && summary.time->busy_ns < summary.launches_ns - noticeable_ns) {
    setups.add_shared(kernels.shared_ns());
  }
  summary.exposed_transfers_ns = of_kernels && summary.time
                                     ? summary.time->busy_ns - of_kernels->busy_ns
                                     : summary.transfers_ns;
  return summary;
}

void Summarizer::add(const read::Launch& launch) {
  if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
    add_kernel(launch);
  } else {
    add_transfer(launch);
  }
  const uint32_t setup_tag = setups_.add(launch);
  if (launch.device != nullptr) {
    add_device_time(launch, setup_tag);
  }
  untimed_ += launch.status == read::Status::kDone && !launch.duration_ns ? 1 : 0;
}

void Summarizer::add(const read::RangeSpan& span) {
  in_ranges_.add_owned(span.claim, span.duration_ns);
  if (has(View::kRange)) {
    ranges_.add(span);
  }
  if (has(View::kGroup) && (span.claim.flops() || span.claim.bytes())) {
    group_of(span.group).costs.add_owned(span.claim, span.duration_ns);
  }
}

void Summarizer::add_kernel(const read::Launch& launch) {
  KernelTally& tally = kernels_.of(launch.kernel(), [](const read::Kernel& kernel) {
    return KernelKey(kernel.backend, kernel.key());
  });
  tally.summary.kernel = &launch.kernel();
  tally.summary.calls.add(launch.status);
  if (launch.duration_ns) {
    tally.durations.add(*launch.duration_ns, launch.recursive);
    add_time(tally.summary.self_ns, launch.self_ns());
  }
  if (const read::OwnedAmounts* claim = launch.claim();
      claim != nullptr && !claim->stated.empty()) {
    tally.summary.costs.add_stated(*claim, launch.stated_ns());
  }
  tally.summary.costs.cover_stated(launch);
  if (!launch.is_in_flops && launch.status != read::Status::kFailed) {
    add_time(without_flops_ns_, launch.self_ns().value_or(0));
  }
  if (view_ == View::kShape) {
    shapes_.add(launch);
  }
  if (has(View::kRange)) {
    ranges_.add(launch);
  }
  if (has(View::kGroup)) {
    group_of(launch.group).add(launch);
  }
}

GroupSummary& Summarizer::group_of(const std::string* name) {
  GroupSummary& group =
      groups_[name != nullptr ? std::optional<std::string_view>(*name) : std::nullopt];
  group.name = name;
  return group;
}

void Summarizer::add_transfer(const read::Launch& launch) {
  const read::Kernel& function = launch.kernel();
  const auto direction = launch.fact(KERNTAP_FACT_DIRECTION);
  TransferSummary& summary = transfers_[{function.backend, function.kind, direction.value_or(0)}];
  summary.backend = function.backend;
  summary.kind = function.kind;
  summary.direction = read::direction_name(direction);
  summary.calls.add(launch.status);
  add_time(summary.total_ns, launch.duration_ns);
  const auto bytes = launch.fact(KERNTAP_FACT_BYTES);
  if (bytes && launch.status != read::Status::kFailed) {
    summary.bytes = summary.bytes.value_or(0) + *bytes;
    summary.rate.add(bytes, launch.duration_ns);
  }
}

Summarizer::DeviceTally& Summarizer::device_of(const read::Process& process,
                                               const read::Device& entry) {
  // Each process may number the devices in its own way, so the number is the last resort.
  DeviceTally& tally = devices_.of(entry, [&process](const read::Device& device) {
    return DeviceKey(process.host(), device.backend, device.identity,
                     device.identity.empty() ? device.index : 0);
  });
  if (tally.summary.device == nullptr) {
    tally.summary.device = &entry;
    tally.summary.host = process.host();
  }
  return tally;
}

void Summarizer::add_device_time(const read::Launch& launch, uint32_t setup_tag) {
  DeviceTally& tally = device_of(*launch.process, *launch.device);
  ++tally.summary.launches;
  if (launch.start_ns && launch.duration_ns) {
    const int64_t end_ns = saturating_add(*launch.start_ns, *launch.duration_ns);
    const bool is_kernel = launch.kernel().kind == KERNTAP_KIND_KERNEL;
    const int64_t own_ns = *launch.duration_ns - launch.overlap_ns;
    const read::Interval own{saturating_add(*launch.start_ns, launch.overlap_ns), end_ns};
    (is_kernel ? tally.kernels : tally.transfers).add(own, is_kernel ? setup_tag : 0);
    tally.summary.short_gaps.add(launch, end_ns);
    tally.summary.launches_ns = saturating_add(tally.summary.launches_ns, own_ns);
    tally.summary.transfers_ns = saturating_add(tally.summary.transfers_ns, is_kernel ? 0 : own_ns);
  }
}

void Summarizer::finish_views(Summary& summary) {
  std::optional<int64_t> all_ns;
  Costs all = in_ranges_;
  for (auto& [key, tally] : kernels_.all()) {
    tally.summary.time = tally.durations.stats();
    add_time(all_ns, tally.summary.self_ns);
    all.add(tally.summary.costs);
    summary.kernels.push_back(tally.summary);
  }
  summary.flops = all.flops;
  summary.lacks_flops = without_flops_ns_.has_value();
  if (summary.flops && all_ns > 0) {
    summary.flops_coverage = 1 - (static_cast<double>(without_flops_ns_.value_or(0)) /
                                  static_cast<double>(all_ns.value_or(1)));
  }
  std::ranges::sort(shapes_.shapes.rows(), {}, &GroupBy<ByShape, CallTally>::Row::key);
  for (auto& row : shapes_.shapes.rows()) {
    summary.shapes.push_back(
        {row.sums.finish(), row.key.call.kernel, row.key.call.backend, row.key.shape});
  }
  std::ranges::stable_sort(summary.shapes, std::greater(), &ShapeSummary::self_ns);
  summary.ranges = ranges_.finish();
  for (const auto& [name, group] : groups_) {
    summary.groups.push_back(group);
  }
  std::ranges::stable_sort(summary.kernels, std::greater(), &KernelSummary::self_ns);
  std::ranges::stable_sort(summary.groups, std::greater(), &GroupSummary::self_ns);
  set_shares(summary.kernels, all_ns);
  set_shares(summary.shapes, all_ns);
  set_shares(summary.ranges, all_ns);
  set_shares(summary.groups, all_ns);
}

}  // namespace kerntap::tool
