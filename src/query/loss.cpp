#include "query/loss.hpp"

#include <algorithm>
#include <ranges>

namespace kerntap::tool {

namespace {

void add_counters(Loss& loss, const std::array<uint64_t, 32>& counters) {
  loss.launches += counters[KERNTAP_COUNTER_LOST_LAUNCHES];
  loss.outcomes += counters[KERNTAP_COUNTER_LOST_OUTCOMES];
  loss.ranges += counters[KERNTAP_COUNTER_LOST_RANGES];
  loss.catalog_records += counters[KERNTAP_COUNTER_LOST_CATALOG];
  loss.driver_dropped += counters[KERNTAP_COUNTER_DRIVER_DROPPED];
  loss.memory_records += counters[KERNTAP_COUNTER_LOST_MEMORY];
  loss.events += counters[KERNTAP_COUNTER_LOST_EVENTS];
  loss.host_calls += counters[KERNTAP_COUNTER_LOST_HOST_CALLS];
  loss.dumps += counters[KERNTAP_COUNTER_LOST_DUMPS];
  loss.dumps_past_buffer += counters[KERNTAP_COUNTER_DUMPS_PAST_BUFFER];
  loss.launches_with_unread_dumps += counters[KERNTAP_COUNTER_UNREAD_DUMPS];
  loss.filtered += counters[KERNTAP_COUNTER_FILTERED];
  loss.pauses += counters[KERNTAP_COUNTER_PAUSES];
  loss.mistakes.unmatched_ends += counters[KERNTAP_COUNTER_UNMATCHED_ENDS];
  loss.mistakes.null_names += counters[KERNTAP_COUNTER_NULL_NAMES];
  loss.mistakes.bad_numbers += counters[KERNTAP_COUNTER_BAD_NUMBERS];
  loss.mistakes.too_deep += counters[KERNTAP_COUNTER_TOO_DEEP];
}

void add_dumps(Loss& loss, const read::DumpIndex& dumps) {
  loss.dumps_past_buffer += dumps.scanner().lost_in_buffers();
  loss.damaged_bytes += dumps.scanner().damaged_bytes();
  for (const read::DumpMistake& mistake : dumps.mistakes()) {
    const auto is_same = [&mistake](const read::DumpMistake& known) {
      return known.label == mistake.label && known.line == mistake.line &&
             known.what.subject == mistake.what.subject;
    };
    if (std::ranges::none_of(loss.mistakes.in_dumps, is_same)) {
      loss.mistakes.in_dumps.push_back(mistake);
    }
  }
}

std::vector<uint32_t> missing_tasks(const read::Trace& trace) {
  const std::vector<read::Task> tasks = trace.tasks();
  // An elastic job grows, and some launchers give no count at all.
  uint32_t expected = trace.manifest().value_or(read::Manifest()).tasks;
  for (const read::Task& task : tasks) {
    expected = std::max(
        {expected, task.number, std::min(task.status.tasks, format::TaskStatus::kMaxTasks)});
  }
  std::vector<uint32_t> missing;
  std::ranges::set_difference(std::views::iota(0U, expected),
                              tasks | std::views::transform(&read::Task::number),
                              std::back_inserter(missing));
  // Its files may have been copied in from a folder of its own.
  std::set<std::optional<uint32_t>> with_files;
  for (const auto& process : trace.processes()) {
    with_files.insert(process->task());
  }
  std::erase_if(missing, [&with_files](uint32_t task) { return with_files.contains(task); });
  return missing;
}

}  // namespace

int overwriting_cause(const format::FileHeader& header) {
  const auto cause = static_cast<int>(header.reuse_errno);
  return (header.flags & format::kIsLight) != 0 && cause == format::kReachedMaxSize ? 0 : cause;
}

Loss measure_loss(const read::Trace& trace) {
  Loss loss{.unreadable_files = trace.unreadable().size(), .missing_tasks = missing_tasks(trace)};
  if (const auto status = trace.run_status(); status.processes > 0) {
    add_counters(loss, status.counters);
    loss.causes.insert(static_cast<int>(status.stop_errno));
  }
  for (const auto& process : trace.processes()) {
    add_counters(loss, process->header().counters);
    add_dumps(loss, process->dumps());
    loss.launches += process->damage().launches;
    loss.overwritten += trace.is_excerpt() ? 0 : process->overwritten_launches();
    loss.is_light = loss.is_light || process->is_light();
    loss.cut_bytes += process->cut_bytes();
    loss.damaged_bytes += process->damage().bytes;
    if (process->stop_errno() != 0) {
      loss.causes.insert(process->stop_errno());
    }
    if (const int cause = overwriting_cause(process->header()); cause != 0) {
      loss.overwriting_causes.insert(cause);
    }
    for (const read::Note& note : process->catalog().notes()) {
      if (note.code != KERNTAP_NOTE_ATTACHED) {
        loss.gaps.push_back({.pid = process->pid(), .process = process.get(), .note = note});
      }
    }
  }
  for (const auto& [pid, cause] : trace.untapped()) {
    loss.gaps.push_back(
        {.pid = pid,
         .note = {
             .backend = KERNTAP_BACKEND_CPU, .code = KERNTAP_NOTE_NOT_TAPPED, .detail = cause}});
  }
  return loss;
}

}  // namespace kerntap::tool
