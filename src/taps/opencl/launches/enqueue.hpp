// What all of the enqueue functions share: writing the launch, and following its event to the
// outcome.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "record/recorder.h"
#include "taps/common/fact_list.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/opencl/host_calls.hpp"
#include "taps/opencl/queues/events.hpp"
#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {

/// One call of an enqueue function. The launch is written before the driver sees it, since a
/// kernel on a CPU device can crash the process before the call returns:
///
///   Enqueue enqueue(next, queue, events, "clEnqueue...");
///   enqueue.write(...);
///   return enqueue.finish(next.clEnqueue...(..., enqueue.event()));
class Enqueue {
 public:
  Enqueue(const Dispatch& next, cl_command_queue queue, const EventParameters& events,
          const char* function) noexcept;

  [[nodiscard]] const Dispatch& next() const { return next_; }
  [[nodiscard]] cl_command_queue queue_handle() const { return handle_; }
  [[nodiscard]] const EventParameters& events() const { return events_; }

  /// Null if the program gave no valid queue.
  [[nodiscard]] Queue* queue() const { return queue_; }

  /// Says that the call will wait for its transfer, which has these facts. Call it before `write`.
  void begin_blocking(const taps::FactList& facts) {
    blocks_ = true;
    blocking_ = HostCall(KERNTAP_KIND_BLOCKING_COPY, function_, on_queue(queue_, facts));
  }

  /// These go around the driver's function, and time it. `finish` makes up for a missing second
  /// call.
  void enter_driver();
  void leave_driver(cl_int status);

  /// Takes a parameter of a transfer, and keeps it if it is a memory object.
  template <typename Parameter>
  void note_parameter(Parameter parameter) {
    if constexpr (std::is_same_v<Parameter, cl_mem>) {
      objects_ = {taps::key_of(parameter), objects_.front()};
    }
  }

  /// Writes the launch, adding the queue's facts. The arguments must last until `finish`.
  void write(uint32_t kernel, taps::FactList& facts, std::span<const kerntap_arg> args = {});

  /// Writes one of the launches of a command buffer, which all end with the call's event.
  void write_replayed(Queue* queue, uint32_t kernel, taps::FactList& facts,
                      std::span<const kerntap_arg> args);

  /// It is 0 if the launch was not written. For a command buffer, it is the last launch.
  [[nodiscard]] uint64_t launch() const { return launch_; }

  /// The one launch, or all those of a command buffer.
  [[nodiscard]] std::span<const uint64_t> launches() const {
    return replay_ ? std::span<const uint64_t>(*replay_) : std::span(&launch_, 1);
  }

  /// Where the driver is to put the command's event.
  cl_event* event();

  /// Takes the driver's status and returns it.
  cl_int finish(cl_int status) noexcept;

 private:
  /// In light mode the tap asks for no event, unless one must stand in for a progress marker.
  enum class Watch : uint8_t { kTimed, kAsMarker, kNone };

  [[nodiscard]] bool is_watched() const {
    return watch_ != Watch::kNone && launch_ != 0 && queue_ != nullptr;
  }
  uint64_t write_to(Queue* queue, uint32_t kernel, taps::FactList& facts,
                    std::span<const kerntap_arg> args);
  /// Puts a progress marker in front of a call with this many launches, if one is due.
  void mark_before(size_t launches);
  void count_launches();
  /// Follows a command that the driver has taken.
  void join_queue();
  void write_refusal(cl_int status) const;
  void write_lack_of_memory() const;

  const Dispatch& next_;
  cl_command_queue handle_;
  EventParameters events_;
  const char* function_;
  Queue* queue_ = nullptr;
  cl_event own_event_ = nullptr;
  cl_int marker_status_ = CL_SUCCESS;
  bool raced_ = false;
  Watch watch_ = Watch::kTimed;
  uint64_t launch_ = 0;
  InFlight::Replay replay_;
  std::span<const kerntap_arg> args_;
  std::array<uint64_t, 2> objects_{};  ///< The handles of a transfer's source and target.
  int64_t host_ns_ = 0;
  int64_t entered_ns_ = 0;
  bool blocks_ = false;
  HostCall blocking_;
};

}  // namespace kerntap::opencl
