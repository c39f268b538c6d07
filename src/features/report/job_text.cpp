#include "features/report/job_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "features/blame/verdict.hpp"
#include "features/common/process_text.hpp"
#include "output/number_runs.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

bool is_by_process(const Summary& summary) {
  return summary.view == View::kProcess || summary.view == View::kPage;
}

std::string short_ending(const read::Ending& ending) {
  using Kind = read::Ending::Kind;
  switch (ending.kind) {
    case Kind::kRunning:
      return "running";
    case Kind::kExited:
      return fmt::format("exit {}", ending.number);
    case Kind::kSignalled:
      return fmt::format("signal {}", ending.number);
    case Kind::kReplaced:
      return "exec";
    case Kind::kUnknown:
      break;
  }
  return kUnknownText;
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

}  // namespace

void add_balance(Layout<Balance>& layout, const Imbalance& imbalance) {
  const auto time = [](int64_t Balance::* which) {
    return [which](const Balance& row) {
      return row.slowest != nullptr ? duration_text(row.*which) : kUnknownText;
    };
  };
  layout.add({"CALLS", false, 3}, [](const Balance& row) { return count_text(row.calls); });
  layout.add_unless_all(count_text(imbalance.workers.size()), {"RAN ON", false, 2},
                        [](const Balance& row) { return count_text(row.workers); });
  layout.add({"MIN", false, 4}, time(&Balance::min_ns));
  layout.add({"MEAN", false, 1}, time(&Balance::mean_ns));
  layout.add({"MAX"}, time(&Balance::max_ns));
  layout.add({"MAX/MEAN"}, [](const Balance& row) {
    const auto ratio = row.ratio();
    return ratio ? fmt::format("{:.2f}×", *ratio) : kUnknownText;
  });
  layout.add({"SLOWEST", true}, [](const Balance& row) {
    return row.slowest != nullptr ? worker_text(*row.slowest) : kUnknownText;
  });
}

std::vector<const ProcessSummary*> listed_processes(const Summary& summary, size_t max_rows) {
  std::vector<const ProcessSummary*> rows;
  for (const ProcessSummary& row : summary.processes) {
    if (is_by_process(summary) || summary.calls.all == 0 || row.calls.all > 0 ||
        row.process->is_in_job() || row.ending.is_failure()) {
      rows.push_back(&row);
    }
  }
  if (rows.size() > max_rows) {
    std::ranges::stable_sort(rows, std::greater(),
                             [](const ProcessSummary* row) { return row->weight(); });
  }
  std::ranges::sort(std::span(rows).first(std::min(rows.size(), max_rows)), {},
                    [](const ProcessSummary* row) { return std::pair(row->process->rank(), row); });
  return rows;
}

void add_process_columns(Layout<const ProcessSummary*>& layout, const Summary& summary) {
  using Row = const ProcessSummary*;
  if (summary.imbalance.is_of_ranks) {
    layout.add({"RANK"}, [](Row row) {
      const auto rank = row->process->rank();
      return rank ? std::to_string(*rank) : kUnknownText;
    });
  }
  if (summary.clocks.hosts > 1) {
    layout.add({"HOST", true, 2}, [](Row row) { return printable(row->process->host()); });
  }
  layout.add({"PID"}, [](Row row) { return std::to_string(row->process->pid()); });
  layout.add({"LAUNCHES"}, [](Row row) { return count_text(row->calls.all); });
  layout.add({"IN KERNELS", false, 1}, [](Row row) { return duration_text(row->kernel_ns); });
  if (is_by_process(summary) ||
      std::ranges::any_of(layout.rows(), [](Row row) { return row->ending.is_failure(); })) {
    layout.add({"ENDED", true, 3}, [](Row row) { return short_ending(row->ending); });
  }
  layout.add({"PROCESS", true},
             [](Row row) { return printable(command_line(row->process->command())); });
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
  const bool is_asked = is_by_process(summary);
  if (const auto ratio = all.ratio(); ratio && all.slowest != nullptr &&
                                      imbalance.workers.size() > 1 &&
                                      (is_asked || imbalance.is_of_ranks)) {
    sentences.push_back(fmt::format(
        "The slowest is {}{}: {} in kernels, {:.2f}× the mean of {} {}. Even shares would save it "
        "{}.{}",
        worker_text(*all.slowest),
        summary.clocks.hosts > 1 ? " on " + printable(all.slowest->host()) : "",
        duration_text(all.max_ns), *ratio, count_text(imbalance.workers.size()),
        imbalance.is_of_ranks ? "ranks" : "processes", duration_text(all.excess_ns()),
        is_asked ? "" : " `kerntap report --by process` has this for each kernel."));
  }
  if (summary.clocks.hosts > 1) {
    sentences.push_back(clocks_text(summary.clocks));
  }
  return sentences;
}

}  // namespace kerntap::tool
