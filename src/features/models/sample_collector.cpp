#include "features/models/sample_collector.hpp"

#include <algorithm>
#include <filesystem>

#include "hardware/occupancy.hpp"
#include "hardware/setup.hpp"
#include "query/dimensions.hpp"

namespace kerntap::tool {
namespace {

using model::Input;

double as_size(std::optional<uint64_t> size) {
  return std::min(static_cast<double>(size.value_or(0)), model::kMaxSize);
}

/// What a launch's time is taken to depend on. If its facts decide that, they also give the size.
std::pair<Input, double> input_of(const read::Launch& launch) {
  if (launch.stated().has_sizes()) {
    return {Input::kSizes, 0};
  }
  if (const auto bytes = launch.fact(KERNTAP_FACT_BYTES); bytes || launch.stated().bytes()) {
    return {Input::kBytes, as_size(bytes)};
  }
  if (const auto threads = Geometry::of(launch).threads()) {
    return {Input::kThreads, std::min(*threads, model::kMaxSize)};
  }
  return {Input::kFlops, 0};
}

/// They are all 0 if nothing is known.
model::Sizes sizes_of(const read::Amounts& stated, Input input, double size_by_facts) {
  if (input == Input::kSizes) {
    return {as_size(stated.m()), as_size(stated.n()), as_size(stated.k())};
  }
  if (input == Input::kFlops) {
    return {std::min(std::round(stated.flops().value_or(0)), model::kMaxSize)};
  }
  return {stated.bytes() ? as_size(stated.bytes()) : size_by_facts};
}

std::string name_of(const read::Launch& launch) {
  const read::Kernel& kernel = definition_of(launch);
  if (kernel.kind == KERNTAP_KIND_COPY || kernel.kind == KERNTAP_KIND_FILL) {
    return std::string(read::direction_name(launch.fact(KERNTAP_FACT_DIRECTION))
                           .value_or(read::name_of(kernel.kind)));
  }
  return kernel.label();
}

/// One routine costs much more in one BLAS than in another, so the library is part of the device.
std::string device_of(const read::Launch& launch, std::string cpu) {
  if (!traits_of(launch.kernel().backend).is_host) {
    const std::string backend(read::name_of(launch.kernel().backend));
    const bool is_named = launch.device != nullptr && !launch.device->name.empty();
    return is_named ? backend + ' ' + launch.device->name : backend;
  }
  const std::string* library = launch.text(KERNTAP_FACT_LIBRARY);
  if (library == nullptr) {
    return cpu;
  }
  // Distributions give every BLAS the same name, in a folder of its own.
  const std::filesystem::path path(*library);
  const std::string name = path.filename();
  const bool is_generic = name.starts_with("libblas") || name.starts_with("liblapack");
  return cpu.append(kWithLibrary)
      .append(is_generic ? path.parent_path().filename() / name : path.filename());
}

/// How many threads of the launch its device runs at once, or 0 if that is unknown.
double wave_of(const read::Launch& launch) {
  const Setup setup = Setup::of(launch);
  const auto occupancy = occupancy_of(setup);
  return occupancy ? occupancy->wave_blocks * setup.geometry.group_threads().value_or(0) : 0;
}

std::string cpu_of(const read::Trace& trace) {
  const std::string cpu = trace.manifest().value_or(read::Manifest()).cpu;
  return cpu.empty() ? "cpu" : "cpu " + cpu;
}

}  // namespace

SampleCollector::SampleCollector(const read::Trace& trace, SampleLimits limits)
    : SampleCollector(cpu_of(trace), limits, nullptr) {}

SampleCollector::SampleCollector(std::string cpu, SampleLimits limits, const read::Process* process)
    : cpu_(std::move(cpu)), limits_(limits), process_(process) {}

SampleCollector SampleCollector::fork(const read::Part& part) const {
  SampleCollector fork(cpu_, limits_, part.process);
  fork.seed_ = read::mix(part.process->first_id(), static_cast<uint64_t>(part.window.from_ns));
  if (!part.is_first || !part.is_last) {
    fork.limits_.most_samples = limits_.most_samples_of_part;
  }
  return fork;
}

void SampleCollector::add(const read::Launch& launch) {
  if (!stands_for_call(launch)) {
    return;
  }
  const auto [known_group, input, size] = route_of(launch);
  Group& group = *known_group;
  ++group.launches;
  const int64_t duration_ns = launch.stated_ns().value_or(0);
  const Sample sample = {sizes_of(launch.stated(), input, size),
                         1e-9 * static_cast<double>(duration_ns)};
  if (launch.status != read::Status::kDone || launch.abandoned || duration_ns <= 0) {
    ++group.totals.unused.untimed;
  } else if (group.maybe_warm_up.size() < limits_.warm_up) {
    group.maybe_warm_up.push_back(sample);
  } else {
    add_sample(group, input, sample);
    thin_fullest_octaves();
  }
}

const SampleCollector::Route& SampleCollector::route_of(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  const uint64_t key =
      launch.fingerprint() + (stated.has_sizes() ? 1 : 0) + (stated.bytes() ? 2 : 0);
  if (const auto known = routes_.find(key); known != routes_.end()) {
    return known->second;
  }
  if (routes_.size() >= 2 * limits_.most_groups) {
    drop_lightest_groups();
  }
  const auto [input, size] = input_of(launch);
  Group& group = groups_[{{name_of(launch), precision_of(launch), device_of(launch, cpu_),
                           launch.fact(KERNTAP_FACT_BATCH).value_or(1)},
                          input}];
  group.totals.on_cpu = traits_of(launch.kernel().backend).is_host;
  if (input == Input::kThreads && group.launches == 0) {
    group.totals.wave = wave_of(launch);
  }
  return routes_[key] = {&group, input, size};
}

void SampleCollector::add_sample(Group& group, Input input, const Sample& sample) {
  if (input == Input::kFlops && sample.sizes[0] == 0) {
    ++group.totals.unused.unsized;
    return;
  }
  group.totals.seconds += sample.seconds;
  Octave& octave = group.octaves[octaves_of(sample.sizes)];
  if (keeps(octave.one_in)) {
    octave.samples.push_back(sample);
    ++held_samples_;
  } else {
    ++group.totals.unused.thinned;
  }
}

void SampleCollector::merge(SampleCollector&& later) {
  process_number_ += std::exchange(process_, later.process_) != later.process_ ? 1 : 0;
  held_samples_ += later.held_samples_;
  dropped_launches_ += later.dropped_launches_;
  for (auto& [key, group] : later.groups_) {
    merge_group(groups_[key], key.input, group);
  }
  drop_lightest_groups();
  thin_fullest_octaves();
}

void SampleCollector::merge_group(Group& group, Input input, Group& later) {
  if (std::exchange(group.process_number, process_number_) != process_number_) {
    group.warm_up_in_process = 0;
    group.totals.wave = later.totals.wave;
  }
  for (const Sample& sample : later.maybe_warm_up) {
    if (group.warm_up_in_process < limits_.warm_up) {
      ++group.warm_up_in_process;
      ++group.totals.unused.warm_up;
    } else {
      add_sample(group, input, sample);
    }
  }
  group.launches += later.launches;
  group.totals.take_in(later.totals);
  for (auto& [octaves, theirs] : later.octaves) {
    Octave& own = group.octaves[octaves];
    thin(group, own, theirs.one_in);
    thin(group, theirs, own.one_in);
    own.samples.insert(own.samples.end(), theirs.samples.begin(), theirs.samples.end());
    theirs = {};
  }
}

/// Goes down to one sample in `one_in` launches, unless the octave is that thin already.
void SampleCollector::thin(Group& group, Octave& octave, uint64_t one_in) {
  if (one_in <= octave.one_in) {
    return;
  }
  const uint64_t factor = one_in / std::exchange(octave.one_in, one_in);
  const size_t removed =
      std::erase_if(octave.samples, [&](const Sample&) { return !keeps(factor); });
  octave.samples.shrink_to_fit();
  group.totals.unused.thinned += removed;
  held_samples_ -= removed;
}

void SampleCollector::thin_fullest_octaves() {
  if (held_samples_ <= limits_.most_samples) {
    return;
  }
  for (size_t most = held_samples_ / 2; held_samples_ > limits_.most_samples * 3 / 4; most /= 2) {
    for (auto& [key, group] : groups_) {
      for (auto& [octaves, octave] : group.octaves) {
        thin(group, octave, octave.samples.size() > most ? 2 * octave.one_in : 1);
      }
    }
  }
}

void SampleCollector::drop_lightest_groups() {
  routes_.clear();
  if (groups_.size() <= limits_.most_groups) {
    return;
  }
  std::vector<decltype(groups_)::iterator> order;
  for (auto group = groups_.begin(); group != groups_.end(); ++group) {
    order.push_back(group);
  }
  const auto first_dropped = order.begin() + static_cast<std::ptrdiff_t>(limits_.most_groups);
  std::ranges::nth_element(order, first_dropped, std::greater(),
                           [](const auto& group) { return group->second.totals.seconds; });
  for (const auto& group : std::span(first_dropped, order.end())) {
    dropped_launches_ += group->second.launches;
    for (const auto& [octaves, octave] : group->second.octaves) {
      held_samples_ -= octave.samples.size();
    }
    groups_.erase(group);
  }
}

SampleGroups SampleCollector::finish() && {
  SampleGroups groups;
  for (auto& [key, group] : groups_) {
    std::vector<Sample>& samples = (groups[key] = group.totals).samples;
    for (auto& [octaves, octave] : group.octaves) {
      samples.insert(samples.end(), octave.samples.begin(), octave.samples.end());
      octave = {};
    }
  }
  return groups;
}

}  // namespace kerntap::tool
