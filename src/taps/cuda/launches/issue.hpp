// A launch is written on the way into the driver, because the call can block or never return. On
// the way out it either joins its stream's order or gets its refusal as its outcome.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "taps/cuda/calls.hpp"
#include "taps/cuda/cupti/pending.hpp"
#include "taps/cuda/launches/work.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {

/// Where a call's work goes.
struct Destination {
  /// Returns nothing if the stream is being captured. Otherwise the caller must call `leave` once
  /// the driver's call has returned. `kernel` is the handle of the kernel, if the work is one.
  static std::optional<Destination> of(const Call& call, CUstream handle,
                                       const void* kernel = nullptr);

  [[nodiscard]] uint32_t ordinal() const { return stream != nullptr ? stream->ordinal() : 0; }
  [[nodiscard]] std::vector<uint64_t> awaited() const {
    return stream != nullptr ? stream->awaited() : std::vector<uint64_t>();
  }
  void add_facts(taps::FactList& facts) const;
  /// The stream and device of a launch that goes there, to be checked against CUPTI's record.
  [[nodiscard]] PendingLaunch pending() const;

  /// Call it last on the way into the driver, with the number of launches that were recorded.
  void enter(size_t launches) const;

  /// `last` are the launches that the stream ends with now, or none if the driver refused them.
  void leave(std::span<const uint64_t> last, size_t launches) const;

  Stream* stream;  ///< Null if the handle is invalid.
  CUstream handle;
  bool raced;
  bool is_timed;
};

/// The stream among a call's parameters. A function without one uses the default stream.
template <typename Parameters>
CUstream stream_in(const Parameters& parameters) {
  if constexpr (requires { parameters.hStream; }) {
    return parameters.hStream;
  } else {
    return nullptr;
  }
}

/// Adds the destination's facts to `work`, and writes it as one launch of the call, whose row must
/// be an `issuing_row`.
void issue(const Destination& destination, Work& work);

void expect_launch_records(const Call& call);
void finish_issuing(const Call& call);

/// Writes that the driver refused a launch, or ran it into a fault.
void write_failure(uint64_t launch, const Call& call);

/// The row for a function whose `Describe` issues its launches.
template <void (*Describe)(const Call&)>
CallRow issuing_row(const char* name, Packer pack = nullptr) {
  return {.name = name,
          .enter = Describe,
          .exit = finish_issuing,
          .expect_records = expect_launch_records,
          .pack = pack};
}

}  // namespace kerntap::cuda
