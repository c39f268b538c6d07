// Records a tapped routine's call. trampoline.S runs this code before and after the routine.
#include "taps/blas/calls.hpp"

#include <dlfcn.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "taps/blas/costs.hpp"
#include "taps/blas/cublas.hpp"
#include "taps/blas/frame.hpp"
#include "taps/blas/openmp.hpp"
#include "taps/blas/slots.hpp"
#include "taps/common/fact_list.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::blas {
namespace {

/// The outermost call that a thread is in. The calls inside it are not recorded.
struct OutermostCall {
  const Frame* frame;
  uint64_t serial;
  const Library* library;
  const Library* backend;  ///< The LAPACK that `library` has passed the call on to, if it has.
  const Signature* signature;
  bool refused;       ///< Whether its error handler is sure to run.
  kerntap_mark mark;  ///< 0 if it has none that is still open.
};
constinit thread_local OutermostCall outermost{};

/// Walks up the stack to see whether `outer` is still on it. If the stack cannot be walked, it
/// assumes so.
[[gnu::cold, gnu::noinline]] bool is_on_stack(const Frame* outer) {
  struct Search {
    uintptr_t limit;
    bool passed = false;
  } search{reinterpret_cast<uintptr_t>(outer)};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) {
        auto& sought = *static_cast<Search*>(state);
        // The trampoline of an OpenMP region returns to the same place, from further down.
        const bool found =
            _Unwind_GetIP(context) == reinterpret_cast<uintptr_t>(&kerntap_blas_return) &&
            sought.limit - _Unwind_GetCFA(context) < sizeof(Frame);
        sought.passed = !found && _Unwind_GetCFA(context) > sought.limit;
        return found || sought.passed ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &search);
  return !search.passed;
}

/// Whether a call is nested in the outer one. The program may have left that in a way that the tap
/// does not see, such as `setcontext`, and its frame may lie untouched even then. So only a call
/// that comes from the libraries themselves is taken as nested without a check.
bool is_inside(const OutermostCall& outer, const Frame& frame, const Library& callee) {
  constexpr uintptr_t kLargestStack = uintptr_t{1} << 26;
  const auto depth = reinterpret_cast<uintptr_t>(outer.frame) - reinterpret_cast<uintptr_t>(&frame);
  if (depth - 1 >= kLargestStack || outer.frame->serial != outer.serial) {
    return false;
  }
  const uintptr_t caller = frame.return_address();
  const bool probing = outer.signature == nullptr;
  const bool from_library = outer.library->holds(caller) || callee.holds(caller) ||
                            (outer.backend != nullptr && outer.backend->holds(caller));
  return probing || (!outer.refused && from_library) ||
         caller == reinterpret_cast<uintptr_t>(&kerntap_blas_return) || is_on_stack(outer.frame);
}

/// Ends the call that the thread has left without returning from it.
[[gnu::cold]] void abandon(OutermostCall& own) {
  if (std::exchange(own.frame, nullptr) != nullptr && own.mark != 0) {
    kerntap_recorder_call_abandon(own.mark);
  }
}

/// Fortran compilers return a complex value in registers, or through a hidden first argument. This
/// call is valid for both and computes nothing: it is of length -1 or 0, and only in the second
/// case does it write its result.
bool takes_result_first(const Slot& slot) {
  const Variant& variant = slot.variant;
  if (variant.interface != Interface::kFortran || !variant.routine->name.starts_with("?dot") ||
      !variant.is_complex()) {
    return false;
  }
  alignas(16) std::array<int64_t, 2> first = {-1, -1};
  alignas(16) std::array<int64_t, 2> zero{};
  reinterpret_cast<void (*)(void*, void*, void*, void*, void*, void*)>(slot.function)(
      first.data(), zero.data(), zero.data(), zero.data(), zero.data(), zero.data());
  return first[0] != -1;
}

[[gnu::cold, gnu::noinline]] const PreparedRoutine* prepare(Slot& slot) {
  auto prepared =
      std::make_unique<PreparedRoutine>(Signature(slot.variant, takes_result_first(slot)));
  const bool is_work = slot.variant.interface == Interface::kCublas;
  const std::string name = slot.variant.plain_name();
  const std::vector<kerntap_parameter> parameters = prepared->signature.describe();
  const kerntap_fact library{.key = KERNTAP_FACT_LIBRARY,
                             .value = kerntap_recorder_text(slot.library->path.c_str())};
  const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CPU,
                              .kind = is_work ? KERNTAP_KIND_WORK : KERNTAP_KIND_KERNEL,
                              .symbol = name.c_str(),
                              .facts = &library,
                              .fact_count = 1,
                              .parameters = parameters.data(),
                              .parameter_count = is_work ? 0 : parameters.size()};
  prepared->kernel = kerntap_recorder_kernel(&kernel);
  if (const Elements* elements = slot.variant.routine->elements) {
    prepared->types = kerntap_recorder_text(elements->types);
  }
  prepared->flops_per_element = slot.is_counted ? flops_per_element(slot.variant) : 0;
  const PreparedRoutine* other = nullptr;
  return slot.prepared.compare_exchange_strong(other, prepared.get()) ? prepared.release() : other;
}

[[gnu::cold, gnu::noinline]] void end_invalid(kerntap_mark mark, std::string_view argument) {
  std::array<char, 40> error{};
  std::snprintf(error.data(), error.size(), "invalid argument %.*s",
                static_cast<int>(argument.size()), argument.data());
  kerntap_recorder_call_end(mark, error.data());
}

kerntap_mark begin_launch(const Slot& slot, const PreparedRoutine& prepared, const Frame& frame,
                          Call& call) {
  const Costs costs = costs_of(slot, prepared.signature, frame, call);
  taps::FactList facts;
  if (costs.transposes != 0) {
    facts.add(KERNTAP_FACT_TRANSPOSES, costs.transposes);
  }
  if (slot.variant.routine->is_batched()) {
    facts.add(KERNTAP_FACT_BATCH, costs.problems);
  }
  if (prepared.types != 0) {
    facts.add(KERNTAP_FACT_TYPES, prepared.types);
  }
  const kerntap_arg arguments{.form = KERNTAP_ARG_PACKED,
                              .size = prepared.signature.packed_bytes(),
                              .bytes = call.packed.data()};
  const kerntap_launch launch{.kernel = prepared.kernel,
                              .facts = facts.data(),
                              .fact_count = facts.size(),
                              .args = &arguments,
                              .arg_count = 1};
  const kerntap_mark mark =
      kerntap_recorder_call_begin(KERNTAP_MARK_CPU_LAUNCH, &launch, &costs.amounts);
  if (costs.invalid == nullptr) [[likely]] {
    return mark;
  }
  // It ends now, since the library's error handler may stop the program.
  end_invalid(mark, prepared.signature.name_of(call.given, costs.invalid));
  return 0;
}

kerntap_mark begin_work(const Slot& slot, const PreparedRoutine& prepared, const Call& call) {
  taps::FactList facts;
  const kerntap_facts amounts = describe_cublas(slot, call.given, facts);
  const kerntap_launch launch{
      .kernel = prepared.kernel, .facts = facts.data(), .fact_count = facts.size()};
  return kerntap_recorder_call_begin(KERNTAP_MARK_DEVICE_WORK, &launch, &amounts);
}

/// This function and `count` return how many words of arguments are on the stack.
int64_t record(const Slot& slot, const PreparedRoutine& prepared, Frame& frame,
               OutermostCall& own) {
  Call call;
  prepared.signature.read(frame, call);
  frame.info = reinterpret_cast<const int32_t*>(call.given.info);
  if (frame.returns_status) {
    own.mark = begin_work(slot, prepared, call);
  } else if (!call.given.is_query()) {
    own.mark = begin_launch(slot, prepared, frame, call);
    own.refused = own.mark == 0;
  }
  return prepared.signature.stack_words();
}

int64_t count(const PreparedRoutine& prepared, const Frame& frame) {
  uint64_t flops = prepared.flops_per_element;
  if (flops != KERNTAP_UNKNOWN_FLOPS) [[likely]] {
    flops *= static_cast<uint64_t>(std::max<int64_t>(prepared.signature.length(frame), 0));
  }
  kerntap_recorder_count_call(prepared.kernel, flops);
  return prepared.signature.stack_words();
}

/// When NumPy is imported, it tests its BLAS with one dot product of two floats. Counting that
/// would make every Python process a user of BLAS, with a file in the trace and a total of 4 flops.
bool is_numpys_self_test(const Slot& slot, const Frame& frame) {
  static constinit std::atomic<bool> is_first_call = true;
  const Variant& variant = slot.variant;
  Dl_info caller{};
  return is_first_call && is_first_call.exchange(false) && variant.interface == Interface::kCblas &&
         variant.plain_name() == "sdot" && static_cast<int32_t>(frame.integers[0]) == 2 &&
         dladdr(reinterpret_cast<void*>(frame.return_address()), &caller) != 0 &&
         std::string_view(caller.dli_fname).find("_multiarray_umath") != std::string_view::npos;
}

int64_t begin(Slot& slot, Frame& frame, OutermostCall& own) {
  if (slot.is_counted && is_numpys_self_test(slot, frame)) {
    return 0;  // It is still the outermost call, so that those inside it are not counted.
  }
  const PreparedRoutine* prepared = slot.prepared.load(std::memory_order_acquire);
  prepared = prepared != nullptr ? prepared : prepare(slot);
  own.signature = &prepared->signature;
  return slot.is_counted ? count(*prepared, frame) : record(slot, *prepared, frame, own);
}

void become_outermost(const Slot& slot, Frame& frame, OutermostCall& own) {
  constexpr uint64_t kUnlikelyStep = 0x9e3779b97f4a7c15U;
  frame.is_region = false;
  frame.serial = own.serial + kUnlikelyStep;
  own = {.frame = &frame, .serial = frame.serial, .library = slot.library};
}

[[gnu::noinline]] NextStep enter(Slot& slot, Frame& frame, OutermostCall& own) {
  if (slot.variant.interface == Interface::kOpenMp) {
    frame.is_region = true;
    return begin_region(slot, frame);
  }
  NextStep onward{slot.function, NextStep::kJump};
  if (own.frame != nullptr) {
    if (is_inside(own, frame, *slot.library)) {
      own.backend = slot.variant.routine->family == Family::kLapack ? slot.library : own.backend;
      return onward;
    }
    abandon(own);
  }
  // A work is marked even in a pause, since a graph that is captured then may be replayed later.
  frame.returns_status = slot.variant.interface == Interface::kCublas;
  if ((frame.returns_status ? kerntap_recorder_wants_works() : kerntap_recorder_takes_launches()) ==
      0) {
    return onward;
  }
  become_outermost(slot, frame, own);
  taps::or_count(KERNTAP_COUNTER_LOST_LAUNCHES,
                 [&] { onward.stack_words = begin(slot, frame, own); });
  own.frame = onward.stack_words != NextStep::kJump ? &frame : nullptr;
  return onward;
}

[[gnu::noinline]] void leave(const Frame& frame, OutermostCall& own) {
  if (frame.is_region) {
    end_region(frame);
    return;
  }
  if (own.frame != &frame) {
    return;  // A call on another stack of this thread has taken its place.
  }
  own.frame = nullptr;
  if (frame.info != nullptr && *frame.info < 0) [[unlikely]] {
    end_invalid(own.mark, own.signature->name_at(static_cast<size_t>(-1 - int64_t{*frame.info})));
  } else {
    const auto status = static_cast<int>(frame.integers[0]);
    kerntap_recorder_call_end(own.mark, frame.returns_status ? cublas_error(status) : nullptr);
  }
}

}  // namespace

void abandon_call_below(uintptr_t stack_pointer) {
  if (reinterpret_cast<uintptr_t>(outermost.frame) < stack_pointer) {
    abandon(outermost);
  }
}

}  // namespace kerntap::blas

using namespace kerntap::blas;

// Counting a call has to take only a few nanoseconds, so these two do all else out of line.

[[gnu::used]] NextStep kerntap_blas_enter(Frame* frame, uint32_t stub) noexcept {
  Slot& slot = slots[stub];
  OutermostCall& own = outermost;
  const PreparedRoutine* prepared = slot.prepared.load(std::memory_order_acquire);
  if (!slot.is_counted || prepared == nullptr || own.frame != nullptr) {
    return enter(slot, *frame, own);
  }
  become_outermost(slot, *frame, own);
  own.signature = &prepared->signature;
  return {slot.function, count(*prepared, *frame)};
}

[[gnu::used]] void kerntap_blas_leave(const Frame* frame) noexcept {
  OutermostCall& own = outermost;
  if (own.frame == frame && own.mark == 0 && !frame->is_region) {
    own.frame = nullptr;
  } else {
    leave(*frame, own);
  }
}

[[gnu::used]] _Unwind_Reason_Code kerntap_blas_personality(int /*version*/, _Unwind_Action actions,
                                                           uint64_t /*kind*/,
                                                           _Unwind_Exception* /*exception*/,
                                                           _Unwind_Context* /*context*/) noexcept {
  // In the first phase the unwinder only looks for a handler. Without one, the program ends here.
  if ((actions & _UA_CLEANUP_PHASE) != 0) {
    abandon(outermost);
  }
  return _URC_CONTINUE_UNWIND;
}
