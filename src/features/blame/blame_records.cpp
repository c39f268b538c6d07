// The blame as JSON and CSV.
#include <array>
#include <unordered_set>

#include "features/blame/blame.hpp"
#include "features/blame/verdict.hpp"
#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "features/log/launch_record.hpp"
#include "output/csv.hpp"
#include "output/json.hpp"

namespace kerntap::tool {
namespace {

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

}  // namespace

std::string blame_json(const Blame& blame, Names names, read::CallSites& sites) {
  const auto describe = [&](const Launch& launch) { return launch_record(launch, names, sites); };
  const auto describe_stream = [&](const Stream& stream) {
    constexpr std::array kNumberKeys = {"queue", "stream", "queue"};
    return Record{
        {"backend", read::name_of(stream.backend)},
        {"device", stream.device != nullptr ? Value(stream.device->index) : Value()},
        {stream.is_thread ? "tid" : kNumberKeys.at(stream.backend), stream.number},
        {"last_finished", stream.last_finished ? describe(*stream.last_finished) : Value()},
        {"end_not_recorded", records_of(stream.end_not_recorded, describe)},
        {"in_flight", records_of(stream.in_flight, describe)}};
  };
  const auto describe_process = [&](const ProcessBlame& one) {
    return Record{
        {"host", one.process->host()},
        {"pid", one.process->pid()},
        {"rank", one.process->rank()},
        {"command", list_of(one.process->command())},
        {"ending", ending_record(one.ending)},
        {"fault", fault_record(one.process->catalog().fault())},
        {"cause", name_of(one.cause)},
        {"certain", one.certain()},
        {"suspect_ids", records_of(one.suspects, [](const Launch* launch) { return launch->id; })},
        {"streams", records_of(one.streams, describe_stream)}};
  };
  return json_document(
      {{"trace", blame.trace->folder().string()},
       {"ending", ending_record(blame.program.ending)},
       {"cause", name_of(blame.cause)},
       {"certain", blame.certain()},
       {"verdict", verdict_text(blame)},
       {"doubts", records_of(blame.doubts, doubt_record)},
       {"rerun", rerun_command(blame)},
       {"recording_stopped", blame.stop ? Value(cause_text(blame.stop->cause)) : Value()},
       {"lost", blame.loss.launches},
       {"suspects",
        records_of(blame.suspects, [&](const Launch* launch) { return describe(*launch); })},
       {"processes", records_of(blame.processes, describe_process)}});
}

std::string blame_csv(const Blame& blame, Names names, read::CallSites& sites) {
  std::vector<std::string_view> columns = {"role"};
  columns.insert(columns.end(), launch_columns().begin(), launch_columns().end());
  std::string out = csv_header(columns);
  const auto add = [&](std::string_view role, const Launch& launch) {
    Record record = launch_record(launch, names, sites);
    record.insert(record.begin(), {"role", role});
    append_csv_row(out, columns, record);
  };
  const std::unordered_set<const Launch*> suspects(blame.suspects.begin(), blame.suspects.end());
  const std::string_view suspect_role = blame.certain() ? "certain" : "suspect";
  for (const ProcessBlame& process : blame.processes) {
    for (const Stream& stream : process.streams) {
      if (stream.last_finished) {
        add("last_finished", *stream.last_finished);
      }
      for (const Launch& launch : stream.end_not_recorded) {
        add("end_not_recorded", launch);
      }
      for (const Launch& launch : stream.in_flight) {
        add(suspects.contains(&launch) ? suspect_role : "in_flight", launch);
      }
    }
  }
  return out;
}

}  // namespace kerntap::tool
