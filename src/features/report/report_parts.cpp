#include "features/report/report_parts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "features/common/rate_text.hpp"
#include "features/report/job_text.hpp"
#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {

namespace {

/// A helper that never launched, such as MPI's daemon, may outlive the program for a moment.
bool may_get_launches(const Summary& summary) {
  const auto is_launching = [](const ProcessSummary& row) {
    return row.process->alive() && row.calls.all > 0;
  };
  return summary.trace->growing() &&
         (summary.calls.all == 0 || read::leading_program(*summary.trace).pid == 0 ||
          !summary.trace->tasks().empty() || std::ranges::any_of(summary.processes, is_launching));
}

size_t live_processes(const Summary& summary) {
  return static_cast<size_t>(std::ranges::count_if(
      summary.processes, [](const ProcessSummary& row) { return row.process->alive(); }));
}

std::string total_flops_text(const Summary& summary) {
  // A device launch with no known outcome may still have been in its queue when the program crashed
  // or was killed. The total includes its flops, so the text must not claim that they all ran.
  const bool may_not_have_run = std::ranges::any_of(summary.kernels, [](const KernelSummary& row) {
    return row.kernel->backend != KERNTAP_BACKEND_CPU && row.costs.flops && row.calls.unknown > 0;
  });
  const std::string text = (summary.lacks_flops ? "at least " : "") + flops_text(summary.flops) +
                           (may_not_have_run ? " issued" : "");
  return is_partial(summary.flops_coverage)
             ? fmt::format("{} (known for {} of the kernel time)", text,
                           coverage_text(summary.flops_coverage.value_or(0)))
             : text;
}

}  // namespace

std::vector<std::string> report_totals(const Summary& summary) {
  std::vector<std::string> parts = {counted(summary.calls.all, "launch", "launches"),
                                    counted(summary.kernels.size(), "kernel", "kernels")};
  const auto add = [&parts](uint64_t count, std::string_view what) {
    if (count > 0) {
      parts.push_back(fmt::format("{} {}", count_text(count), what));
    }
  };
  if (summary.counted.calls > 0) {
    parts.push_back(counted(summary.counted.calls, "counted call", "counted calls"));
  }
  if (summary.flops) {
    parts.push_back(total_flops_text(summary));
  }
  add(summary.trace->runs() > 1 ? summary.trace->runs() : 0, "runs");
  const size_t ranks = summary.imbalance.is_of_ranks ? summary.imbalance.workers.size() : 0;
  if (ranks > 0) {
    parts.push_back(counted(ranks, "rank", "ranks"));
  }
  const size_t processes = listed_processes(summary, SIZE_MAX).size();
  add(processes > std::max<size_t>(ranks, 1) ? processes : 0, "processes");
  add(summary.clocks.hosts > 1 ? summary.clocks.hosts : 0, "hosts");
  add(summary.calls.failed, "failed");
  add(summary.calls.unknown, "with no known outcome");
  add(summary.untimed, "finished with no known time");
  add(summary.loss.filtered, "left out by --only");
  add(summary.loss.overwritten, "older ones written over");
  if (summary.loss.pauses > 0) {
    parts.push_back("paused " + counted(summary.loss.pauses, "time", "times"));
  }
  if (may_get_launches(summary)) {
    parts.emplace_back("still being written");
  } else if (const size_t idle = live_processes(summary); idle > 0) {
    parts.push_back(counted(idle, "process", "processes") + " still running with no launch yet");
  }
  return parts;
}

Table transfer_table(const Summary& summary, size_t width) {
  Table table({{"CALLS"}, {"TOTAL", false, 1}, {"BYTES", false, 2}, {"RATE"}, {"TRANSFER", true}},
              4, width);
  for (const TransferSummary& row : summary.transfers) {
    std::string label = fmt::format("{} {}", read::name_of(row.backend),
                                    row.direction.value_or(read::name_of(row.kind)));
    std::ranges::replace(label, '_', ' ');
    table.add_row({count_text(row.calls.all), duration_text(row.total_ns), bytes_text(row.bytes),
                   rate_text(row.rate.per_second()), label});
  }
  return table;
}

Table device_table(const Summary& summary, size_t width) {
  const bool several_hosts = summary.devices.front().host != summary.devices.back().host;
  Table table({{"BUSY"}, {"IDLE"}, {"USE", false, 2}, {"PEAK MEMORY", false, 1}, {"DEVICE", true}},
              4, width);
  for (const DeviceSummary& row : summary.devices) {
    const std::string label = printable(
        fmt::format("{}{}{}:{} {}", several_hosts ? row.host : "", several_hosts ? " " : "",
                    read::name_of(row.device->backend), row.device->index, row.device->name));
    if (row.time && row.time->busy_ns > 0) {
      const auto busy_ns = static_cast<double>(row.time->busy_ns);
      table.add_row({duration_text(row.time->busy_ns), duration_text(row.time->idle_ns),
                     percent_text(busy_ns / (busy_ns + static_cast<double>(row.time->idle_ns))),
                     bytes_text(row.peak_bytes), label});
    } else {
      table.add_row({kUnknownText, kUnknownText, kUnknownText, bytes_text(row.peak_bytes), label});
    }
  }
  return table;
}

Listing process_table(const Summary& summary, size_t width, size_t max_rows) {
  const std::vector<const ProcessSummary*> rows = listed_processes(summary, max_rows);
  Layout layout(rows, max_rows);
  add_process_columns(layout, summary);
  return layout.listing(width, "`kerntap report --by process`");
}

std::string outside_line(const Summary& summary) {
  constexpr int64_t kLeastOutsideNs = 500'000'000;  // More than most programs take to start.
  const Loss& loss = summary.loss;
  const auto processes = listed_processes(summary, SIZE_MAX);
  const std::optional<read::Manifest>& manifest = summary.trace->manifest();
  if (processes.size() != 1 || !summary.devices.empty() || !manifest || manifest->command.empty() ||
      manifest->paused || manifest->level || summary.trace->runs() > 1 ||
      loss.filtered + loss.overwritten + loss.pauses + loss.launches + summary.calls.unknown > 0) {
    return "";
  }
  const int64_t inside_ns = processes.front()->kernel_ns.value_or(0);
  const int64_t outside_ns = processes.front()->last_end_ns - inside_ns;
  return outside_ns < std::max(inside_ns, kLeastOutsideNs)
             ? ""
             : fmt::format(
                   "Kernels took only {} of the {} up to the last one's end, and the shares are of "
                   "their time alone. Marks or a sampling profiler can show the rest.",
                   duration_text(inside_ns), duration_text(inside_ns + outside_ns));
}

std::string builds_line(const read::Trace& trace) {
  Calls calls;
  int64_t total_ns = 0;
  for (const auto& process : trace.processes()) {
    for (const read::Build& build : process->catalog().builds()) {
      calls.add(build.status());
      total_ns = saturating_add(total_ns, build.duration_ns);
    }
  }
  if (calls.all == 0) {
    return "";
  }
  return fmt::format("{} took {}{}; `kerntap log --builds` shows {}.",
                     counted(calls.all, "program build", "program builds"), duration_text(total_ns),
                     calls.failed > 0 ? ", and " + count_text(calls.failed) + " failed" : "",
                     calls.all == 1 ? "it" : "them");
}

}  // namespace kerntap::tool
