// What a probe may ask of a device. Each tap implements this with its own API's calls.
//
// No API can do all of it, so each function refuses by default. The calls that a tap makes for a
// probe go straight to the driver, and are never recorded as the program's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "record/recorder.h"

namespace kerntap::probes {

/// Memory that kernels can use. It is a device address on CUDA, and a buffer's handle on OpenCL.
using Memory = uint64_t;

/// The driver's handle of a context, which owns memory and streams.
using Context = const void*;

struct Refusal {
  std::string cause = "the device cannot do this";
  /// Whether the program's own work cannot run either, as after a fault. Then the probe has missed
  /// nothing, so the trace gets no note about it.
  bool stops_program_too = false;
};

/// A request's result is empty if the device did what was asked.
using Result = std::optional<Refusal>;

/// A device, as one context sees it. A probe may keep it after the hook that it came from.
class Device {
 public:
  virtual ~Device() = default;

  /// Whether its kernels run on the host's processor, in the host's memory.
  [[nodiscard]] virtual bool is_host() const { return false; }
  [[nodiscard]] virtual uint64_t largest_allocation_bytes() const { return UINT64_MAX; }

  virtual Result allocate(size_t /*bytes*/, Memory& /*made*/) { return Refusal(); }
  virtual Result allocate_copy(const void* /*host*/, size_t /*bytes*/, Memory& /*made*/) {
    return Refusal();
  }
  /// Lets this context's kernels reach host memory.
  virtual Result map(void* /*host*/, size_t /*bytes*/, Memory& /*made*/) { return Refusal(); }
  /// Memory that is not released ends with its context.
  virtual void release(Memory /*memory*/) {}

  /// Copies memory that no kernel is writing to the host, and waits for the copy. If it returns
  /// false, the driver may still write to `host` later.
  virtual bool read(Memory /*memory*/, size_t /*bytes*/, void* /*host*/) { return false; }
};

/// Tells whether one call's launches have ended. It never waits.
class Completion {
 public:
  virtual ~Completion() = default;
  [[nodiscard]] virtual bool has_ended() const = 0;
};

/// The stream or queue to which a call sends its launches. It lasts for that call's hooks.
class Stream {
 public:
  Stream(kerntap_backend its_backend, uint64_t its_number)
      : backend(its_backend), number(its_number) {}
  virtual ~Stream() = default;

  [[nodiscard]] virtual Context context() const = 0;
  [[nodiscard]] virtual std::shared_ptr<Device> device() const = 0;

  /// The context that owns `memory`. It is empty if that memory is on another device.
  [[nodiscard]] virtual std::optional<Context> owner_of(Memory /*memory*/) const { return {}; }

  /// These have the device store a value, after all that is in the stream so far.
  virtual Result write32(Memory /*address*/, uint32_t /*value*/) { return Refusal(); }
  virtual Result write64(Memory /*address*/, uint64_t /*value*/) { return Refusal(); }

  /// Before a launch that `takes_dump_buffer`: sets the buffer that it gets.
  virtual void pass_dump_buffer(Memory /*control*/, Memory /*records*/) {}

  /// After launches that the driver has accepted: a way to learn of their end, or null.
  [[nodiscard]] virtual std::unique_ptr<Completion> completion() const { return nullptr; }

  const kerntap_backend backend;
  const uint64_t number;  ///< As in the trace.
};

}  // namespace kerntap::probes
