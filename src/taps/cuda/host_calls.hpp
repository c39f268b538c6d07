// Times the driver's calls on the host. taps/common/host_calls.hpp says when they are recorded.
#pragma once

#include <string_view>

#include "taps/common/host_calls.hpp"
#include "taps/cuda/calls.hpp"

namespace kerntap::cuda {

class Stream;

/// How the time of the driver functions whose names begin with `prefix` is recorded.
struct HostCallRow {
  enum class When : uint8_t { kAlways, kIfSlow, kIfPolled };

  std::string_view prefix;
  kerntap_kind kind = KERNTAP_KIND_DRIVER;
  When when = When::kIfSlow;
  void (*describe)(const Call&, taps::FactList&) = nullptr;
};

/// Returns the row with the longest prefix that the function's name begins with, or null if it
/// begins with none.
const HostCallRow* host_call_row(std::string_view name);

/// What the tap keeps about the call that one thread is in.
class HostCall {
 public:
  static HostCall& of_thread();

  /// These two go around the handler that runs on the way into the driver. `row` may be null. A
  /// handler may call the second one early.
  void before_handler(const Call& call, const HostCallRow* row);
  void enter_driver();

  /// Call it first on the way out.
  void leave_driver(const Call& call, const HostCallRow* row);

  /// For handlers: the call is a copy that will keep the thread waiting.
  void begin_copy(const Call& call, taps::FactList facts, const Stream* stream);

  /// For handlers: the call issues work to `stream`, which may be null. Returns the time of issue.
  int64_t issue_to(const Stream* stream);

  /// For handlers: the call launches a kernel for the first time, so the driver may have to load
  /// it.
  void expect_loading() { may_load_ = true; }

 private:
  kerntap_mark open_;  ///< The span of a call that is always recorded, or 0.
  int64_t issued_ns_;  ///< 0 if the call has issued nothing.
  int64_t entered_ns_;
  const Stream* stream_;
  bool may_load_;
  taps::Spin spin_;
};

}  // namespace kerntap::cuda
