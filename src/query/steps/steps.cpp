#include "query/steps/steps.hpp"

#include <algorithm>

namespace kerntap::tool {

namespace {

const Step* find_step(const std::vector<Step>& steps, int64_t issue_ns) {
  const auto step = std::ranges::upper_bound(steps, issue_ns, {}, &Step::issue_end_ns);
  return step != steps.end() && step->issue_begin_ns <= issue_ns ? &*step : nullptr;
}

}  // namespace

const Step* ProcessSteps::step_at(int64_t issue_ns) const {
  return find_step(steps, issue_ns);
}

const ProcessSteps* Steps::of(const read::Process& process) const {
  const auto found =
      std::ranges::lower_bound(processes, process.first_id(), {},
                               [](const ProcessSteps& one) { return one.process->first_id(); });
  return found != processes.end() && found->process == &process ? &*found : nullptr;
}

bool Steps::is_steady(const read::Process& process, read::Interval times) const {
  const ProcessSteps* own = of(process);
  if (own == nullptr) {
    return false;
  }
  auto step = std::ranges::upper_bound(own->steps, times.start_ns, {}, &Step::issue_end_ns);
  for (; step != own->steps.end() && step->issue_begin_ns <= times.end_ns; ++step) {
    if (step->is_steady) {
      return true;
    }
  }
  return false;
}

std::optional<uint64_t> Steps::number_at(const read::Process& process, int64_t issue_ns) const {
  const ProcessSteps* own = of(process);
  if (own == nullptr) {
    return std::nullopt;
  }
  const Step* step = own->step_at(issue_ns);
  step = step != nullptr ? step : find_step(own->unfinished, issue_ns);
  return step != nullptr && step->count == 1 ? std::optional(step->number) : std::nullopt;
}

}  // namespace kerntap::tool
