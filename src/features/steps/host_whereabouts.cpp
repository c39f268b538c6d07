#include "features/steps/host_whereabouts.hpp"

#include <algorithm>
#include <array>

#include "read/process.hpp"

namespace kerntap::tool {
namespace {

/// The reader hands out calls a few thousand launches early.
constexpr size_t kMostKeptCalls = 32'768;

struct KnownCode {
  std::string_view path;  ///< A part of the names of its files.
  IdleCause cause;
};

constexpr auto kKnownCode = std::to_array<KnownCode>({
    {"/torch/utils/data/", IdleCause::kInput},
    {"/torchdata/", IdleCause::kInput},
    {"/datasets/iterable_dataset.py", IdleCause::kInput},
    {"/datasets/arrow_dataset.py", IdleCause::kInput},
    {"/webdataset/", IdleCause::kInput},
    {"/nvidia/dali/", IdleCause::kInput},
    {"/grain/", IdleCause::kInput},
    {"/tensorflow/python/data/", IdleCause::kInput},
    {"/torch/_dynamo/convert_frame.py", IdleCause::kCompile},
    {"/torch/_inductor/compile_fx.py", IdleCause::kCompile},
    {"/triton/compiler/", IdleCause::kCompile},
    {"/jax/_src/compiler.py", IdleCause::kCompile},
    {"/jax/_src/interpreters/mlir.py", IdleCause::kCompile},
    {"/jax/_src/interpreters/partial_eval.py", IdleCause::kCompile},
    {"/cupy/cuda/compiler.py", IdleCause::kCompile},
    {"/numba/core/compiler.py", IdleCause::kCompile},
});

std::optional<IdleCause> cause_in(const read::SampledStack& stack) {
  for (const read::Site* call : stack.calls) {
    for (const KnownCode& known : kKnownCode) {
      if (call->owner != read::Owner::kUser && call->file.find(known.path) != std::string::npos) {
        return known.cause;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_loader_workers(const read::SampledStack& stack) {
  return std::ranges::any_of(stack.calls, [](const read::Site* call) {
    return call->function.ends_with("_get_data") && call->file.ends_with("/dataloader.py");
  });
}

void HostWhereabouts::add(const TimedCall& call) {
  std::deque<TimedCall>& calls = calls_[call.tid];
  calls.push_back(call);
  if (calls.size() > kMostKeptCalls) {
    calls.pop_front();
  }
}

void HostWhereabouts::find_calls(uint32_t tid, read::Interval times,
                                 std::vector<const TimedCall*>& found) const {
  const auto own = calls_.find(tid);
  if (own == calls_.end()) {
    return;
  }
  const std::deque<TimedCall>& calls = own->second;
  auto call = std::ranges::lower_bound(calls, times.start_ns, {},
                                       [](const TimedCall& one) { return one.times.start_ns; });
  // A call that began earlier may still be open, behind a few short ones that lie inside it.
  constexpr std::ptrdiff_t kMostInside = 4;
  for (call -= std::min(call - calls.begin(), kMostInside);
       call != calls.end() && call->times.start_ns < times.end_ns; ++call) {
    if (call->times.end_ns > times.start_ns) {
      found.push_back(&*call);
    }
  }
}

/// A thread without a stack of its own, such as that of a backward pass, works for the main thread.
/// While it is not running, what matters is where the main thread is.
std::vector<read::HostStretch> HostWhereabouts::samples_before(const TimedLaunch& next,
                                                               read::Interval times) {
  const read::LaunchSites sites{next.origin.site, next.origin.inner};
  std::vector<read::HostStretch> own = samples_.during(next.tid, times, sites);
  const auto tells = [](const read::HostStretch& stretch) {
    return stretch.state == read::ThreadState::kRunning ||
           (stretch.stack != nullptr && stretch.stack->sites.site->owner == read::Owner::kUser);
  };
  if (next.tid != process_->pid() && 2 * std::ranges::count_if(own, tells) <= std::ssize(own)) {
    if (auto main = samples_.during(process_->pid(), times, sites); !main.empty()) {
      return main;
    }
  }
  return own;
}

IdleCause HostWhereabouts::cause_of(const read::HostStretch& stretch) {
  if (stretch.stack != nullptr) {
    const auto [known, is_new] = stack_causes_.try_emplace(stretch.stack);
    if (is_new) {
      known->second = cause_in(*stretch.stack);
    }
    if (const std::optional<IdleCause> cause = known->second) {
      return *cause;
    }
  }
  switch (stretch.state) {
    case read::ThreadState::kAsleep:
      return IdleCause::kHostAsleep;
    case read::ThreadState::kInputOutput:
      return IdleCause::kInput;
    case read::ThreadState::kPreempted:
      return IdleCause::kHostPreempted;
    case read::ThreadState::kRunning:
      break;
  }
  return stretch.stack != nullptr ? IdleCause::kHostBusy : IdleCause::kHostUnseen;
}

void HostWhereabouts::explain(read::Interval times, const TimedLaunch& next,
                              const Culprit& otherwise, std::vector<GapPiece>& pieces) {
  constexpr int64_t kLeastSampledNs = 100'000;
  const int64_t length_ns = times.end_ns - times.start_ns;
  const bool is_long = length_ns >= kLongNs;
  const Culprit unknown = is_long ? Culprit{IdleCause::kHostUnseen, next.origin} : otherwise;
  const std::vector<read::HostStretch> stretches =
      length_ns >= kLeastSampledNs ? samples_before(next, times) : std::vector<read::HostStretch>();
  int64_t reached_ns = times.start_ns;
  for (const read::HostStretch& stretch : stretches) {
    Culprit culprit{cause_of(stretch), next.origin, nullptr, stretch.stack};
    if (stretch.stack != nullptr) {
      culprit.origin = {stretch.stack->sites.site, stretch.stack->sites.inner};
    }
    // A device's host is always busy between two launches. That counts only if it takes long, or a
    // while on a line of its own. On the CPU, that work is what to find.
    constexpr int64_t kLeastOwnLineNs = 250'000;
    const bool has_own_line = length_ns >= kLeastOwnLineNs && next.origin.site != nullptr &&
                              culprit.cause == IdleCause::kHostBusy &&
                              culprit.origin.site != next.origin.site;
    const bool is_on_its_way = !is_long && !has_own_line && next.device != nullptr &&
                               culprit.cause != IdleCause::kInput &&
                               culprit.cause != IdleCause::kHostAsleep;
    if (stretch.begin_ns > reached_ns) {
      pieces.push_back({unknown, {reached_ns, stretch.begin_ns}});
    }
    pieces.push_back({is_on_its_way || culprit.cause == IdleCause::kHostUnseen ? unknown : culprit,
                      {stretch.begin_ns, stretch.end_ns}});
    reached_ns = stretch.end_ns;
  }
  if (times.end_ns > reached_ns) {
    pieces.push_back({unknown, {reached_ns, times.end_ns}});
  }
}

}  // namespace kerntap::tool
