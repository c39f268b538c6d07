#include "analysis/findings.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "read/name_match.hpp"

namespace kerntap::analysis {
namespace {

constexpr size_t kMaxFindings = 5;
// What must be at stake, in time and as a share of that of all launches.
constexpr double kLeastStakeNs = 1e6;
constexpr double kLeastShare = 0.05;
/// For what healthy programs and busy machines also show a little of.
constexpr double kLeastCommonShare = 0.2;
/// A scheduler takes a core away for a few milliseconds.
constexpr double kLeastHostDelayNs = 20e6;

constexpr double kLaunchFloorNs = 5000;  ///< What a launch takes in any geometry.
constexpr uint64_t kLeastBuilds = 3;
constexpr uint64_t kManyLaunches = 100;
constexpr uint64_t kManyRepeats = 10;
constexpr uint64_t kSmallTransferBytes = 64 << 10;
constexpr uint64_t kLargeTransferBytes = 1 << 20;
constexpr double kSlowBytesPerSecond = 2e9;
constexpr double kSlowFactor = 5;
constexpr uint64_t kUsualStackBytes = 64;  ///< printf and the trigonometric functions take some.

/// Their authors chose their geometry and occupancy, and the user cannot change them.
bool is_from_library(const Setup& setup) {
  constexpr auto kNames = std::to_array<const char*>(
      {"cublas*", "cudnn*", "cusparse*", "cutlass*", "nccl*", "nvjet_*", "sm*_xmma_*",
       "sm*_cublas*", "xmma_*", "pytorch_flash::*", "fmha_cutlass*"});
  return !setup.library.empty() || read::matches_any(kNames, setup.kernel->name);
}

class Finder {
 public:
  Finder(const Summary& summary, double all_ns) : summary_(summary), all_ns_(all_ns) {}

  void look_at_devices() {
    for (const DeviceSummary& device : summary_.devices) {
      const ShortGaps& gaps = device.short_gaps;
      // Launches on other streams may have filled some of the gaps.
      const auto idle_ns =
          static_cast<double>(std::min(gaps.idle_ns, device.time ? device.time->idle_ns : 0));
      if (const auto launches_ns = static_cast<double>(gaps.launches_ns);
          gaps.count >= kManyLaunches && idle_ns >= launches_ns) {
        found_.push_back({Finding::IdleDevice{launches_ns},
                          idle_ns,
                          gaps.count,
                          idle_ns,
                          {.device = device.device}});
      }
    }
  }

  void look_at_builds() {
    std::map<std::pair<std::string_view, std::string_view>, Finding> all;
    for (const auto& process : summary_.trace->processes()) {
      std::map<std::pair<std::string_view, std::string_view>, std::vector<const read::Build*>> same;
      for (const read::Build& build : process->catalog().builds()) {
        if (!build.source.empty() && build.error.empty() && !build.is_from_disk) {
          same[{build.source, build.options}].push_back(&build);
        }
      }
      std::erase_if(same, [](const auto& builds) { return builds.second.size() < kLeastBuilds; });
      for (const auto& [key, builds] : same) {
        Finding& finding =
            all.try_emplace(key, Finding{Finding::RepeatedBuilds{builds.front()}}).first->second;
        for (const read::Build* build : builds) {
          ++finding.count;
          finding.total_ns += static_cast<double>(build->duration_ns);
          finding.stake_ns += build != builds.front() ? static_cast<double>(build->duration_ns) : 0;
        }
      }
    }
    for (const auto& [key, finding] : all) {
      found_.push_back(finding);
    }
  }

  void look_at(const Setup& setup, const SetupTime& time) {
    if (setup.kernel->kind == KERNTAP_KIND_KERNEL) {
      look_at_times(setup, time);
      if (setup.device != nullptr && !is_from_library(setup)) {
        look_at_geometry(setup, time);
        look_at_resources(setup, time);
      }
    } else if (setup.direction == KERNTAP_DIRECTION_HOST_TO_DEVICE ||
               setup.direction == KERNTAP_DIRECTION_DEVICE_TO_HOST) {
      look_at_transfers(setup, time);
    }
  }

  std::vector<Finding> finish() {
    for (auto& [key, merged] : merged_) {
      found_.push_back(std::move(merged.finding));
    }
    std::erase_if(found_, [this](const Finding& finding) { return !is_worth_telling(finding); });
    std::ranges::stable_sort(found_, std::greater(), &Finding::stake_ns);
    found_.resize(std::min(found_.size(), kMaxFindings));
    return std::move(found_);
  }

 private:
  /// One kind of finding in all the setups of a kernel, or of a direction.
  struct Merged {
    Finding finding;
    double most_ns = 0;
  };

  void note(Finding more) {
    const Setup& setup = more.setup;
    const std::string_view name = setup.direction ? std::string_view() : setup.kernel->symbol;
    Merged& merged = merged_[{more.evidence.index(), setup.kernel->backend, name, setup.direction}];
    Finding& all = merged.finding;
    all.stake_ns += more.stake_ns;
    all.count += more.count;
    all.total_ns += more.total_ns;
    if (more.stake_ns >= merged.most_ns) {
      merged.most_ns = more.stake_ns;
      all.evidence = std::move(more.evidence);
      all.setup = std::move(more.setup);
    }
  }

  /// Where `share` of the launches' time is wasted.
  void note(Finding::Evidence evidence, double share, const Setup& setup, const SetupTime& time) {
    const double floor_ns = setup.direction ? 0 : kLaunchFloorNs * static_cast<double>(time.count);
    if (time.total_ns > floor_ns) {
      note({std::move(evidence), share * (time.total_ns - floor_ns), time.count, time.total_ns,
            setup});
    }
  }

  /// How many launches the device had running, on average, while it was busy.
  [[nodiscard]] double concurrency_on(const read::Device& device) const {
    double most = 1;
    for (const DeviceSummary& one : summary_.devices) {
      if (one.device->backend == device.backend && one.device->name == device.name && one.time &&
          one.time->busy_ns > 0) {
        most = std::max(
            most, static_cast<double>(one.launches_ns) / static_cast<double>(one.time->busy_ns));
      }
    }
    return most;
  }

  void look_at_geometry(const Setup& setup, const SetupTime& time) {
    const Geometry& geometry = setup.geometry;
    const uint64_t units = setup.device_fact(KERNTAP_FACT_UNITS).value_or(0);
    // Where the driver chose the group size, there are at most as many groups as threads.
    const double groups = geometry.groups().value_or(geometry.threads().value_or(0));
    if (const double used = std::round(groups * concurrency_on(*setup.device)) /
                            static_cast<double>(std::max<uint64_t>(units, 1));
        groups > 0 && used <= 0.5) {
      note(Finding::SmallGrid{groups, units}, 1 - used, setup, time);
    }
    const double threads = geometry.group_threads().value_or(0);
    const auto multiple =
        static_cast<double>(setup.device_fact(KERNTAP_FACT_WARP_SIZE)
                                .value_or(setup.resources.preferred_multiple.value_or(0)));
    if (threads > 0 && multiple > 0 && geometry.threads() > multiple) {
      if (const double idle = 1 - (threads / (std::ceil(threads / multiple) * multiple));
          idle >= 0.1) {
        note(Finding::GroupSize{threads, multiple}, idle, setup, time);
      }
    }
  }

  void look_at_resources(const Setup& setup, const SetupTime& time) {
    // Within one wave all its blocks are resident, and more room would change nothing.
    if (const auto occupancy = occupancy_of(setup);
        occupancy && occupancy->share <= 0.25 && occupancy->waves > 1) {
      note(Finding::LowOccupancy{*occupancy}, 1 - (2 * occupancy->share), setup, time);
    }
    if (const uint64_t bytes = setup.resources.private_bytes.value_or(0);
        bytes > kUsualStackBytes && !setup.is_on_host()) {
      const double in_registers = 4 * static_cast<double>(setup.resources.registers.value_or(64));
      note(Finding::LocalMemory{},
           static_cast<double>(bytes) / (static_cast<double>(bytes) + in_registers), setup, time);
    }
  }

  void look_at_times(const Setup& setup, const SetupTime& time) {
    const uint64_t count = time.count - time.processes;
    double usual_ns = 0;
    uint64_t below = 0;
    Finding slow;
    for (const SetupTime::Band& band : time.bands) {
      const double mean_ns = band.total_ns / static_cast<double>(band.count);
      if (2 * below < count) {
        usual_ns = mean_ns;
      } else if (mean_ns >= kSlowFactor * usual_ns) {
        slow.count += band.count;
        slow.total_ns += band.total_ns;
        slow.stake_ns += band.total_ns - (usual_ns * static_cast<double>(band.count));
      }
      below += band.count;
    }
    // If many are slow, they have other work than the rest.
    if (slow.count > 0 && 4 * slow.count <= count) {
      slow.evidence = Finding::SlowLaunches{usual_ns, time.longest_ns, time.longest_id};
      slow.setup = setup;
      note(std::move(slow));
    }
  }

  void look_at_transfers(const Setup& setup, const SetupTime& time) {
    const uint64_t bytes = setup.bytes.value_or(0);
    const auto count = static_cast<double>(time.count);
    if (bytes < kSmallTransferBytes) {
      note(Finding::SmallTransfers{}, 1, setup, time);
      return;
    }
    if (time.count >= kManyRepeats * time.processes) {
      note(Finding::RepeatedTransfers{}, 1 - (static_cast<double>(time.processes) / count), setup,
           time);
    }
    const double rate = 1e9 * static_cast<double>(bytes) * count / time.total_ns;
    if (bytes >= kLargeTransferBytes && !setup.is_on_host() &&
        (setup.is_pageable || rate < kSlowBytesPerSecond)) {
      note(Finding::SlowTransfers{rate}, 0.5, setup, time);
    }
  }

  [[nodiscard]] bool is_worth_telling(const Finding& finding) const {
    const auto is = [&finding]<typename Kind>(Kind /*kind*/) {
      return std::holds_alternative<Kind>(finding.evidence);
    };
    const auto runs = static_cast<double>(summary_.trace->runs());
    const bool is_common = is(Finding::SlowLaunches()) || is(Finding::RepeatedTransfers());
    const double least_ns = is(Finding::SlowLaunches()) && finding.setup.is_on_host()
                                ? kLeastHostDelayNs
                                : kLeastStakeNs;
    return finding.stake_ns >=
               std::max(least_ns * runs, all_ns_ * (is_common ? kLeastCommonShare : kLeastShare)) &&
           (!is(Finding::SmallTransfers()) || finding.count >= kManyLaunches);
  }

  const Summary& summary_;
  double all_ns_;
  std::vector<Finding> found_;
  std::map<std::tuple<size_t, kerntap_backend, std::string_view, std::optional<uint64_t>>, Merged>
      merged_;
};

}  // namespace

std::vector<Finding> find_findings(const Summary& summary, const SetupTimes& times) {
  Finder finder(summary, times.total_ns());
  finder.look_at_devices();
  finder.look_at_builds();
  for (size_t number = 0; number < times.all().size(); ++number) {
    finder.look_at(times.setup(number), times.all()[number]);
  }
  return finder.finish();
}

}  // namespace kerntap::analysis
