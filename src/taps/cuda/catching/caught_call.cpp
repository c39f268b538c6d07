#include "taps/cuda/catching/caught_call.hpp"

#include <atomic>

#include "taps/common/survive.hpp"
#include "taps/cuda/cupti/timing.hpp"
#include "taps/cuda/host_calls.hpp"
#include "taps/cuda/launches/probing.hpp"

namespace kerntap::cuda {
namespace {

std::atomic<bool> faulted = false;

}  // namespace

void CaughtCall::begin(const WatchedFunction& function, const void* parameters,
                       Phase then) noexcept {
  phase = Phase::kInTap;
  function_ = &function;
  call_ = {.given = parameters, .name = function.row.name, .per_thread = function.per_thread};
  began_after_fault_ = faulted.load(std::memory_order_relaxed);
  taps::or_count(KERNTAP_COUNTER_LOST_LAUNCHES, [&] {
    HostCall& host_call = HostCall::of_thread();
    host_call.before_handler(call_, function.host_row);
    if (function.row.enter != nullptr) {
      function.row.enter(call_);
    }
    host_call.enter_driver();
  });
  phase = then;
}

void CaughtCall::correlate(uint32_t correlation) noexcept {
  if (call_.correlation != 0) {
    return;
  }
  call_.correlation = correlation;
  if (const auto expect_records = function_->row.expect_records) {
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [&] { expect_records(call_); });
  }
}

void CaughtCall::end(CUresult result) noexcept {
  phase = Phase::kInTap;
  call_.result = result;
  taps::or_count(KERNTAP_COUNTER_LOST_LAUNCHES, [this] { handle_return(); });
  phase = Phase::kOutside;
}

void CaughtCall::handle_return() {
  HostCall::of_thread().leave_driver(call_, function_->host_row);
  if (call_.result != CUDA_SUCCESS && is_fault(call_.result)) [[unlikely]] {
    note_fault();
  }
  if (probes::any_on()) {
    const int64_t begin_ns = kerntap_recorder_now_ns();
    finish_probing(call_);
    taps::note_overhead(KERNTAP_BACKEND_CUDA, taps::kProbeOverhead, begin_ns);
  }
  if (const auto exit = function_->row.exit) {
    exit(call_);
  }
  if (call_.result == CUDA_ERROR_OUT_OF_MEMORY) [[unlikely]] {
    note_refusal(call_);
  }
  // The program may abort next, and CUPTI's records say which launch each dump belongs to.
  if (call_.met_fault && probes::collect_last()) [[unlikely]] {
    collect_all_records();
  }
}

[[gnu::cold, gnu::noinline]] void CaughtCall::note_fault() {
  call_.met_fault = !began_after_fault_;
  if (!faulted.exchange(true)) {
    kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, error_name(call_.result), call_.name);
    // When the cause lies outside, the launch that was running is not known to be at fault.
    kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK,
                           is_fault_from_outside(call_.result) ? 1 : 0);
  }
}

}  // namespace kerntap::cuda
