#include "cli/support/capture_news.hpp"

#include <fmt/core.h>

#include <map>

#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "features/replay/replay.hpp"
#include "output/text.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::tool {
namespace {

/// A clause that says why a request may have met fewer launches than it names.
std::string likely_cause(const read::Trace& trace, const CaptureRequest& request) {
  if (request.is_from_earlier_trace) {
    return "this run did not launch the same kernels as the earlier one";
  }
  const std::string name = with_patterns(trace, {.names = {request.kernels.name}}).names.front();
  bool is_named = false;
  bool can_be_captured = false;
  for (const auto& process : trace.processes()) {
    for (const auto& [id, kernel] : process->catalog().kernels()) {
      if (read::is_named(kernel, name)) {
        is_named = true;
        can_be_captured = can_be_captured || (kernel.kind == KERNTAP_KIND_KERNEL &&
                                              kernel.backend != KERNTAP_BACKEND_CPU);
      }
    }
  }
  if (!can_be_captured) {
    return is_named ? "that is no CUDA or OpenCL kernel, and only those can be captured"
                    : no_match_text(trace, name);
  }
  return request.line.empty()
             ? "the program made fewer such launches"
             : "fewer such launches came from that line; a line that is not Python's needs a trace "
               "with --stacks, which --capture-from names";
}

/// Whether some process got as far as the request's highest number.
bool is_met(const CaptureRequest& request, const std::map<const read::Process*, uint64_t>& counts) {
  uint64_t wanted = 0;
  for (const auto& [first, last] : request.kernels.numbers) {
    wanted += last - first + 1;
  }
  return std::ranges::any_of(counts,
                             [wanted](const auto& count) { return count.second >= wanted; });
}

}  // namespace

void tell_of_captures(const std::filesystem::path& folder,
                      const std::vector<CaptureRequest>& requests, bool only_problems) {
  read::Trace trace(folder);
  const std::vector<read::Capture> captures = read::find_captures(trace);
  KernelNames names(trace, Names::kDefault);
  std::vector<std::map<const read::Process*, uint64_t>> counts(requests.size());
  std::map<std::string, std::vector<std::string>> titles;  // By the reason for their refusal.
  for (const CapturedLaunch& launch : look_up_captures(trace, captures)) {
    titles[launch.error()].push_back(captured_title(launch, names));
    for (const uint64_t request : launch.capture->start.requests) {
      if (request < counts.size()) {
        ++counts[request][launch.capture->process];
      }
    }
  }
  for (const auto& [reason, all] : titles) {
    const std::string which =
        all.front() + (all.size() > 1 ? " and " + counted(all.size() - 1, "other", "others") : "");
    if (!reason.empty()) {
      tell(fmt::format("did not capture {}: {}", which, reason));
    } else if (!only_problems) {
      tell(fmt::format("captured {}; to run {} alone: kerntap replay {}", which,
                       all.size() > 1 ? "them" : "it",
                       shell_quote(std::filesystem::proximate(folder).string())));
    }
  }
  for (size_t index = 0; index < requests.size(); ++index) {
    if (!is_met(requests[index], counts[index])) {
      tell(fmt::format("`{}` found {}: {}", requests[index].text(),
                       counts[index].empty() ? "no launch" : "only some of its launches",
                       likely_cause(trace, requests[index])));
    }
  }
}

}  // namespace kerntap::tool
