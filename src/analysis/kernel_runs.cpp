#include "analysis/kernel_runs.hpp"

#include "read/process_reader.hpp"

namespace kerntap::analysis {
namespace {

KernelRuns& row_of(TraceRuns& rows, const read::Launch& launch) {
  const read::Kernel& definition = definition_of(launch);
  KernelRuns& row = rows[{launch.kernel().backend, definition.name, Shape::of(launch)}];
  const Setup setup = Setup::of(launch);
  row.definition = &definition;
  row.is_on_host = setup.is_on_host();
  row.traits.add(setup);
  return row;
}

}  // namespace

void Traits::add(const Setup& setup) {
  const auto add_known = [](std::set<uint64_t>& values, std::optional<uint64_t> value) {
    if (value) {
      values.insert(*value);
    }
  };
  add_known(registers, setup.resources.registers);
  add_known(shared_bytes, setup.resources.shared_bytes);
  add_known(private_bytes, setup.resources.private_bytes);
  if (!setup.geometry.grid.empty()) {
    geometries.insert(setup.geometry);
  }
  if (setup.work != nullptr) {
    kernels.insert(setup.kernel->name);
  }
  if (setup.device != nullptr) {
    devices.insert(setup.device->name);
  }
  if (!setup.library.empty()) {
    libraries.insert(setup.library);
  }
}

TraceRuns runs_of(read::Trace& trace) {
  TraceRuns rows;
  SetupIndex setups;
  std::vector<KernelRuns*> by_setup;
  const read::Step step = trace.reading();
  for (const auto& process : trace.processes()) {
    const size_t run = trace.run_of(*process);
    for (read::ProcessReader reader(*process, read::InFlight::kReport); reader.advance();) {
      const read::Launch& launch = reader.launch();
      if (launch.kernel().kind != KERNTAP_KIND_KERNEL) {
        continue;
      }
      const std::optional<size_t> number = setups.find(launch);
      if (number == by_setup.size()) {
        by_setup.push_back(&row_of(rows, launch));
      }
      KernelRuns& row = number ? *by_setup[*number] : row_of(rows, launch);
      if (!stands_for_call(launch)) {
        continue;
      }
      ++row.calls;
      if (const auto duration_ns = launch.stated_ns();
          duration_ns && launch.status == read::Status::kDone && !launch.abandoned) {
        row.by_run[run].add(*duration_ns);
      }
    }
  }
  return rows;
}

}  // namespace kerntap::analysis
