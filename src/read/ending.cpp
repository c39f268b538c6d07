#include "read/ending.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <ranges>
#include <set>

namespace kerntap::read {

using Kind = Ending::Kind;

namespace {

template <typename Status>
Ending ending_in(const Status& status, bool is_running) {
  if (status.pid == 0) {
    return {.kind = is_running ? Kind::kRunning : Kind::kUnknown};
  }
  return {.kind = status.signal != 0 ? Kind::kSignalled : Kind::kExited,
          .number = static_cast<uint8_t>(status.signal != 0 ? status.signal : status.exit_code),
          .taker = status.taker};
}

}  // namespace

bool Ending::is_crash() const {
  constexpr std::array kCrashes = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
  return kind == Kind::kSignalled && std::ranges::count(kCrashes, number) > 0;
}

std::vector<Program> programs_of(const Trace& trace) {
  std::vector<Program> programs;
  for (const Task& task : trace.tasks()) {
    programs.push_back({task.number, task.host, task.status.pid,
                        ending_in(task.status, task.is_running),
                        task.status.was_told_to_stop != 0});
  }
  if (programs.empty()) {
    const format::RunStatus status = trace.run_status();
    programs.push_back({.host = trace.manifest().value_or(Manifest()).host,
                        .pid = status.pid,
                        .ending = ending_in(status, trace.growing()),
                        .was_told_to_stop = trace.was_told_to_stop()});
  }
  return programs;
}

Program leading_program(const Trace& trace) {
  return std::ranges::max(programs_of(trace), {}, [](const Program& program) {
    const Ending& ending = program.ending;
    return std::array{ending.is_crash(), program.failed_by_itself(), ending.is_failure(),
                      ending.kind == Kind::kRunning, ending.kind == Kind::kUnknown};
  });
}

bool is_cut_short(const Trace& trace) {
  return !trace.is_excerpt() &&
         std::ranges::any_of(programs_of(trace), [&trace](const Program& program) {
           const Kind kind = program.ending.kind;
           // `kerntap run` notes the ending unless it was killed itself.
           return program.ending.is_failure() || program.was_told_to_stop ||
                  kind == Kind::kRunning || (kind == Kind::kUnknown && trace.was_made_by_run());
         });
}

std::vector<Ending> process_endings(const Trace& trace) {
  std::map<std::optional<uint32_t>, Program> programs;
  for (Program& program : programs_of(trace)) {
    programs[program.task] = std::move(program);
  }
  std::set<std::pair<std::string_view, uint32_t>> seen_later;
  std::vector<Ending> endings;
  for (const auto& process : std::views::reverse(trace.processes())) {
    const bool is_last = seen_later.emplace(process->host(), process->pid()).second;
    Ending& ending = endings.emplace_back();
    if (process->alive()) {
      ending.kind = Kind::kRunning;
    } else if (const Program& program = programs[process->task()];
               is_last && program.is(*process)) {
      ending = program.ending;
    } else if (const auto code = process->exit_code()) {
      ending = {.kind = Kind::kExited, .number = *code};
    } else if (!is_last) {
      ending.kind = Kind::kReplaced;
    }
  }
  std::ranges::reverse(endings);
  return endings;
}

}  // namespace kerntap::read
