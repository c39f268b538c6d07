#include "features/models/samples.hpp"

#include <algorithm>
#include <filesystem>
#include <random>

#include "hardware/occupancy.hpp"
#include "hardware/setup.hpp"
#include "read/process_reader.hpp"

namespace kerntap::tool {
namespace {

using model::Input;

double as_size(std::optional<uint64_t> size) {
  return std::min(static_cast<double>(size.value_or(0)), model::kMaxSize);
}

/// What a launch's time is taken to depend on. Its sizes are all 0 if nothing is known.
std::pair<Input, model::Sizes> input_of(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  if (stated.has_sizes()) {
    return {Input::kSizes, {as_size(stated.m()), as_size(stated.n()), as_size(stated.k())}};
  }
  if (const auto bytes = stated.bytes() ? stated.bytes() : launch.fact(KERNTAP_FACT_BYTES)) {
    return {Input::kBytes, {as_size(bytes)}};
  }
  if (const auto threads = Geometry::of(launch).threads()) {
    return {Input::kThreads, {std::min(*threads, model::kMaxSize)}};
  }
  return {Input::kFlops, {std::min(std::round(stated.flops().value_or(0)), model::kMaxSize)}};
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
  if (launch.kernel().backend != KERNTAP_BACKEND_CPU) {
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

class Sampler {
 public:
  Sampler(SampleGroups& groups, std::string cpu, uint64_t warm_up, size_t most, uint64_t seed)
      : groups_(groups), cpu_(std::move(cpu)), warm_up_(warm_up), most_(most), random_(seed) {}

  void add(const read::Launch& launch) {
    if (!stands_for_call(launch)) {
      return;
    }
    const auto [input, sizes] = input_of(launch);
    SampleGroup& group = group_of(launch, input);
    const int64_t duration_ns = launch.stated_ns().value_or(0);
    if (launch.status != read::Status::kDone || launch.abandoned || duration_ns <= 0) {
      ++group.untimed;
    } else if (++launched_[&group] <= warm_up_) {
      ++group.warm_up;
    } else if (input == Input::kFlops && sizes[0] == 0) {
      ++group.unsized;
    } else if (group.one_in == 1 || random_() % group.one_in == 0) {
      group.samples.push_back({sizes, 1e-9 * static_cast<double>(duration_ns)});
    }
    if (group.samples.size() >= most_) {
      std::erase_if(group.samples, [this](const Sample& /*sample*/) { return random_() % 2 == 0; });
      group.one_in *= 2;
    }
  }

 private:
  SampleGroup& group_of(const read::Launch& launch, Input input) {
    const uint64_t batch = launch.fact(KERNTAP_FACT_BATCH).value_or(1);
    SampleGroup*& group =
        known_[{&definition_of(launch), launch.device, launch.fact(KERNTAP_FACT_TYPES),
                launch.fact(KERNTAP_FACT_DIRECTION), batch, input}];
    if (group == nullptr) {
      group = &groups_[{{name_of(launch), precision_of(launch), device_of(launch, cpu_), batch},
                        input}];
      group->on_cpu = launch.kernel().backend == KERNTAP_BACKEND_CPU;
      const Setup setup = Setup::of(launch);
      if (const auto occupancy = occupancy_of(setup); occupancy && input == Input::kThreads) {
        group->wave = occupancy->wave_blocks * setup.geometry.group_threads().value_or(0);
      }
    }
    return *group;
  }

  SampleGroups& groups_;
  std::string cpu_;
  uint64_t warm_up_;
  size_t most_;
  std::mt19937_64 random_;
  std::map<std::tuple<const read::Kernel*, const read::Device*, std::optional<uint64_t>,
                      std::optional<uint64_t>, uint64_t, Input>,
           SampleGroup*>
      known_;
  std::map<const SampleGroup*, uint64_t> launched_;
};

}  // namespace

void SampleGroup::take_in(const SampleGroup& other) {
  samples.insert(samples.end(), other.samples.begin(), other.samples.end());
  on_cpu = on_cpu || other.on_cpu;
  warm_up += other.warm_up;
  untimed += other.untimed;
  unsized += other.unsized;
}

void add_samples(SampleGroups& groups, read::Trace& trace, uint64_t warm_up, size_t most) {
  const std::string cpu = trace.manifest().value_or(read::Manifest()).cpu;
  const read::Step step = trace.reading("taking samples");
  for (const auto& process : trace.processes()) {
    Sampler sampler(groups, cpu.empty() ? "cpu" : "cpu " + cpu, warm_up, most, process->first_id());
    for (read::ProcessReader reader(*process, read::InFlight::kReport); reader.advance();) {
      sampler.add(reader.launch());
    }
  }
}

void add_samples(SampleGroups& groups, read::SampleTable table) {
  for (auto& [key, rows] : table.rows) {
    SampleGroup group{.samples = std::move(rows),
                      .on_cpu = key.device.empty() || key.device.starts_with("cpu")};
    group.untimed =
        std::erase_if(group.samples, [](const Sample& row) { return row.seconds == 0; });
    const auto input = static_cast<Input>(std::ranges::find(model::kInputNames, key.input) -
                                          model::kInputNames.begin());
    groups[{{key.kernel, key.precision, key.device, key.batch}, input}].take_in(group);
  }
}

void keep_best_inputs(SampleGroups& groups) {
  for (auto kept = groups.begin(); kept != groups.end();) {
    auto next = std::next(kept);
    if (next == groups.end() || next->first.subject != kept->first.subject) {
      kept = next;
      continue;
    }
    if (next->second.samples.size() > kept->second.samples.size()) {
      std::swap(kept, next);
    }
    next->second.unsized += std::exchange(next->second.samples, {}).size();
    kept->second.take_in(next->second);
    groups.erase(next);
  }
}

}  // namespace kerntap::tool
