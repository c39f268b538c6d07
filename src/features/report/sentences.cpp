#include "features/report/sentences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "features/blame/blame.hpp"
#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "features/common/shared_columns.hpp"
#include "features/report/tables.hpp"
#include "hardware/backends.hpp"
#include "output/number_runs.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "query/group_by.hpp"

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
    return !traits_of(row.kernel->backend).is_host && row.costs.flops && row.calls.unknown > 0;
  });
  // Light mode's totals are of the whole run, but only the launches that it kept have flops.
  const bool lacks_flops =
      summary.lacks_flops || (summary.whole_run && summary.loss.overwritten > 0);
  const std::string text = (lacks_flops ? "at least " : "") + flops_text(summary.flops) +
                           (may_not_have_run ? " issued" : "");
  return is_partial(summary.flops_coverage)
             ? fmt::format("{} (known for {} of the kernel time)", text,
                           coverage_text(summary.flops_coverage.value_or(0)))
             : text;
}

std::string clocks_text(const Clocks& clocks) {
  const std::string front =
      fmt::format("Times on the {} hosts are lined up by their wall clocks", clocks.hosts);
  const char* back = "Durations do not depend on that.";
  if (clocks.within_ns) {
    return fmt::format("{}, which their time services hold within {} of each other. {}", front,
                       duration_text(clocks.within_ns), back);
  }
  if (clocks.unsynchronized > 0) {
    return fmt::format(
        "{}, but no time service keeps {} of those right, so they may be far apart. {}", front,
        clocks.unsynchronized, back);
  }
  return fmt::format("{}, and the trace does not say how well those agree. {}", front, back);
}

std::string narrowing_sentence(const Summary& summary) {
  if (summary.calls.all == 0) {
    return "No launch meets the filters.";
  }
  std::string text = "This report is filtered, and covers only the selected launches.";
  if (summary.narrowing >= Narrowing::kToRanges && !summary.devices.empty()) {
    text += " A device counts as idle whenever none of those ran on it.";
  }
  if (summary.omits_counted_calls) {
    text += " The counted calls of BLAS level 1 cannot be filtered, and are left out.";
  }
  return text;
}

std::string left_out_sentence(const LeftOutRows& rows) {
  std::string table(rows.table == "imbalance" ? "each process's kernels" : rows.table);
  std::ranges::replace(table, '_', ' ');
  std::string text = fmt::format(
      "The table of {} is too long to keep whole. It has every row with over 1/{} of the time, and "
      "some of the others. A row may lack a few of its launches.",
      table, count_text(kMostGroupedRows / 2));
  if (rows.calls > 0) {
    text += fmt::format(" It leaves out {} of ranges.",
                        counted(rows.calls.value_or(0), "call", "calls"));
  }
  if (rows.launches > 0) {
    text += fmt::format(
        " The rows that are left out have {}, which took {} ({} of the time in kernels).",
        counted(rows.launches, "launch", "launches"), duration_text(rows.self_ns),
        percent_text(rows.share));
  }
  return text + " Filters such as --name and --from narrow the report.";
}

}  // namespace

std::vector<std::string> report_totals(const Summary& summary) {
  const bool has_more_kernels =
      std::ranges::count(summary.left_out, "kernels", &LeftOutRows::table) > 0;
  std::vector<std::string> parts = {
      counted(summary.calls.all,
              summary.narrowing == Narrowing::kNone ? "launch" : "selected launch",
              summary.narrowing == Narrowing::kNone ? "launches" : "selected launches"),
      has_more_kernels ? fmt::format("over {} kernels", count_text(kMostGroupedRows))
                       : counted(summary.kernels.size(), "kernel", "kernels")};
  if (const auto& run = summary.whole_run) {
    parts = {counted(run->launches, "launch", "launches"),
             counted(run->kernels, "kernel", "kernels")};
    if (summary.loss.overwritten > 0) {
      parts.push_back(
          fmt::format("the newest {} kept", counted(summary.calls.all, "launch", "launches")));
    }
  }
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
  add(summary.calls.untimed < summary.calls.all ? summary.calls.untimed : 0, "not timed");
  add(summary.whole_run ? 0 : summary.loss.overwritten, "older ones written over");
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

std::vector<std::string> report_notices(const Summary& summary) {
  const bool is_whole = summary.narrowing == Narrowing::kNone;
  std::vector<std::string> all;
  if (!is_whole) {
    all.push_back(narrowing_sentence(summary));
  }
  if (summary.calls.untimed > 0) {
    all.push_back(untimed_notice(*summary.trace, summary.calls));
  }
  if (const auto& manifest = summary.trace->manifest(); manifest && manifest->excerpt) {
    const auto [from_ns, to_ns] = manifest->excerpt->issue_times;
    all.push_back(
        fmt::format("This trace has the {} that `kerntap time` timed, from {} into the run.",
                    duration_text(format::wrapping_sub(to_ns, from_ns)), duration_text(from_ns)));
  }
  std::ranges::transform(summary.left_out, std::back_inserter(all), left_out_sentence);
  if (!summary.origins.is_whole) {
    all.emplace_back(
        "The launches come from too many places to keep them all. A row may have more lines, "
        "operators or kernels than are counted beside it, and a small row may show none.");
  }
  if (std::ranges::any_of(summary.devices, [](const DeviceSummary& row) {
        return row.time && !row.time->is_exact;
      })) {
    all.emplace_back(
        "A device ran too many launches of different processes to match them all in time. Its busy "
        "time may count some of their overlap twice.");
  }
  std::ranges::move(notices(*summary.trace, summary.loss, is_whole && summary.calls.all == 0),
                    std::back_inserter(all));
  return all;
}

std::vector<std::string> failure_sentences(const read::Trace& trace) {
  std::map<std::string, std::vector<uint32_t>> ranks_by_ending;
  for (const read::Program& program : read::programs_of(trace)) {
    if (program.failed_by_itself()) {
      std::vector<uint32_t>& ranks = ranks_by_ending[ending_text(program.ending)];
      ranks.resize(ranks.size() + (program.task ? 1 : 0), program.task.value_or(0));
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [ending, ranks] : ranks_by_ending) {
    const char* whose = ranks.size() == 1 ? " of rank " : " of ranks ";
    sentences.push_back(fmt::format("The program{}{} {}.", ranks.empty() ? "" : whose,
                                    NumberRuns(ranks).text(), ending));
  }
  return sentences;
}

std::vector<std::string> job_sentences(const Summary& summary) {
  std::vector<std::string> sentences;
  const Imbalance& imbalance = summary.imbalance;
  const Balance& all = imbalance.all;
  const bool is_asked = summary.is_by_process();
  const bool has_nccl = std::ranges::any_of(
      summary.processes, [](const ProcessSummary& one) { return one.collective_ns > 0; });
  if (const auto ratio = all.ratio(); ratio && all.slowest != nullptr &&
                                      imbalance.workers.size() > 1 &&
                                      (is_asked || imbalance.is_of_ranks)) {
    sentences.push_back(fmt::format(
        "The slowest is {}{}: {} in kernels{}, {:.2f}× the mean of {} {}. Even shares would save "
        "it {}.{}",
        worker_text(*all.slowest),
        summary.clocks.hosts > 1 ? " on " + printable(all.slowest->host()) : "",
        duration_text(all.max_ns), has_nccl ? " other than NCCL's" : "", *ratio,
        count_text(imbalance.workers.size()), imbalance.is_of_ranks ? "ranks" : "processes",
        duration_text(all.excess_ns()),
        is_asked ? "" : " `kerntap report --by process` has this for each kernel."));
  }
  if (summary.clocks.hosts > 1) {
    sentences.push_back(clocks_text(summary.clocks));
  }
  return sentences;
}

std::string outside_sentence(const Summary& summary) {
  constexpr int64_t kLeastOutsideNs = 500'000'000;  // More than most programs take to start.
  const Loss& loss = summary.loss;
  const auto processes = listed_processes(summary, SIZE_MAX);
  const std::optional<read::Manifest>& manifest = summary.trace->manifest();
  if (summary.view == View::kIdle || summary.narrowing != Narrowing::kNone ||
      processes.size() != 1 || !summary.devices.empty() || !manifest || manifest->command.empty() ||
      manifest->paused || manifest->level || manifest->excerpt || summary.trace->runs() > 1 ||
      loss.filtered + loss.overwritten + loss.pauses + loss.launches + summary.calls.unknown > 0) {
    return "";
  }
  const int64_t inside_ns = processes.front()->kernel_ns.value_or(0);
  const int64_t outside_ns = processes.front()->last_end_ns - inside_ns;
  return outside_ns < std::max(inside_ns, kLeastOutsideNs)
             ? ""
             : fmt::format(
                   "Kernels took only {} of the {} up to the last one's end, and the shares are of "
                   "their time alone. `kerntap report --by idle` shows where the time between them "
                   "went.",
                   duration_text(inside_ns), duration_text(inside_ns + outside_ns));
}

std::string builds_sentence(const Summary& summary) {
  Calls calls;
  int64_t total_ns = 0;
  for (const auto& [process, build] : summary.builds) {
    calls.add(build->status());
    total_ns = saturating_add(total_ns, build->duration_ns);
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
