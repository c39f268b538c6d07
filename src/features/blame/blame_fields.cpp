#include "features/blame/blame_fields.hpp"

#include <algorithm>
#include <unordered_set>

#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "features/common/shared_columns.hpp"
#include "features/log/log.hpp"
#include "read/joins/open_calls.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;
using read::Launch;

Value fault_record(const std::optional<read::Fault>& fault) {
  if (!fault) {
    return {};
  }
  return Record{{"backend", read::name_of(fault->backend)},
                {"error", fault->error},
                {"function", text_or_null(fault->function)},
                {"time_ns", fault->time_ns}};
}

Record doubt_record(Doubt doubt) {
  return {{"reason", wording_of(doubt).name}, {"message", wording_of(doubt).sentence}};
}

Record stream_record(const StreamProgress& stream, const ColumnList<Launch>& launch) {
  return {{"backend", read::name_of(stream.backend)},
          {"device", stream.device != nullptr ? Value(stream.device->index) : Value()},
          {stream.is_thread ? "tid" : stream.traits().stream, stream.number},
          {"last_finished", stream.last_finished ? launch.record(*stream.last_finished) : Value()},
          {"end_not_recorded", launch.records(stream.end_not_recorded)},
          {"in_flight", launch.records(stream.in_flight)}};
}

/// Null unless the process ran out of memory.
Value out_of_memory_value(const ProcessBlame* blame) {
  if (blame == nullptr || blame->cause != Cause::kOutOfMemory) {
    return {};
  }
  Record record = shortage_record(blame->fatal_shortage());
  record.push_back({"growth", blame->growth ? Value(growth_record(*blame->growth)) : Value()});
  return record;
}

ColumnList<ProcessBlame> process_columns(const ColumnList<Launch>& launch,
                                         const read::Trace& trace) {
  using Row = ProcessBlame;
  const auto open_calls = [&trace, call = host_call_columns(trace)](const Row& row) {
    return call.records(open_calls_of(row, trace));
  };
  const auto streams = [launch](const Row& row) {
    return records_of(row.streams,
                      [&](const auto& stream) { return stream_record(stream, launch); });
  };
  const auto suspect_ids = [](const Row& row) {
    return records_of(row.suspects, [](const Launch* suspect) { return suspect->id; });
  };
  return {{"host", kText, [](const Row& row) { return row.process->host(); }},
          {"pid", kInteger, [](const Row& row) { return row.process->pid(); }},
          {"rank", kInteger, [](const Row& row) { return row.process->rank(); }},
          {"command", [](const Row& row) { return list_of(row.process->command()); }},
          {"ending", [](const Row& row) { return ending_record(row.ending); }},
          {"fault", [](const Row& row) { return fault_record(row.process->catalog().fault()); }},
          {"cause", kText, [](const Row& row) { return name_of(row.cause); }},
          {"out_of_memory", [](const Row& row) { return out_of_memory_value(&row); }},
          {"certain", kTruth, &Row::certain},
          {"suspect_ids", suspect_ids},
          {"streams", streams},
          {"streams_from_ns", kNanoseconds, &Row::streams_from_ns},
          {"open_calls", open_calls}};
}

struct LaunchInRole {
  std::string_view role;
  const Launch* launch;
};

std::vector<LaunchInRole> launches_in_roles(const Blame& blame) {
  const std::unordered_set<const Launch*> suspects(blame.suspects.begin(), blame.suspects.end());
  const std::string_view suspect_role = blame.certain() ? "certain" : "suspect";
  std::vector<LaunchInRole> rows;
  for (const ProcessBlame& process : blame.processes) {
    for (const StreamProgress& stream : process.streams) {
      if (stream.last_finished) {
        rows.push_back({"last_finished", &*stream.last_finished});
      }
      for (const Launch& launch : stream.end_not_recorded) {
        rows.push_back({"end_not_recorded", &launch});
      }
      for (const Launch& launch : stream.in_flight) {
        rows.push_back({suspects.contains(&launch) ? suspect_role : "in_flight", &launch});
      }
    }
  }
  return rows;
}

}  // namespace

std::vector<Launch> open_calls_of(const ProcessBlame& blame, const read::Trace& trace) {
  const auto own =
      std::ranges::find(trace.processes(), blame.process,
                        [](const auto& process) -> const read::Process* { return process.get(); });
  return blame.cause != Cause::kNone ? read::open_host_calls(**own) : std::vector<Launch>();
}

void add_blame_fields(Document& document, const Blame& blame, Names names) {
  const ColumnList<Launch> launch = launch_columns(*blame.trace, names);
  const std::optional<Rerun> rerun = rerun_advice(blame);
  document.fields(
      {{"trace", blame.trace->folder().string()},
       {"ending", ending_record(blame.program.ending)},
       {"cause", name_of(blame.cause)},
       {"certain", blame.certain()},
       {"verdict", verdict_text(blame)},
       {"out_of_memory", out_of_memory_value(blame.first_out_of_memory())},
       {"doubts", records_of(blame.doubts, doubt_record)},
       {"rerun", part_of(rerun, &Rerun::command)},
       {"recording_stopped", blame.stop ? Value(cause_text(blame.stop->cause)) : Value()},
       {"collectives", collective_records(blame.collectives)},
       {"lost", blame.loss.launches}});
  document.table(launch, blame.suspects, {.key = "suspects", .is_shown = false});
  document.table(process_columns(launch, *blame.trace), blame.processes,
                 {.key = "processes", .is_shown = false});
  const ColumnList<LaunchInRole> role = {{"role", kText, &LaunchInRole::role}};
  document.table(role + launch.within<LaunchInRole>(&LaunchInRole::launch),
                 launches_in_roles(blame), {.is_main = true, .is_shown = false});
}

}  // namespace kerntap::tool
