#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "export/exports.hpp"
#include "export/sqlite/database.hpp"
#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "features/common/tally_records.hpp"
#include "features/log/builds.hpp"
#include "features/log/events.hpp"
#include "features/log/launch_record.hpp"
#include "query/loss.hpp"
#include "read/events.hpp"

namespace kerntap::tool {
namespace {

/// It gets its name only when it is whole, so it needs no journal.
constexpr std::string_view kSchema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE trace (folder TEXT, start_unix_ns INTEGER, command TEXT);
CREATE TABLE notices (message TEXT);
CREATE TABLE processes (id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, parent_pid INTEGER, command TEXT, exit_code INTEGER, rank INTEGER, how TEXT, signal INTEGER);
CREATE TABLE kernels (id INTEGER PRIMARY KEY, name TEXT, symbol TEXT, backend TEXT, kind TEXT, build TEXT);
CREATE TABLE launches (id INTEGER, process INTEGER REFERENCES processes, kernel INTEGER REFERENCES kernels, {launches});
CREATE TABLE arguments (launch INTEGER, position INTEGER, name TEXT, type TEXT, size INTEGER, value, memory TEXT, buffer INTEGER, buffer_bytes INTEGER, "offset" INTEGER);
CREATE TABLE dependencies (launch INTEGER, waits_for INTEGER);
CREATE TABLE ranges (process INTEGER REFERENCES processes, tid INTEGER, name TEXT, path TEXT, depth INTEGER, start_ns INTEGER, duration_ns INTEGER, flops REAL, bytes INTEGER, "group" TEXT);
CREATE TABLE builds (process INTEGER REFERENCES processes, {builds});
CREATE TABLE events (process INTEGER REFERENCES processes, {events});
CREATE VIEW log AS SELECT host, pid, rank, name, symbol, backend, kind, launches.* FROM launches
  JOIN processes ON processes.id = process JOIN kernels ON kernels.id = kernel;
)";

constexpr const char* kIndexes = R"(
CREATE INDEX launches_by_id ON launches (id);
CREATE INDEX launches_by_kernel ON launches (kernel, duration_ns);
CREATE INDEX launches_by_start ON launches (start_ns);
CREATE INDEX arguments_by_launch ON arguments (launch, position);
CREATE INDEX dependencies_by_launch ON dependencies (launch);
CREATE INDEX dependencies_by_source ON dependencies (waits_for);
CREATE INDEX kernels_by_name ON kernels (name);
COMMIT;
)";

/// The keys of JSON, but for those that other tables have.
std::string own_columns(Columns keys) {
  constexpr auto kElsewhere = std::to_array<std::string_view>(
      {"id", "host", "pid", "rank", "name", "symbol", "kind", "args", "deps"});
  const bool has_kernel = std::ranges::count(keys, "symbol") > 0;
  std::vector<std::string> own;
  for (const std::string_view key : keys) {
    if (std::ranges::count(kElsewhere, key) == 0 && !(has_kernel && key == "backend")) {
      own.push_back(fmt::format("\"{}\"", key));
    }
  }
  return fmt::format("{}", fmt::join(own, ", "));
}

uint64_t process_id(const read::Process& process) {
  return process.first_id() / read::kIdsPerProcess;
}

class Tables {
 public:
  explicit Tables(sqlite::Database& database) : database_(database) {}

  void add(const read::Launch& launch) {
    Record record = launch_record(launch, Names::kFull, sites_);
    record.insert(record.end(),
                  {{"process", process_id(*launch.process)}, {"kernel", id_of(launch.kernel())}});
    launches_.add(record);
    const Value& arguments = std::ranges::find(record, "args", &Field::key)->value;
    if (const auto* list = std::get_if<List>(&arguments.variant())) {
      for (size_t position = 0; const Value& argument : *list) {
        arguments_.add(joined({{"launch", launch.id}, {"position", position++}},
                              std::get<Record>(argument.variant())));
      }
    }
    for (const uint64_t dependency : launch.deps) {
      dependencies_.add({{"launch", launch.id}, {"waits_for", dependency}});
    }
  }

  void add(const read::Process& process, const read::RangeSpan& span) {
    ranges_.add({{"process", process_id(process)},
                 {"tid", span.tid},
                 {"name", span.path->name},
                 {"path", span.path->text()},
                 {"depth", span.path->depth},
                 {"start_ns", span.begin_ns},
                 {"duration_ns", span.duration_ns},
                 {"flops", span.claim.flops()},
                 {"bytes", span.claim.bytes()},
                 {"group", text_or_null(span.group)}});
  }

 private:
  /// Processes share a row for the same kernel.
  size_t id_of(const read::Kernel& kernel) {
    const auto [entry, is_new] =
        ids_.try_emplace({kernel.key(), kernel.backend, kernel.kind}, ids_.size() + 1);
    if (is_new) {
      kernels_.add({{"id", entry->second},
                    {"name", kernel.name},
                    {"symbol", kernel.symbol},
                    {"backend", read::name_of(kernel.backend)},
                    {"kind", read::name_of(kernel.kind)},
                    {"build", build_of(kernel)}});
    }
    return entry->second;
  }

  sqlite::Database& database_;
  read::CallSites sites_;
  std::map<std::tuple<read::Kernel::Key, kerntap_backend, kerntap_kind>, size_t> ids_;
  sqlite::Rows kernels_{database_, "kernels"};
  sqlite::Rows launches_{database_, "launches"};
  sqlite::Rows arguments_{database_, "arguments"};
  sqlite::Rows dependencies_{database_, "dependencies"};
  sqlite::Rows ranges_{database_, "ranges"};
};

void add_processes(Selection& selection, sqlite::Database& database) {
  const read::Step step = selection.reading("exporting");
  Tables tables(database);
  sqlite::Rows processes(database, "processes");
  sqlite::Rows builds(database, "builds");
  const std::vector<read::Ending> endings = read::process_endings(selection.trace());
  for (size_t place = 0; place < endings.size(); ++place) {
    const auto& process = selection.trace().processes()[place];
    if (!selection.admits(*process)) {
      continue;
    }
    processes.add(joined({{"id", process_id(*process)},
                          {"host", process->host()},
                          {"pid", process->pid()},
                          {"parent_pid", process->parent_pid()},
                          {"command", list_of(process->command())},
                          {"rank", process->rank()}},
                         ending_record(endings[place])));
    selection.read({process.get(), selection.window(*process)},
                   {.on_launch = [&](const read::Launch& launch) { tables.add(launch); },
                    .on_range = [&](const read::RangeSpan& span) { tables.add(*process, span); },
                    .wants_contents = true});
    for (const read::Build& build : process->catalog().builds()) {
      if (selection.overlaps(build.start_ns, build.duration_ns)) {
        builds.add(joined({{"process", process_id(*process)}}, build_record(*process, build)));
      }
    }
  }
}

void add_events(const Selection& selection, sqlite::Database& database) {
  sqlite::Rows rows(database, "events");
  read::EventReader events(selection.trace());
  while (const read::Event* event = events.next()) {
    if (selection.admits(*event->process) && selection.overlaps(event->time_ns, 0)) {
      rows.add(joined({{"process", process_id(*event->process)}}, event_record(*event)));
    }
  }
}

void add_notices(const Selection& selection, sqlite::Database& database) {
  const read::Trace& trace = selection.trace();
  const std::optional<read::Manifest>& manifest = trace.manifest();
  sqlite::Rows(database, "trace")
      .add({{"folder", trace.folder().string()},
            {"start_unix_ns", trace.start_unix_ns()},
            {"command", manifest ? Value(list_of(manifest->command)) : Value()}});
  sqlite::Rows rows(database, "notices");
  for (const std::string& message : notices(trace, measure_loss(trace), false)) {
    rows.add({{"message", message}});
  }
}

}  // namespace

void write_sqlite(Selection& selection, const std::filesystem::path& file) {
  sqlite::Database database(file);
  database.execute(fmt::format(kSchema, fmt::arg("launches", own_columns(launch_columns())),
                               fmt::arg("builds", own_columns(build_columns())),
                               fmt::arg("events", own_columns(event_columns()))));
  add_processes(selection, database);
  add_events(selection, database);
  add_notices(selection, database);
  const read::Step step("indexing");
  database.execute(kIndexes);
}

}  // namespace kerntap::tool
