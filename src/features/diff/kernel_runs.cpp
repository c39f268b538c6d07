#include "features/diff/kernel_runs.hpp"

#include <algorithm>

#include "features/diff/wall_time.hpp"
#include "query/counted_calls.hpp"
#include "query/loss.hpp"
#include "query/ranges.hpp"
#include "read/ending.hpp"
#include "read/process_reader.hpp"

namespace kerntap::tool {
namespace {

// The quantile of its calls that is a kernel's usual time in a run. On the host, other programs add
// time to most calls.
constexpr double kHostQuantile = 0.1;
constexpr double kDeviceQuantile = 0.5;

/// Among the routines with three sizes, only a matrix product takes this many flops.
bool is_matrix_product(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  double terms = static_cast<double>(launch.fact(KERNTAP_FACT_BATCH).value_or(1));
  for (const std::optional<uint64_t> size : {stated.m(), stated.n(), stated.k()}) {
    terms *= static_cast<double>(size.value_or(0));
  }
  return terms > 0 && (stated.flops() == 2 * terms || stated.flops() == 8 * terms);
}

void add_to(RunTimes& times, size_t run, std::optional<int64_t> time_ns) {
  if (time_ns) {
    times[run].measured_ns += static_cast<double>(*time_ns);
  }
}

class RunReader {
 public:
  explicit RunReader(read::Trace& trace) : trace_(trace) {
    const bool is_cut_short = read::is_cut_short(trace);
    const bool has_earlier_runs = trace.runs() > 1;
    all_.runs = is_cut_short && has_earlier_runs ? trace.runs() - 1 : trace.runs();
    all_.is_partial = is_cut_short && !has_earlier_runs;
    tallies_.resize(all_.runs);
  }

  void read(read::Process& process) {
    const size_t run = trace_.run_of(process);
    if (run >= all_.runs) {
      return;
    }
    RunTally& tally = tallies_[run];
    ProcessTime time(process);
    const auto on_range = [&](const read::RangeSpan& span) {
      tally.in_kernels.add(span);
      time.add(span);
    };
    for (read::ProcessReader reader(process, read::InFlight::kReport, {.on_range = on_range});
         reader.advance();) {
      const read::Launch& launch = reader.launch();
      time.add(launch);
      ++launches_;
      untimed_ += !launch.duration_ns && launch.status != read::Status::kFailed ? 1 : 0;
      if (launch.kernel().kind == KERNTAP_KIND_KERNEL) {
        tally.in_kernels.add(launch);
        add_kernel(launch, run);
      } else {
        tally.in_transfers.add(launch);
        add_to(all_.whole.transfers, run, launch.self_ns());
      }
    }
    tally.wall.add(time);
  }

  TraceRuns finish() {
    add_up_kernels();
    for (size_t run = 0; run < tallies_.size(); ++run) {
      add_scopes(run);
    }
    for (RunTimes* times : {&all_.whole.transfers, &all_.whole.wall, &all_.warm_wall, &all_.tail}) {
      discount_disturbance(*times);
    }
    for (auto& [path, scope] : all_.ranges) {
      for (RunTimes* times : {&scope.kernels, &scope.transfers, &scope.wall}) {
        discount_disturbance(*times);
      }
    }
    all_.counted_calls =
        static_cast<double>(count_calls(trace_, all_.runs).calls) / static_cast<double>(all_.runs);
    const Loss loss = measure_loss(trace_);
    all_.is_partial |=
        loss.launches + loss.overwritten + loss.driver_dropped + untimed_ > launches_ / 100 ||
        !loss.missing_tasks.empty() || std::ranges::any_of(loss.gaps, [](const Gap& gap) {
          return gap.note.code == KERNTAP_NOTE_GAVE_WAY;
        });
    return std::move(all_);
  }

 private:
  struct RunTally {
    RangeTally in_kernels;
    RangeTally in_transfers;
    WallTime wall;
  };

  KernelRuns& row_of(const read::Launch& launch) {
    const read::Kernel& definition = definition_of(launch);
    const auto [entry, is_new] =
        all_.kernels.try_emplace({launch.kernel().backend, definition.key(), Shape::of(launch)});
    KernelRuns& row = entry->second;
    const Setup setup = Setup::of(launch);
    row.order = is_new ? all_.kernels.size() - 1 : row.order;
    row.definition = &definition;
    row.is_on_host = setup.is_on_host();
    row.is_product = row.is_product || is_matrix_product(launch);
    row.traits.add(setup);
    return row;
  }

  void add_kernel(const read::Launch& launch, size_t run) {
    const std::optional<size_t> number = setups_.find(launch);
    if (number == by_setup_.size()) {
      by_setup_.push_back(&row_of(launch));
    }
    KernelRuns& row = number ? *by_setup_[*number] : row_of(launch);
    add_to(row.total, run, launch.self_ns());
    if (!stands_for_call(launch)) {
      return;
    }
    ++row.calls;
    if (const auto duration_ns = launch.stated_ns();
        duration_ns && launch.status == read::Status::kDone && !launch.abandoned) {
      row.by_run[run].durations.add(*duration_ns);
    }
  }

  void add_up_kernels() {
    double host_ns = 0;
    double all_ns = 0;
    for (auto& [key, row] : all_.kernels) {
      for (auto& [run, time] : row.total) {
        time.undisturbed_ns = time.measured_ns;
        host_ns += row.is_on_host ? time.measured_ns : 0;
        all_ns += time.measured_ns;
      }
      for (auto& [run, calls] : row.by_run) {
        Durations& durations = calls.durations;
        calls.usual_ns = static_cast<double>(
            durations.quantile(row.is_on_host ? kHostQuantile : kDeviceQuantile));
        if (row.is_on_host && durations.total_ns() > 0) {
          row.total[run].undisturbed_ns *= calls.usual_ns * static_cast<double>(durations.size()) /
                                           static_cast<double>(durations.total_ns());
        }
      }
      for (const auto& [run, time] : row.total) {
        all_.whole.kernels[run] += time;
      }
    }
    all_.is_on_host = host_ns > all_ns / 4;
  }

  void add_scopes(size_t run) {
    RunTally& tally = tallies_[run];
    const int64_t start_ns = trace_.run_start_ns(run);
    const auto wall_ns =
        tally.wall.since(trace_.was_made_by_run() ? std::optional(start_ns) : std::nullopt);
    add_to(all_.whole.wall, run, wall_ns);
    if (const auto end_ns = trace_.run_end_ns(run)) {
      const int64_t all_ns = format::wrapping_sub(*end_ns, start_ns);
      add_to(all_.tail, run, std::max(all_ns, wall_ns.value_or(0)) - wall_ns.value_or(0));
    }
    add_to(all_.warm_wall, run, tally.wall.warm_ns());
    for (const RangeSummary& range : tally.in_kernels.finish()) {
      if (range.path) {
        ScopeRuns& scope = all_.ranges[range.path->text()];
        add_to(scope.kernels, run, range.self_ns);
        add_to(scope.wall, run, range.wall_ns);
      }
    }
    for (const RangeSummary& range : tally.in_transfers.finish()) {
      if (range.path) {
        add_to(all_.ranges[range.path->text()].transfers, run, range.self_ns);
      }
    }
  }

  /// Whatever slowed a run's kernels on the host is taken to have slowed the rest of it as much.
  void discount_disturbance(RunTimes& times) {
    for (auto& [run, time] : times) {
      const auto kernels = all_.whole.kernels.find(run);
      const bool is_known = kernels != all_.whole.kernels.end() && kernels->second.measured_ns > 0;
      time.undisturbed_ns =
          time.measured_ns *
          (is_known ? kernels->second.undisturbed_ns / kernels->second.measured_ns : 1);
    }
  }

  read::Trace& trace_;
  TraceRuns all_;
  std::vector<RunTally> tallies_;
  SetupIndex setups_;
  std::vector<KernelRuns*> by_setup_;
  uint64_t launches_ = 0;
  uint64_t untimed_ = 0;
};

}  // namespace

void Traits::add(const Setup& setup) {
  const auto add_known = [](std::set<uint64_t>& values, std::optional<uint64_t> value) {
    if (value) {
      values.insert(*value);
    }
  };
  routines.insert((setup.work != nullptr ? setup.work : setup.kernel)->name);
  if (!setup.sizes.types.empty()) {
    types.insert(setup.sizes.types);
  }
  if (const read::Kernel& kernel = *setup.kernel; kernel.facts.find(KERNTAP_FACT_CODE)) {
    builds.insert(kernel.variant.empty() ? kernel.code : kernel.variant);
  }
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
  RunReader reader(trace);
  const read::Step step = trace.reading();
  for (const auto& process : trace.processes()) {
    reader.read(*process);
  }
  return reader.finish();
}

}  // namespace kerntap::tool
