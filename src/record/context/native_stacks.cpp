#include "record/context/native_stacks.hpp"

#include <unwind.h>

#include <algorithm>
#include <span>

#include "format/hashing.hpp"
#include "format/layout.hpp"
#include "record/prefetch.hpp"

namespace kerntap::record {
namespace {

using format::mix;

/// A frame as the unwinder reports it.
struct UnwoundFrame {
  uintptr_t return_address;
  const uintptr_t* stack_pointer;  ///< The return address lies just below it.
  const uintptr_t* frame_pointer;  ///< The register's value, whatever the function uses it for.
};

/// The frames from the one whose frame pointer is `innermost` outwards. The last is the first that
/// is past the end, if there is one.
std::vector<UnwoundFrame> unwind(const uintptr_t* innermost,
                                 const std::function<bool(uintptr_t)>& is_past_end) {
  struct Walk {
    const std::function<bool(uintptr_t)>& is_past_end;
    std::vector<UnwoundFrame> frames;
  } walk{is_past_end, {{.stack_pointer = innermost, .frame_pointer = innermost}}};
  walk.frames.reserve(format::kMaxStackFrames + 1);  // Nothing may throw inside the unwinder.
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        constexpr int kFramePointerRegister = 6;
        auto& [is_last, frames] = *static_cast<Walk*>(data);
        const auto* stack_pointer = reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(context));
        const uintptr_t address = _Unwind_GetIP(context);
        if (address == 0 || (frames.size() == 1 && stack_pointer <= frames[0].frame_pointer)) {
          return _URC_NO_REASON;
        }
        frames.push_back(
            {address, stack_pointer,
             reinterpret_cast<const uintptr_t*>(_Unwind_GetGR(context, kFramePointerRegister))});
        return frames.size() > format::kMaxStackFrames || is_last(address - 1) ? _URC_END_OF_STACK
                                                                               : _URC_NO_REASON;
      },
      &walk);
  return std::move(walk.frames);
}

/// Where the frame pointer of the last of `frames` is kept. The nearest callee that has changed the
/// register pushed it on entry, among the six registers that a callee must preserve.
[[gnu::no_sanitize_address]] const uintptr_t* saved_frame_pointer(
    std::span<const UnwoundFrame> frames) {
  const uintptr_t* wanted = frames.back().frame_pointer;
  size_t caller = frames.size() - 1;
  while (frames[caller - 1].frame_pointer == wanted) {
    --caller;
  }
  const uintptr_t* first = frames[caller].stack_pointer - 2;
  for (const uintptr_t* word = first; word > first - 6; --word) {
    if (*word == reinterpret_cast<uintptr_t>(wanted)) {
      return word;
    }
  }
  return nullptr;
}

/// Returns no checks for a stack that they cannot recognize, such as one with a signal's frame.
[[gnu::no_sanitize_address]] std::vector<NativeStack::Check> checks_of(
    std::span<const UnwoundFrame> frames) {
  // A frame pointer is two words below the top of its frame, or more if the frame was realigned.
  constexpr uintptr_t kMostBytesToTop = 96;
  std::vector<NativeStack::Check> checks;
  for (size_t index = 1; index < frames.size(); ++index) {
    const UnwoundFrame& frame = frames[index];
    if (frame.stack_pointer[-1] != frame.return_address) {
      return {};
    }
    checks.push_back({frame.stack_pointer - 1, frame.return_address});
    const auto frame_pointer = reinterpret_cast<uintptr_t>(frame.frame_pointer);
    if (index + 1 < frames.size() && frame.frame_pointer >= frame.stack_pointer &&
        reinterpret_cast<uintptr_t>(frames[index + 1].stack_pointer) - frame_pointer <=
            kMostBytesToTop) {
      if (const uintptr_t* word = saved_frame_pointer(frames.first(index + 1))) {
        checks.push_back({word, frame_pointer});
      }
    }
  }
  return checks;
}

/// The number of the first check that fails, from `first` on, or else the number of checks.
[[gnu::no_sanitize_address]] size_t first_failure(const NativeStack& stack, size_t first) {
  const std::span checks(stack.checks);
  while (first < checks.size() && *checks[first].word == checks[first].value) {
    ++first;
  }
  return first;
}

}  // namespace

const NativeStack& NativeStacks::current() {
  const auto* frame = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  NativeStack* stack = last_ != nullptr ? last_->follower : nullptr;
  if (stack == nullptr || stack->frame != frame ||
      first_failure(*stack, 0) < stack->checks.size()) {
    stack = &search(frame);
    if (last_ != nullptr && !stack->checks.empty()) {
      last_->follower = stack;
    }
  }
  if (const NativeStack* next = stack->follower; next != nullptr && next != stack) {
    prefetch(std::span(next->checks));
    __builtin_prefetch(next->follower);
  }
  return *(last_ = stack);
}

[[gnu::no_sanitize_address]] NativeStack& NativeStacks::search(const uintptr_t* frame) {
  uint64_t key = mix(reinterpret_cast<uintptr_t>(frame), 0);
  const NativeStack* parent = nullptr;
  size_t passed = 0;
  while (NativeStack* stack = branches_.find(key)) {
    passed = first_failure(*stack, stack->shared_checks);
    if (passed == stack->checks.size()) {
      return *stack;
    }
    parent = stack;
    key = mix(key + passed, *stack->checks[passed].word);
  }
  return learn(frame, key, parent, passed);
}

NativeStack& NativeStacks::learn(const uintptr_t* frame, uint64_t key, const NativeStack* parent,
                                 size_t passed) {
  constexpr size_t kMostChecks = size_t{1} << 19;
  const std::vector<UnwoundFrame> frames = unwind(frame, is_past_end_);
  NativeStack stack{.checks = checks_of(frames), .frame = frame};
  for (const UnwoundFrame& unwound : std::span(frames).subspan(1)) {
    if (const uintptr_t call = unwound.return_address - 1; !is_past_end_(call)) {
      stack.calls.push_back(call);
      stack.hash = mix(stack.hash, call);
    }
  }
  if (parent != nullptr) {
    const auto common = std::ranges::mismatch(stack.checks, parent->checks).in1;
    stack.shared_checks = std::min(passed, static_cast<size_t>(common - stack.checks.begin()));
  }
  if (check_count_ > kMostChecks) {
    clear();
    stack.checks.clear();  // The branches that led to it are gone.
  }
  check_count_ += frames.size() + stack.checks.size();
  NativeStack& kept = stacks_.emplace_back(std::move(stack));
  if (!kept.checks.empty()) {
    branches_.insert(key, &kept);
  }
  return kept;
}

void NativeStacks::clear() {
  branches_.clear();
  last_ = nullptr;
  stacks_.clear();
  check_count_ = 0;
}

}  // namespace kerntap::record
