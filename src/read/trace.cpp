#include "read/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>

#include "format/captures/capture.hpp"
#include "format/sample_file.hpp"
#include "format/symbol_file.hpp"
#include "read/dumps/dump_index.hpp"
#include "read/error.hpp"
#include "read/support/in_parallel.hpp"
#include "read/symbols/call_sites.hpp"
#include "read/symbols/variants.hpp"

namespace kerntap::read {
namespace {

namespace fs = std::filesystem;

bool is_process_file(const fs::path& file) {
  return file.extension() == format::kProcessFileSuffix;
}

fs::directory_iterator list(const fs::path& folder) {
  std::error_code error;
  fs::directory_iterator entries(folder, error);
  if (error == std::errc::not_a_directory) {
    throw TraceError(fmt::format("{}: not a trace; a trace is the folder that `kerntap run` writes",
                                 folder.string()));
  }
  if (error) {
    throw TraceError(
        fmt::format("{}: cannot open the trace: {}", folder.string(), error.message()));
  }
  return entries;
}

}  // namespace

Trace::Trace(fs::path folder, std::optional<uint32_t> only_task)
    : folder_(std::move(folder)),
      only_task_(only_task),
      manifest_(Manifest::load(folder_)),
      call_sites_(std::make_shared<CallSites>(folder_, manifest_ ? manifest_->directory : "")) {
  if (manifest_) {
    start_unix_ns_ = manifest_->start_unix_ns;
  }
  update();
  std::error_code ignored;
  if (processes_.empty() && !fs::exists(folder_ / Manifest::kFileName, ignored)) {
    throw TraceError(fmt::format("{}: not a trace; it holds no {} and no process's file",
                                 folder_.string(), Manifest::kFileName));
  }
}

bool Trace::owns(const fs::path& file) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {Manifest::kFileName, format::kUntappedFileName, format::RunStatus::kFileName,
       format::TaskStatus::kFileName, format::kRepeatsFileName, kExitsFileName,
       format::kStoppedFileName, format::kSummaryTurnFileName, format::kBlameTurnFileName,
       format::kLimitTurnFileName});
  const auto is_beside_process = [name = file.filename().string()](std::string_view suffix) {
    return name.find(std::string(format::kProcessFileSuffix).append(suffix)) != std::string::npos;
  };
  return is_process_file(file) || file.extension() == format::kDumpBufferSuffix ||
         file.extension() == format::SymbolFile::kSuffix ||
         (is_beside_process(".") && file.extension() == capture::kFileSuffix) ||
         is_beside_process(capture::kBlockFileSuffix) ||
         std::ranges::count(kNames, file.filename().string()) > 0 ||
         is_beside_process(format::ProgressPage::kFileSuffix) ||
         is_beside_process(format::SampleFile::kSuffix);
}

format::RunStatus Trace::run_status() const {
  format::RunStatus status;
  const fs::path path = folder_ / format::RunStatus::kFileName;
  const bool whole =
      is_plain_file(path) && File(path).read_at(&status, sizeof status, 0) == sizeof status;
  return whole && status.magic == format::RunStatus::kMagic ? status : format::RunStatus();
}

bool Trace::was_told_to_stop() const {
  std::error_code ignored;
  return fs::exists(folder_ / format::kStoppedFileName, ignored);
}

std::vector<Untapped> Trace::untapped() const {
  std::vector<Untapped> all;
  const fs::path path = folder_ / format::kUntappedFileName;
  if (is_plain_file(path)) {
    std::ifstream lines(path);
    for (Untapped one; lines >> one.pid >> std::ws && std::getline(lines, one.cause);) {
      all.push_back(one);
    }
  }
  return all;
}

std::vector<int64_t> Trace::read_times(std::string_view file_name) const {
  std::vector<int64_t> times_ns;
  const fs::path path = folder_ / file_name;
  if (is_plain_file(path)) {
    std::ifstream lines(path);
    for (int64_t time_ns = 0; lines >> time_ns;) {
      times_ns.push_back(time_ns);
    }
  }
  std::ranges::sort(times_ns);
  return times_ns;
}

std::optional<int64_t> Trace::run_end_ns(size_t run) const {
  const int64_t next_start_ns = run + 1 < runs() ? repeats_unix_ns_[run] : INT64_MAX;
  const auto later = std::ranges::upper_bound(exits_unix_ns_, next_start_ns);
  if (later == exits_unix_ns_.begin()) {
    return std::nullopt;
  }
  const int64_t end_ns = format::wrapping_sub(*std::prev(later), start_unix_ns());
  return end_ns > run_start_ns(run) ? std::optional(end_ns) : std::nullopt;
}

bool Trace::has_ranks() const {
  return std::ranges::any_of(processes_, &Process::is_in_job);
}

size_t Trace::run_of(const Process& process) const {
  return static_cast<size_t>(
      std::ranges::upper_bound(repeats_unix_ns_, process.header().start_unix_ns) -
      repeats_unix_ns_.begin());
}

std::set<std::string> Trace::dump_labels() const {
  std::set<std::string> all;
  for (const auto& process : processes_) {
    all.insert(process->dumps().labels().begin(), process->dumps().labels().end());
  }
  return all;
}

std::set<std::string> Trace::site_problems() const {
  return call_sites_->problems();
}

void Trace::update() {
  updated_unix_ns_ = now_unix_ns();
  growing_ = manifest_ && File(folder_ / Manifest::kFileName).is_locked();
  growing_ = growing_ || TaskFile(folder_).is_any_running();
  open_new_processes();
  repeats_unix_ns_ = read_times(format::kRepeatsFileName);
  exits_unix_ns_ = read_times(kExitsFileName);
  std::vector<Process*> live;
  for (const auto& process : processes_) {
    live.resize(live.size() + (process->alive() ? 1 : 0), process.get());
  }
  in_parallel(
      live.size(),
      [&live](size_t index) {
        live[index]->update();
        return live[index]->alive();
      },
      [this](bool alive) { growing_ = growing_ || alive; });
  if (!live.empty()) {
    name_variants(*this);
  }
  growing_ = growing_ || (manifest_ && manifest_->command.empty() && processes_.empty());
}

void Trace::open_new_processes() {
  std::map<ProcessIdentity, std::vector<ProcessCopy>> by_start;
  unreadable_.clear();
  for (const fs::directory_entry& entry : list(folder_)) {
    if (!is_process_file(entry.path()) || opened_.contains(entry.path()) ||
        !entry.is_regular_file()) {
      continue;
    }
    if (const auto header = Process::read_header(entry.path())) {
      by_start[ProcessIdentity(*header)].push_back({entry.path(), *header});
    } else {
      unreadable_.push_back(entry.path());
    }
  }
  for (const auto& [identity, copies] : by_start) {
    for (const ProcessCopy& copy : copies) {
      opened_.insert(copy.path);
    }
    if (known_.contains(identity)) {
      continue;
    }
    const auto& [path, header] = fullest_copy(copies);
    start_unix_ns_ = start_unix_ns_.value_or(header.start_unix_ns);
    if (known_.empty() && header.ranks > 1) {
      // Its host's clock may be behind that of the host that made the trace.
      start_unix_ns_ = std::min(*start_unix_ns_, header.start_unix_ns);
    }
    if (!only_task_ || header.task == *only_task_ + 1) {
      processes_.push_back(
          std::make_unique<Process>(path, header, known_.size(), *start_unix_ns_, *call_sites_));
    }
    known_.insert(identity);
  }
}

int64_t now_unix_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace kerntap::read
