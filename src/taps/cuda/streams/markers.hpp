// Progress markers show how far each stream has come, even after a fault has wiped out the driver's
// own records. For a marker, the device writes a launch's id into a page of host memory once that
// launch has finished. The page is a format::ProgressPage.
// With --pinpoint, a marker goes behind every call.
#pragma once

#include <atomic>
#include <cstdint>

#include "taps/common/unmarked_launches.hpp"
#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

class Stream;

/// Counts a stream's launches since its last marker, and remembers its slot in the page.
class StreamMarkers {
 public:
  StreamMarkers() { reset(); }

  /// A new stream is due at once, so that the page is mapped before anything can hang on it.
  void reset() {
    unmarked.make_due(0);
    place_ = 0;
  }

  /// Puts a marker behind the launches that have none yet. `handle` names the stream.
  [[gnu::noinline]] void mark(const Stream& stream, CUstream handle);

  taps::UnmarkedLaunches unmarked;

 private:
  std::atomic<size_t> place_ = 0;  ///< One more than the index of its slot in the page, or 0.
};

/// Whether the user asked for --pinpoint.
bool marks_every_launch();

/// Writes into the trace how far the streams have come, in case the page is lost.
void write_marker_progress();

/// Call it when a context has been destroyed.
void forget_marker_mapping(CUcontext context);

}  // namespace kerntap::cuda
