#include "cli/options/captures.hpp"

#include <fmt/core.h>

#include "cli/options/earlier_launches.hpp"
#include "cli/options/option_kinds.hpp"
#include "features/log/log.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

/// The system allows one variable 128 KiB.
constexpr size_t kMostOrderBytes = 120'000;
constexpr size_t kMostRequests = 1000;

NamedLaunches parse_named_launches(const std::string& text) {
  const size_t at = text.rfind('@');
  NamedLaunches named{.typed = text, .name = text.substr(0, at), .numbers = {{1, 1}}};
  const std::string refusal = text +
                              " names no launches; write it like gemm, gemm@3, gemm@1,4-7 or "
                              "'gemm*@each', and count from 1";
  try {
    if (at != std::string::npos) {
      named.numbers = text.ends_with("@each") ? decltype(named.numbers)()
                                              : parse_numbers(text.substr(at + 1), false);
    }
  } catch (const Failure&) {
    throw Failure(refusal);
  }
  if (named.name.empty() ||
      std::ranges::count(named.numbers, 0, &std::pair<uint64_t, uint64_t>::first) > 0) {
    throw Failure(refusal);
  }
  return named;
}

[[noreturn]] void refuse_so_many() {
  throw Failure(fmt::format(
      "that is too much to capture in one run; choose at most {} launches, steps and lines",
      kMostRequests));
}

std::vector<std::optional<uint64_t>> each_of(const Numbers& numbers) {
  std::vector<std::optional<uint64_t>> all;
  for (const auto& [first, last] : numbers.runs) {
    if (last - first >= kMostRequests - all.size()) {
      refuse_so_many();
    }
    for (uint64_t step = 0; step <= last - first; ++step) {
      all.emplace_back(first + step);
    }
  }
  return all;
}

/// Each name is asked for at each line and in each step.
std::vector<CaptureRequest> requests_of(const CaptureOptions& options) {
  std::vector<CaptureRequest> requests;
  for (const std::optional<uint64_t> launch : each_of(options.launches)) {
    requests.push_back({.launch = launch, .is_from_earlier_trace = true});
  }
  std::vector<NamedLaunches> names = options.names;
  std::vector<std::string> lines = options.lines;
  std::vector<std::optional<uint64_t>> steps = each_of(options.steps);
  if (names.empty() && (!lines.empty() || !steps.empty())) {
    names.push_back({.name = "*"});
  }
  lines.resize(std::max<size_t>(lines.size(), 1));
  steps.resize(std::max<size_t>(steps.size(), 1));
  if (names.size() * lines.size() * steps.size() > kMostRequests) {
    refuse_so_many();
  }
  for (const NamedLaunches& kernels : names) {
    for (const std::string& line : lines) {
      for (const std::optional<uint64_t> step : steps) {
        requests.push_back({kernels, line, step, {}, step || !options.earlier_trace.empty()});
      }
    }
  }
  return requests;
}

void add_direct_choices(const CaptureRequest& request, uint64_t index, capture::Orders& orders) {
  const capture::Choice choice{.request = index,
                               .is_per_kernel = request.kernels.numbers.empty(),
                               .name = request.kernels.name,
                               .line = request.line};
  if (choice.is_per_kernel) {
    orders.choices.push_back(choice);
  }
  for (const auto& [first, last] : request.kernels.numbers) {
    orders.choices.push_back(choice);
    orders.choices.back().first = first;
    orders.choices.back().last = last;
  }
}

void require_capturing_taps(const CaptureOptions& options, const RecordingPlan& recording) {
  if (recording.options.light) {
    throw Failure("--light cannot capture launches; leave it out of this run");
  }
  if (!recording.has_tap("cuda") && !recording.has_tap("opencl")) {
    throw Failure("only CUDA and OpenCL kernels can be captured; add cuda or opencl to --taps");
  }
  if (recording.options.no_lines && !options.lines.empty() && options.earlier_trace.empty()) {
    throw Failure("--capture-line needs the lines that --no-lines leaves out");
  }
}

}  // namespace

std::string CaptureRequest::text() const {
  if (launch) {
    return "--capture-launch " + id_text(*launch);
  }
  std::string words = kernels.typed.empty() ? "" : " --capture " + shell_quote(kernels.typed);
  words += line.empty() ? "" : " --capture-line " + shell_quote(line);
  words += step ? fmt::format(" --capture-step {}", *step) : "";
  return words.substr(1);
}

void add_capture_options(CLI::App& command, CaptureOptions& options) {
  const auto add_names = [&options](const std::vector<std::string>& typed) {
    try {
      std::ranges::transform(typed, std::back_inserter(options.names), parse_named_launches);
    } catch (const Failure& failure) {
      throw CLI::ValidationError("--capture", failure.what());
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--capture", add_names,
          "Save this kernel's Nth launch, by default its first, for `kerntap replay`; @each saves "
          "the first of each kernel that matches")
      ->allow_extra_args(false)
      ->type_name("NAME[@N]");
  command
      .add_option("--capture-line", options.lines, "Capture only launches from this source line")
      ->allow_extra_args(false)
      ->type_name("FILE:N");
  add_numbers(command, "--capture-step", options.steps,
              "Capture only launches of this step, which an earlier trace must show");
  add_numbers(command, "--capture-launch", options.launches,
              "Capture the launches that have these ids in an earlier trace");
  command
      .add_option("--capture-from", options.earlier_trace,
                  "That earlier trace; the latest by default")
      ->type_name("TRACE");
  capture::Orders& settings = options.settings;
  add_quantity(command, "--capture-limit", settings.limit_bytes, parse_size_bytes,
               "Refuse to capture a launch that reaches more memory than this; 16GiB by default")
      ->type_name("SIZE");
  add_quantity(command, "--capture-wait", settings.patience_ns, parse_patience_ns,
               "How long a capture waits for the device; 30s by default")
      ->type_name("SECONDS");
  command.add_flag("--capture-all-memory", settings.saves_all_memory,
                   "Also save the memory that none of the launch's pointers leads to");
}

CapturePlan plan_captures(const CaptureOptions& options, const RecordingPlan& recording) {
  CapturePlan plan{.requests = requests_of(options)};
  capture::Orders orders = options.settings;
  if (plan.requests.empty()) {
    if (!options.earlier_trace.empty() || orders.text() != capture::Orders().text()) {
      throw Failure("no launch is chosen to capture; add --capture NAME or --capture-launch ID");
    }
    return plan;
  }
  require_capturing_taps(options, recording);
  if (std::ranges::any_of(plan.requests, &CaptureRequest::is_from_earlier_trace)) {
    orders.choices = find_earlier_launches(plan.requests, options.earlier_trace, recording);
  }
  for (size_t index = 0; index < plan.requests.size(); ++index) {
    if (!plan.requests[index].is_from_earlier_trace) {
      add_direct_choices(plan.requests[index], index, orders);
    }
  }
  if (plan.orders = orders.text(); plan.orders->size() > kMostOrderBytes) {
    refuse_so_many();
  }
  return plan;
}

}  // namespace kerntap::tool
