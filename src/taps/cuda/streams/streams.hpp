// Follows the order of work in each CUDA stream, and which streams are being captured into graphs.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "taps/common/overlap.hpp"
#include "taps/cuda/calls.hpp"
#include "taps/cuda/streams/markers.hpp"

namespace kerntap::cuda {

/// One stream: the launches that it ends with, and those that its next launch must wait for. From
/// these, waits on events become dependencies.
class Stream {
 public:
  /// A launch that an event stands for. Launch 0 stands for work that the trace does not show.
  struct AwaitedLaunch {
    uint64_t launch;
    uint32_t stream;
    /// Its position in its stream. A later launch stands for the earlier ones too.
    uint64_t position;
  };

  /// The stream of a call. Null if the handle is invalid. The object is never freed, but serves
  /// another stream once this one is destroyed.
  static Stream* of(const Call& call, CUstream handle);
  /// Call it when a context is destroyed.
  static void forget_all_in(CUcontext context);

  [[nodiscard]] CUcontext context() const { return context_; }
  [[nodiscard]] uint32_t number() const { return number_; }
  /// The device, as the driver numbers it and as the catalog does.
  [[nodiscard]] uint32_t ordinal() const { return ordinal_; }
  [[nodiscard]] uint32_t device() const { return device_; }

  /// The launches of other streams that the next launch waits for.
  std::vector<uint64_t> awaited() {
    return plain_.load(std::memory_order_acquire) ? std::vector<uint64_t>() : list_awaited();
  }

  /// Ends the stream with these launches: one, or the last ones of a graph.
  void advance(std::span<const uint64_t> launches);

  /// The launches that an event would stand for if it were recorded now.
  std::vector<AwaitedLaunch> ends();

  void wait_for(const std::vector<AwaitedLaunch>& ends);

  /// Notes something in the stream that is no launch, and that the next launch may wait for.
  void add_unseen_work() { has_unseen_work_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool has_unseen_work() const {
    return has_unseen_work_.load(std::memory_order_relaxed);
  }

  /// The launch that it ends with, or 0.
  [[nodiscard]] uint64_t last_launch() const {
    return last_launch_.load(std::memory_order_relaxed);
  }

  /// Writes that a launch of this stream has finished, unless that was the last thing written.
  void note_finished(uint64_t launch);

  /// The streams of a context that have launches not known to be finished, with their last ones.
  static std::vector<std::pair<Stream*, uint64_t>> unfinished_in(CUcontext context);

  taps::Overlap overlap;
  StreamMarkers markers;
  std::atomic<uint32_t> cupti_number = 0;  ///< See cupti/stream_numbers.hpp. It is 0 until known.

 private:
  [[gnu::noinline]] static Stream* look_up(CUstream handle);
  [[gnu::noinline]] std::vector<uint64_t> list_awaited();
  [[gnu::noinline]] void replace_ends(std::span<const uint64_t> launches);

  CUcontext context_ = nullptr;
  uint32_t number_ = 0;
  uint32_t ordinal_ = 0;
  uint32_t device_ = 0;
  /// While there are no waits and the stream ends in one launch, launches take no lock.
  std::atomic<bool> plain_ = true;
  std::atomic<bool> has_unseen_work_ = false;
  std::atomic<uint64_t> position_ = 0;
  std::atomic<uint64_t> last_launch_ = 0;
  std::atomic<uint64_t> last_finished_ = 0;
  std::mutex mutex_;
  std::vector<uint64_t> other_last_launches_;
  std::vector<AwaitedLaunch> waits_;
};

/// A handle that names the same stream in any driver function, with or without the suffix for the
/// per-thread default stream.
inline CUstream explicit_handle(const Call& call, CUstream handle) {
  if (handle != nullptr) {
    return handle;
  }
  return call.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/// Whether any stream of the process may be being captured into a graph.
bool is_any_stream_capturing();

/// Whether work sent to this stream may be going into a graph, and so runs nothing now.
bool may_be_capturing(const Call& call, CUstream handle);

}  // namespace kerntap::cuda
