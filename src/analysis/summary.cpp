#include "analysis/summary.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "analysis/findings.hpp"
#include "read/memory_map.hpp"
#include "read/process_reader.hpp"

namespace kerntap::analysis {
namespace {

struct KernelTally {
  KernelSummary summary;
  Durations durations;
};

struct DeviceTally {
  DeviceSummary summary;
  BusyTime busy;
};

/// Tallies by key, where many catalog entries, in one process or several, can have the same key.
template <typename Entry, typename Key, typename Tally>
class Tallies {
 public:
  template <typename KeyOf>
  Tally& of(const Entry& entry, KeyOf key_of) {
    if (&entry != last_entry_) {
      Tally*& tally = by_entry_[&entry];
      if (tally == nullptr) {
        tally = &by_key_[key_of(entry)];
      }
      last_entry_ = &entry;
      last_tally_ = tally;
    }
    return *last_tally_;
  }

  std::map<Key, Tally>& all() { return by_key_; }

 private:
  std::map<Key, Tally> by_key_;
  std::unordered_map<const Entry*, Tally*> by_entry_;
  const Entry* last_entry_ = nullptr;
  Tally* last_tally_ = nullptr;
};

class Summarizer {
 public:
  explicit Summarizer(View view) : view_(view) {}

  void add(const read::Launch& launch) {
    if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
      add_kernel(launch);
    } else {
      add_transfer(launch);
    }
    if (launch.device != nullptr) {
      add_device_time(launch);
    }
    setups_.add(launch);
  }

  void add(const read::RangeSpan& span) {
    in_ranges_.add_owned(span.claim, span.duration_ns);
    if (view_ == View::kRange) {
      ranges_.add(span);
    } else if (view_ == View::kGroup && (span.claim.flops() || span.claim.bytes())) {
      group_of(span.group).costs.add_owned(span.claim, span.duration_ns);
    }
  }

  void add_peaks(read::Process& process) {
    for (const auto& [device, bytes] : read::peak_bytes(process)) {
      std::optional<uint64_t>& peak = device_of(process, *device).summary.peak_bytes;
      peak = std::max(peak.value_or(0), bytes);
    }
  }

  void finish(Summary& summary) {
    finish_views(summary);
    for (const auto& [key, transfer] : transfers_) {
      summary.transfers.push_back(transfer);
    }
    for (auto& [key, tally] : devices_.all()) {
      tally.summary.time = tally.busy.totals();
      summary.devices.push_back(tally.summary);
    }
    std::ranges::stable_sort(summary.devices, {}, [](const DeviceSummary& device) {
      return std::tuple(device.host, device.device->backend, device.device->index);
    });
    summary.findings = find_findings(summary, setups_);
  }

 private:
  using KernelKey = std::pair<kerntap_backend, std::string_view>;
  using TransferKey = std::tuple<kerntap_backend, kerntap_kind, uint64_t>;
  using DeviceKey = std::tuple<std::string_view, kerntap_backend, std::string_view, uint64_t>;

  void add_kernel(const read::Launch& launch) {
    KernelTally& tally = kernels_.of(launch.kernel(), [](const read::Kernel& kernel) {
      return KernelKey(kernel.backend, kernel.symbol);
    });
    tally.summary.kernel = &launch.kernel();
    tally.summary.calls.add(launch.status);
    if (launch.duration_ns) {
      tally.durations.add(*launch.duration_ns, launch.recursive);
      add_time(tally.summary.self_ns, launch.self_ns());
    }
    if (const read::Claim* claim = launch.claim(); claim != nullptr && !claim->stated.empty()) {
      tally.summary.costs.add_stated(*claim, launch.stated_ns());
    }
    if (view_ == View::kShape) {
      shapes_.add(launch);
    } else if (view_ == View::kRange) {
      ranges_.add(launch);
    } else if (view_ == View::kGroup) {
      group_of(launch.group).add(launch);
    }
  }

  GroupSummary& group_of(const std::string* name) {
    GroupSummary& group =
        groups_[name != nullptr ? std::optional<std::string_view>(*name) : std::nullopt];
    group.name = name;
    return group;
  }

  void add_transfer(const read::Launch& launch) {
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

  DeviceTally& device_of(const read::Process& process, const read::Device& entry) {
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

  void add_device_time(const read::Launch& launch) {
    DeviceTally& tally = device_of(*launch.process, *launch.device);
    ++tally.summary.launches;
    if (launch.start_ns && launch.duration_ns) {
      const int64_t end_ns = saturating_add(*launch.start_ns, *launch.duration_ns);
      tally.busy.add({.start_ns = *launch.start_ns, .end_ns = end_ns});
      tally.summary.short_gaps.add(*launch.start_ns, end_ns, *launch.duration_ns);
      tally.summary.launches_ns = saturating_add(tally.summary.launches_ns, *launch.duration_ns);
    }
  }

  void finish_views(Summary& summary) {
    std::optional<int64_t> all_ns;
    Costs all = in_ranges_;
    for (auto& [key, tally] : kernels_.all()) {
      tally.summary.time = tally.durations.stats();
      add_time(all_ns, tally.summary.self_ns);
      all.add(tally.summary.costs);
      summary.kernels.push_back(tally.summary);
    }
    summary.flops = all.flops;
    summary.shapes = shapes_.finish();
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

  View view_;
  Costs in_ranges_;
  SetupTimes setups_;
  ShapeTally shapes_;
  RangeTally ranges_;
  std::map<std::optional<std::string_view>, GroupSummary> groups_;
  Tallies<read::Kernel, KernelKey, KernelTally> kernels_;
  std::map<TransferKey, TransferSummary> transfers_;
  Tallies<read::Device, DeviceKey, DeviceTally> devices_;
};

}  // namespace

Summary summarize(read::Trace& trace, View view) {
  Summary summary{.trace = &trace, .view = view};
  Summarizer summarizer(view);
  const auto on_range = [&summarizer](const read::RangeSpan& span) { summarizer.add(span); };
  // One process at a time: nothing here needs their launches interleaved.
  for (const auto& process : trace.processes()) {
    ProcessSummary own{.process = process.get()};
    for (read::ProcessReader reader(*process, read::InFlight::kReport, {.on_range = on_range});
         reader.advance();) {
      const read::Launch& launch = reader.launch();
      summarizer.add(launch);
      summary.calls.add(launch.status);
      own.calls.add(launch.status);
      if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
        ++own.kernel_calls;
        add_time(own.kernel_ns, launch.self_ns());
      }
    }
    summarizer.add_peaks(*process);
    summary.processes.push_back(own);
  }
  summarizer.finish(summary);
  summary.loss = measure_loss(trace);
  return summary;
}

}  // namespace kerntap::analysis
