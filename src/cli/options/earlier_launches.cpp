#include "cli/options/earlier_launches.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "cli/support/latest_trace.hpp"
#include "cli/support/suggestions.hpp"
#include "read/joins/trace_reader.hpp"
#include "read/symbols/call_sites.hpp"
#include "run/failure.hpp"
#include "run/job.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

fs::path choose_earlier_trace(const std::string& given, const RecordingPlan& recording) {
  fs::path folder;
  try {
    folder = choose_whole_trace(given);
  } catch (const Failure&) {
    if (!given.empty()) {
      throw;
    }
    throw Failure(
        "steps and ids are known only from an earlier trace of the program; record one with "
        "`kerntap run`, or name it with --capture-from");
  }
  const read::Manifest earlier = read::Manifest::load(folder).value_or(read::Manifest());
  if (given.empty() && !recording.manifest.command.empty() &&
      earlier.command != recording.manifest.masked_command()) {
    throw Failure(fmt::format(
        "the latest trace, {}, is of another command; name this program's with --capture-from",
        folder.string()));
  }
  if (earlier.paused != recording.options.paused) {
    throw Failure(fmt::format("{}: was recorded {} --paused, so this run must be too",
                              folder.string(), earlier.paused ? "with" : "without"));
  }
  if (std::error_code ignored;
      current_job() && fs::equivalent(folder, recording.options.output, ignored)) {
    throw Failure(
        "each rank reads the earlier trace, so the job cannot replace it; choose another -o");
  }
  return folder;
}

/// Whether the new run's launches will have the same Python stacks. With --shapes, a backward
/// launch also has the frames of its forward call.
bool has_same_stacks(const read::Process& process, const RecordOptions& options) {
  const bool had_shapes =
      std::ranges::any_of(process.catalog().attributes(),
                          [](const auto& entry) { return entry.first.name == "tensors"; });
  return !options.no_lines && had_shapes == options.shapes;
}

/// Numbers the launches as a tap will. See capture::Choice.
class LaunchNumbers {
 public:
  explicit LaunchNumbers(const RecordOptions& options) : options_(options) {}

  /// Counts the launch, and returns the choice that stands for it alone.
  capture::Choice count(const read::Launch& launch) {
    const read::Process& process = *launch.process;
    uint64_t& symbol_key = symbol_keys_[launch.definition];
    symbol_key = symbol_key != 0 ? symbol_key : capture::symbol_key_of(launch.kernel().symbol);
    const uint64_t stack_key = stack_key_of(launch);
    uint64_t number = ++counts_[{&process, symbol_key, 0}];
    number = stack_key != 0 ? ++counts_[{&process, symbol_key, stack_key}] : number;
    return {.first = number,
            .last = number,
            .symbol_key = symbol_key,
            .stack_key = stack_key,
            .rank = process.is_in_job() ? process.rank().value_or(0) + uint64_t{1} : 0};
  }

 private:
  uint64_t stack_key_of(const read::Launch& launch) {
    const read::Stack* stack = read::stack_of(launch);
    const auto [entry, is_new] = stack_keys_.try_emplace(stack);
    if (is_new && stack != nullptr && has_same_stacks(*launch.process, options_)) {
      for (const read::Frame& frame : launch.process->catalog().frames(*stack)) {
        if (frame.line != nullptr) {
          entry->second = capture::stack_key_with(entry->second, frame.line->function);
        }
      }
    }
    return entry->second;
  }

  const RecordOptions& options_;
  std::map<const read::Kernel*, uint64_t> symbol_keys_;
  std::map<const read::Stack*, uint64_t> stack_keys_;
  std::map<std::tuple<const read::Process*, uint64_t, uint64_t>, uint64_t> counts_;
};

/// Decides which launches one request wants.
class RequestSearch {
 public:
  RequestSearch(const read::Trace& trace, const CaptureRequest& request, const Steps* steps)
      : request_(request),
        steps_(steps),
        filter_(with_patterns(trace, {.names = {request.kernels.name}})) {}

  bool wants(const read::Launch& launch) {
    if (request_.launch) {
      return launch.id == *request_.launch;
    }
    if (!is_in_step(launch) || !filter_.admits(launch) || !is_from_line(launch)) {
      return false;
    }
    const auto& numbers = request_.kernels.numbers;
    const uint64_t number =
        ++counts_[{launch.process, numbers.empty() ? launch.definition : nullptr}];
    return numbers.empty() ? number == 1 : Numbers{numbers}.has(number);
  }

 private:
  /// A program with several loops numbers the steps of each. Only its main loop counts here.
  [[nodiscard]] bool is_in_step(const read::Launch& launch) const {
    if (!request_.step) {
      return true;
    }
    const ProcessSteps* own = steps_->of(*launch.process);
    const Step* step = own != nullptr ? own->step_at(launch.recorded_ns) : nullptr;
    return (step == nullptr || step->phase == 0) &&
           steps_->number_at(*launch.process, launch.recorded_ns) == request_.step;
  }

  bool is_from_line(const read::Launch& launch) {
    const auto [entry, is_new] =
        from_line_.try_emplace(read::stack_of(launch), request_.line.empty());
    if (is_new && !request_.line.empty()) {
      entry->second = std::ranges::any_of(read::calls_of(launch), [this](const read::Call& call) {
        return is_at_line(*call.site, request_.line);
      });
    }
    return entry->second;
  }

  const CaptureRequest& request_;
  const Steps* steps_;
  Filter filter_;
  std::map<const read::Stack*, bool> from_line_;
  std::map<std::pair<const read::Process*, const read::Kernel*>, uint64_t> counts_;
};

void require_all_launches(const read::Trace& trace) {
  for (const auto& process : trace.processes()) {
    if (process->overwritten_launches() > 0) {
      throw Failure(trace.folder().string() +
                    ": has lost its oldest launches, so the others cannot be counted; record it "
                    "again without --light and with a larger --keep-last, or use --capture NAME@N");
    }
  }
}

bool can_be_captured(const read::Launch& launch) {
  const read::Kernel& kernel = launch.kernel();
  return kernel.kind == KERNTAP_KIND_KERNEL && kernel.backend != KERNTAP_BACKEND_CPU &&
         launch.host_ns();
}

}  // namespace

std::vector<capture::Choice> find_earlier_launches(const std::vector<CaptureRequest>& requests,
                                                   const std::string& folder,
                                                   const RecordingPlan& recording) {
  read::Trace trace(choose_earlier_trace(folder, recording));
  require_all_launches(trace);
  const Selection everything(trace);
  const bool needs_steps =
      std::ranges::any_of(requests, [](const auto& one) { return one.step.has_value(); });
  const Steps* steps = needs_steps ? &everything.steps() : nullptr;
  if (steps != nullptr && steps->processes.empty()) {
    throw Failure(trace.folder().string() +
                  ": has no steps; choose the launch with --capture NAME@N");
  }
  std::map<size_t, RequestSearch> searches;
  for (size_t index = 0; index < requests.size(); ++index) {
    if (requests[index].is_from_earlier_trace) {
      searches.try_emplace(index, trace, requests[index], steps);
    }
  }
  std::vector<capture::Choice> choices;
  std::set<size_t> found;
  LaunchNumbers numbers(recording.options);
  read::TraceReader reader(trace, read::InFlight::kReport, {});
  while (const read::Launch* launch = reader.next()) {
    if (!can_be_captured(*launch)) {
      continue;
    }
    capture::Choice choice = numbers.count(*launch);
    for (auto& [index, search] : searches) {
      if (search.wants(*launch)) {
        found.insert(choice.request = index);
        choices.push_back(choice);
      }
    }
  }
  for (const auto& [index, search] : searches) {
    if (!found.contains(index)) {
      throw Failure(fmt::format("{}: has no launch of a CUDA or OpenCL kernel for `{}`; {}",
                                trace.folder().string(), requests[index].text(),
                                requests[index].step ? "`kerntap report --by step` lists the steps"
                                                     : "`kerntap log --kind kernel` lists them"));
    }
  }
  return choices;
}

}  // namespace kerntap::tool
