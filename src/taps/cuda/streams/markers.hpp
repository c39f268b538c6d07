// Progress markers show how far each stream has come, even after a fault has wiped out the driver's
// own records. For a marker, the device writes a launch's id into a page of host memory once that
// launch has finished. The page is a format::ProgressPage.
//
// A marker goes in front of any call that would leave more than format::kMarkerSpacing launches
// without one. So two markers have at most that many launches between them, or one graph's replay.
// With --pinpoint, a marker goes behind every call.
#pragma once

#include <atomic>
#include <cstdint>

#include "format/settings.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

class Stream;

/// What is kept for one stream's markers. Threads that launch into a stream at once may lose a
/// count, but `blame` then does not rely on the stream's order anyway.
class StreamMarkers {
 public:
  void reset() {
    unmarked_ = kFirstUse;
    last_launch_ = 0;
    place_ = 0;
  }

  /// Whether `mark` must come before a call that issues this many launches.
  [[nodiscard]] bool is_due(size_t launches) const {
    return unmarked_.load(std::memory_order_relaxed) + launches > format::kMarkerSpacing;
  }

  /// Call it when the driver has taken launches that were recorded.
  void count(uint64_t last_launch, size_t launches) {
    last_launch_.store(last_launch, std::memory_order_relaxed);
    unmarked_.store(unmarked_.load(std::memory_order_relaxed) + launches,
                    std::memory_order_relaxed);
  }

  /// Puts a marker behind the launches that have none yet. `handle` names the stream.
  [[gnu::noinline]] void mark(const Stream& stream, CUstream handle);

 private:
  /// A new stream is due at once, so that the page is mapped before anything can hang on it.
  static constexpr uint64_t kFirstUse = format::kMarkerSpacing;

  std::atomic<uint64_t> unmarked_ = kFirstUse;
  std::atomic<uint64_t> last_launch_ = 0;  ///< It is 0 once it has a marker.
  std::atomic<size_t> place_ = 0;  ///< One more than the index of its slot in the page, or 0.
};

/// Whether the user asked for --pinpoint.
bool marks_every_launch();

/// Writes into the trace how far the streams have come, in case the page is lost.
void write_marker_progress();

/// Call it when a context has been destroyed.
void forget_marker_mapping(CUcontext context);

}  // namespace kerntap::cuda
