#include "features/common/notices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "features/collectives/collectives.hpp"
#include "features/common/process_text.hpp"
#include "features/dumps/dumps.hpp"
#include "hardware/backends.hpp"
#include "output/number_runs.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "query/counted_calls.hpp"

namespace kerntap::tool {
namespace {

/// The processes of a job are likely to all have the same gap, so only a few gaps get a notice.
constexpr size_t kMaxGapNotices = 4;

std::string causes_text(const Loss& loss) {
  std::string text;
  for (const int cause : loss.causes) {
    text += fmt::format(" Recording stopped: {}.", cause_text(cause));
  }
  const size_t at_limit = loss.causes.count(format::kReachedMaxSize);
  text += at_limit > 0 ? " Raise that, or keep the newest launches with --keep-last." : "";
  return loss.causes.size() > at_limit ? text + " Choose another place with -o." : text;
}

struct Count {
  uint64_t count;
  std::string_view one;
  std::string_view many;
};

/// Lists the counts that are not zero. The text is empty if all are.
std::string counts_text(std::initializer_list<Count> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, one, many] : counts) {
    if (count > 0) {
      parts.push_back(counted(count, one, many));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

void add_counted_losses(std::vector<std::string>& notices, const Loss& loss) {
  const std::string lost = counts_text(
      {{loss.launches, "launch", "launches"},
       {loss.outcomes, "outcome", "outcomes"},
       {loss.ranges, "range mark", "range marks"},
       {loss.catalog_records, "name, build or clock reading", "names, builds or clock readings"},
       {loss.memory_records, "allocation or free", "allocations or frees"},
       {loss.events, "cache or pool event", "cache or pool events"},
       {loss.host_calls, "host call", "host calls"},
       {loss.dumps, "dump", "dumps"},
       {loss.driver_dropped, "record that the driver dropped", "records that the driver dropped"}});
  if (!lost.empty()) {
    notices.push_back(fmt::format("Lost: {}.{}", lost, causes_text(loss)));
  }
  if (loss.dumps_past_buffer > 0) {
    notices.push_back(fmt::format(
        "Lost: {} that found the buffer full, where each thread's call is one. Enlarge it with "
        "--dump-buffer, or dump fewer blocks.",
        counted(loss.dumps_past_buffer, "dump", "dumps")));
  }
  if (loss.launches_with_unread_dumps > 0) {
    notices.push_back(fmt::format(
        "Lost: the dumps of {}, which were not read from the OpenCL device. They are read when the "
        "program has waited for them, unless the device has faulted.",
        counted(loss.launches_with_unread_dumps, "launch", "launches")));
  }
}

void add_mistakes(std::vector<std::string>& notices, const Mistakes& mistakes) {
  const std::string made = counts_text(
      {{mistakes.unmatched_ends, "unmatched end", "unmatched ends"},
       {mistakes.null_names, "null name", "null names"},
       {mistakes.bad_numbers, "negative or non-finite number", "negative or non-finite numbers"},
       {mistakes.too_deep, "mark nested too deeply", "marks nested too deeply"}});
  if (!made.empty()) {
    notices.push_back(fmt::format("Mistakes in the program's marks: {}.", made));
  }
  std::ranges::transform(mistakes.in_dumps, std::back_inserter(notices), mistake_text);
}

std::vector<std::string> loss_notices(const Loss& loss) {
  std::vector<std::string> notices;
  add_counted_losses(notices, loss);
  if (!loss.overwriting_causes.empty() || (loss.overwritten > 0 && !loss.is_light)) {
    // A real error sorts before a limit that the user set, and matters more. Older traces do not
    // state the cause.
    const std::set<int>& causes = loss.overwriting_causes;
    notices.push_back(fmt::format(
        "The trace holds only the newest part of the run: {} written over, because a process's "
        "file {}.",
        counted(loss.overwritten, "older launch was", "older launches were"),
        overwriting_text(causes.empty() ? format::kReachedMaxSize : *causes.begin())));
  }
  if (loss.overwritten > 0 && loss.is_light && loss.overwriting_causes.empty()) {
    notices.push_back(fmt::format(
        "Light mode keeps only the newest launches, and has only counted the {} before them. "
        "--keep-last sets how much it keeps.",
        count_text(loss.overwritten)));
  }
  if (loss.cut_bytes > 0) {
    notices.push_back(
        fmt::format("The trace was cut short by {}, and the launches there are missing.",
                    bytes_text(loss.cut_bytes)));
  } else if (loss.damaged_bytes > 0) {
    notices.push_back(
        fmt::format("The trace is damaged: {} could not be read, and the launches "
                    "there are missing.",
                    bytes_text(loss.damaged_bytes)));
  }
  if (loss.unreadable_files > 0) {
    notices.push_back(
        fmt::format("Lost: {}, whose header is cut or damaged.",
                    counted(loss.unreadable_files, "process's file", "processes' files")));
  }
  if (const std::vector<uint32_t>& missing = loss.missing_tasks; !missing.empty()) {
    notices.push_back(fmt::format(
        "Missing: {} {} of the job, which did not start, ran without kerntap, or wrote elsewhere. "
        "All ranks need the same -o, on a file system that their hosts share.",
        missing.size() == 1 ? "rank" : "ranks", NumberRuns(missing).text()));
  }
  for (size_t index = 0; index < std::min(loss.gaps.size(), kMaxGapNotices); ++index) {
    notices.push_back(gap_text(loss.gaps[index]));
  }
  if (loss.gaps.size() > kMaxGapNotices) {
    notices.push_back(
        fmt::format("There are {} gaps in all; `kerntap report --format json` lists them.",
                    count_text(loss.gaps.size())));
  }
  return notices;
}

/// Continues the sentence "No launches were recorded".
std::string empty_reason(const read::Trace& trace, const Loss& loss) {
  const read::Manifest manifest = trace.manifest().value_or(read::Manifest());
  const CountedCalls calls = count_calls(trace);
  if (calls.calls > 0) {
    return fmt::format(
        ", only {} of BLAS level 1, which kerntap counts and does not time. Run it with "
        "--blas-level1 to record each call as a launch.",
        counted(calls.calls, "call", "calls"));
  }
  if (loss.filtered + calls.left_out > 0) {
    return fmt::format(
        ": --only {} matched none of {}. A pattern must match a whole name; write '*part*' for "
        "part of one.",
        shell_quote(fmt::to_string(fmt::join(manifest.only, ","))),
        counted(loss.filtered + calls.left_out, "launch", "launches"));
  }
  if (has_collectives(trace)) {
    return ", only calls of NCCL. `kerntap log --events calls` lists them.";
  }
  if (manifest.level == 0) {
    return ": --level 0 records only phases. `kerntap report --by range` shows them.";
  }
  if (manifest.paused || loss.pauses > 0) {
    return ": the program launched nothing while recording was not paused. kerntap_resume() or "
           "cudaProfilerStart() ends a pause.";
  }
  std::set<std::string_view> started;
  for (const auto& process : trace.processes()) {
    for (const read::Note& note : process->catalog().notes()) {
      started.insert(traits_of(note.backend).tap_title);
    }
  }
  if (!started.empty()) {
    return fmt::format(": the program started {} but launched nothing{}.",
                       fmt::join(started, " and "), trace.growing() ? " so far" : "");
  }
  return fmt::format(
      ": no process used a back end that was tapped ({}). If the program should have, it may have "
      "failed first, linked its BLAS statically, left its work to the background, or launched as "
      "another user or with another environment (sudo, ssh, a container). `kerntap doctor` checks "
      "this machine.",
      fmt::join(manifest.taps, ", "));
}

}  // namespace

std::string labels_text(const std::set<std::string>& labels) {
  return elide_end(printable(fmt::to_string(fmt::join(labels, ", "))), 400);
}

std::string untimed_notice(const read::Trace& trace, const Calls& calls) {
  const std::string fact =
      calls.untimed == calls.all
          ? "Device times were not taken"
          : fmt::format("All times and shares leave out {}, whose device times were not taken",
                        counted(calls.untimed, "launch", "launches"));
  if (!trace.manifest().value_or(read::Manifest()).light) {
    return fact + ", for the reason in the line that begins with \"Gap\".";
  }
  return fact + ", because the program was recorded with --light. " +
         (trace.growing()
              ? "`kerntap time` takes them for a few seconds or steps."
              : "To get them, record it without that, or run `kerntap time` while it runs.");
}

std::string cause_text(int cause) {
  return cause == format::kReachedMaxSize ? "a process's file reached --max-size"
                                          : std::strerror(cause);
}

std::string overwriting_text(int cause) {
  if (cause == format::kReachedMaxSize) {
    return "reached its size limit, which is 4 GiB unless --keep-last sets another";
  }
  return fmt::format("could grow no more ({})", std::strerror(cause));
}

std::string gap_text(const Gap& gap) {
  const std::string detail = printable(gap.note.detail);
  const std::string_view api = traits_of(gap.note.backend).tap_title;
  const std::string process =
      gap.process != nullptr ? process_text(*gap.process) : fmt::format("process {}", gap.pid);
  switch (gap.note.code) {
    case KERNTAP_NOTE_GAVE_WAY:
      return fmt::format(
          "Gap: {} has a CUPTI profiler of its own ({}), so kerntap gave way at {}. Its {} "
          "launches from then on are not recorded; run without that profiler to see them.",
          process, detail, duration_text(gap.note.time_ns), api);
    case KERNTAP_NOTE_NO_LIBRARY:
      return fmt::format(
          "Gap: {} was not traced in {}, because {} was not found. Install the CUDA "
          "toolkit's CUPTI, or set KERNTAP_CUPTI to its path.",
          api, process, detail);
    case KERNTAP_NOTE_NO_TIMES:
      return fmt::format("Gap: {} of {} could not be profiled, so its launches have no times.",
                         detail, process);
    case KERNTAP_NOTE_NOT_TAPPED:
      return fmt::format("Gap: {} ran without all or part of the BLAS tap: {}.", process, detail);
    case KERNTAP_NOTE_NO_MARKERS:
      return fmt::format("Gap: {} has no progress markers from {} on, so `blame` can say less: {}.",
                         process, duration_text(gap.note.time_ns), detail);
    case KERNTAP_NOTE_UNTIMED:
      return fmt::format(
          "Gap: from {} on, the {} launches of {} are recorded without their times: {}.",
          duration_text(gap.note.time_ns), api, process, detail);
    case KERNTAP_NOTE_DEVICE_LAUNCHES:
      return fmt::format(
          "Gap: {} may launch kernels from the device, through {}. CUPTI does not report those, so "
          "they are not recorded and their time is in no total.",
          process, detail);
    case KERNTAP_NOTE_NO_PYTHON_LINES:
      return fmt::format(
          "Gap: the launches of {} have no Python lines, because it runs {}. kerntap can read the "
          "frames of CPython 3.9 to 3.14.",
          process, detail);
    case KERNTAP_NOTE_NO_SHAPES:
      return fmt::format("Gap: --shapes has no effect in {}, because {}.", process, detail);
    case KERNTAP_NOTE_NO_DUMPS:
      return fmt::format("Gap: {} ran a kernel on {} without recording its dumps: {}.", process,
                         api, detail);
    default:
      return fmt::format("Gap: {} was not traced in {}: {}. Run `kerntap doctor`.", api, process,
                         detail);
  }
}

std::vector<std::string> notices(const read::Trace& trace, const Loss& loss, bool empty) {
  std::vector<std::string> all = loss_notices(loss);
  if (empty && trace.dump_labels().empty()) {
    const std::string reason = all.empty() ? empty_reason(trace, loss) : ", for the reason below.";
    all.insert(all.begin(), "No launches were recorded" + printable(reason));
  }
  add_mistakes(all, loss.mistakes);
  return all;
}

}  // namespace kerntap::tool
