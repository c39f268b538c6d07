// Command buffers (cl_khr_command_buffer), which a program records once and enqueues many times.
//
// The tap keeps a description of each command, and writes a launch for each whenever the buffer is
// enqueued. As for a CUDA graph, those launches have one host time and state KERNTAP_FACT_GRAPH.
// The driver gives one event for all of them, so they end together and have no durations.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "probes/capture/chooser.hpp"
#include "taps/opencl/code/arguments.hpp"
#include "taps/opencl/counted_map.hpp"
#include "taps/opencl/launches/enqueue.hpp"
#include "taps/opencl/launches/geometry.hpp"

namespace kerntap::opencl {

/// A copy of a Geometry, whose parts an update can replace.
class SavedGeometry {
 public:
  /// Keeps the parts for which `given` has a null array or 0 dimensions.
  void update(const Geometry& given);

  [[nodiscard]] Geometry view() const;

 private:
  using Extents = std::optional<std::array<size_t, 3>>;

  cl_uint dimensions_ = 0;
  Extents offset_;
  Extents global_;
  Extents local_;
};

/// A kernel, a copy or a fill in a command buffer.
struct RecordedCommand {
  uint32_t kernel = 0;   ///< Its id in the trace.
  size_t queue = 0;      ///< Its place among the buffer's queues.
  taps::FactList facts;  ///< The facts that no update of the command changes.
  SavedGeometry geometry;
  Arguments arguments;
  std::optional<cl_ulong> local_memory_bytes;
  probes::Candidate* candidate = nullptr;  ///< Null unless its kernel may be chosen for a capture.
  /// The program's kernel, if the driver was given its twin. It is retained, as it would have been.
  std::shared_ptr<_cl_kernel> replaced_kernel;
};

/// The driver's extensions are provisional, and their functions changed between revisions. Each
/// member is 0 if the driver does not state that revision.
struct Revisions {
  cl_version command_buffer = 0;
  cl_version mutable_dispatch = 0;
};

struct CommandBuffer {
  /// Remembers a buffer that the driver has created for these queues, and returns it.
  static std::shared_ptr<CommandBuffer> add(const Dispatch& next, const void* handle,
                                            std::span<const cl_command_queue> queues);

  /// The place of `queue` among the buffer's queues. A null one stands for the first.
  [[nodiscard]] size_t place_of(cl_command_queue queue) const;

  /// `handle` is the name that the driver gave the command for updates, or null.
  void append(RecordedCommand command, const void* handle = nullptr);

  /// Writes the launches of one replay, which runs on `given_queues`.
  void write_replay(Enqueue& enqueue, std::span<const cl_command_queue> given_queues);

  uint64_t number = 0;
  std::vector<cl_command_queue> queues;
  Revisions revisions;
  std::atomic<bool> has_unseen_commands = false;

  std::mutex mutex;  ///< It guards the next two members.
  std::vector<RecordedCommand> commands;
  std::map<const void*, size_t> mutable_commands;  ///< Their places in `commands`, by handle.
};

CountedMap<CommandBuffer>& command_buffers();

}  // namespace kerntap::opencl
