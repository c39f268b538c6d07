// A roofline chart for each device: its ceilings, and a point for each kernel and shape.
#include <algorithm>
#include <map>

#include "export/html/parts.hpp"
#include "features/common/shape_text.hpp"

namespace kerntap::tool::html {
namespace {

constexpr size_t kMostRoofKernels = 100;
constexpr size_t kMostRoofShapes = 20;

/// The ceilings and the points of one device.
struct Chart {
  std::map<std::pair<double, std::string>, const Ceiling*> compute;
  const Ceiling* memory = nullptr;
  List points;
};

Record ceiling_data(const Ceiling& ceiling, bool is_memory) {
  return {{"per_second", ceiling.per_second},
          {"precision", printable(ceiling.precision)},
          {"source", source_text(ceiling, is_memory)}};
}

/// A work has one point, and its kernels none, since they would repeat it.
bool is_plotted(const Profile& profile) {
  if (!profile.roofline || profile.roofline->flops_per_second <= 0 || is_own_work(profile)) {
    return false;
  }
  return profile.is_work() || std::ranges::any_of(profile.setups, [](const SetupProfile& row) {
           return row.setup.work == nullptr || row.setup.work->name == row.setup.kernel->name;
         });
}

List shape_points(const Profile& profile) {
  List points;
  for (const SetupProfile& row : profile.setups) {
    const double flops = row.costs.flop_rate.per_second().value_or(0);
    const double bytes = row.costs.byte_rate.per_second().value_or(0);
    const read::Device* device = row.setup.device;
    if (flops > 0 && bytes > 0 && points.size() < kMostRoofShapes &&
        (device != nullptr ? device->name : "") == profile.roofline_device) {
      points.emplace_back(Record{{"sizes", bounded(sizes_text(row.setup.sizes))},
                                 {"calls", row.calls.all},
                                 {"flops_per_second", flops},
                                 {"bytes_per_second", bytes}});
    }
  }
  return points;
}

}  // namespace

List roofline_data(const std::vector<Profile>& profiles, const KernelIndex& index) {
  std::map<std::string_view, Chart> charts;
  size_t plotted = 0;
  for (size_t place = 0; place < profiles.size() && plotted < kMostRoofKernels; ++place) {
    const Profile& profile = profiles[place];
    if (!profile.roofline || !is_plotted(profile)) {
      continue;
    }
    ++plotted;
    const Roofline& line = *profile.roofline;
    Chart& chart = charts[profile.roofline_device];
    chart.compute.try_emplace({line.compute.per_second, line.compute.precision}, &line.compute);
    if (chart.memory == nullptr || line.memory.per_second > chart.memory->per_second) {
      chart.memory = &line.memory;
    }
    chart.points.emplace_back(Record{{"place", place},
                                     {"name", index.name_at(place)},
                                     {"total_ns", part_of(profile.time, &DurationStats::total_ns)},
                                     {"flops_per_second", line.flops_per_second},
                                     {"bytes_per_second", line.bytes_per_second},
                                     {"is_memory_bound", line.is_memory_bound()},
                                     {"share", line.share()},
                                     {"shapes", shape_points(profile)}});
  }
  return records_of(charts, [](const auto& one) {
    const auto& [device, chart] = one;
    return Record{
        {"device", device.empty() ? "CPU" : bounded(printable(device))},
        {"compute", records_of(chart.compute,
                               [](const auto& roof) { return ceiling_data(*roof.second, false); })},
        {"memory", ceiling_data(*chart.memory, true)},
        {"points", chart.points}};
  });
}

}  // namespace kerntap::tool::html
