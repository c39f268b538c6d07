#include "taps/cuda/streams/streams.hpp"

#include <pthread.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "taps/common/handle_map.hpp"
#include "taps/common/looked_up.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/contexts.hpp"
#include "taps/cuda/devices.hpp"

namespace kerntap::cuda {
namespace {

std::atomic<int> open_captures = 0;

struct Streams {
  std::mutex mutex;
  std::unordered_map<uint32_t, Stream*> by_number;
  std::vector<Stream*> spare;
};

/// Rises whenever a handle may have changed its meaning.
std::atomic<uint64_t> stream_generation = 1;

/// The stream that a thread used last, which spares most launches a call of the driver and a lock.
struct RecentStream {
  uint64_t generation;
  CUcontext context;  ///< It is set only for a default stream.
  CUstream handle;
  Stream* stream;
};
thread_local RecentStream recent{};

bool is_default(CUstream handle) {
  return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

/// After a fault the driver no longer tells it.
std::optional<uint32_t> number_of(CUstream handle) {
  unsigned long long id = 0;
  return driver().stream_id(handle, &id) == CUDA_SUCCESS ? std::optional(static_cast<uint32_t>(id))
                                                         : std::nullopt;
}

void forget(uint32_t number) {
  ++stream_generation;
  auto& streams = taps::immortal<Streams>();
  const std::scoped_lock lock(streams.mutex);
  if (const auto entry = streams.by_number.extract(number)) {
    entry.mapped()->advance({});
    streams.spare.push_back(entry.mapped());
  }
}

/// The driver destroys a thread's own default stream with the thread, and no call tells of that.
void forget_when_thread_ends(uint32_t number) {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* kept) {
      taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                     [kept] { forget(static_cast<uint32_t>(taps::key_of(kept))); });
    });
    return created;
  }();
  pthread_setspecific(key, reinterpret_cast<void*>(uintptr_t{number}));
}

void destroying(const Call& call) {
  CUstream handle = explicit_handle(call, call.parameters<CUstream>());
  if (is_default(handle)) {
    return;
  }
  ++stream_generation;
  if (const auto number = may_be_capturing(call, handle) ? std::nullopt : number_of(handle)) {
    forget(*number);
  }
}

void begin_graph_capture(const Call& call) {
  if (call.result == CUDA_SUCCESS) {
    ++open_captures;
    kerntap_recorder_count_captures(1);
  }
}

/// Lowers the count of open captures, but never below zero, which would hide the next capture. A
/// count that is too high only costs time.
void end_graph_capture(const Call& call) {
  const CUresult result = call.result;
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
      result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
    int open = open_captures.load();
    while (open > 0 && !open_captures.compare_exchange_weak(open, open - 1)) {
    }
    kerntap_recorder_count_captures(open > 0 ? -1 : 0);
  }
}

}  // namespace

Stream* Stream::of(const Call& call, CUstream handle) {
  RecentStream& last = taps::looked_up(recent);
  const uint64_t generation = stream_generation.load(std::memory_order_acquire);
  handle = explicit_handle(call, handle);
  CUcontext context = is_default(handle) ? current_context() : nullptr;
  if (last.stream == nullptr || last.generation != generation || last.handle != handle ||
      last.context != context) [[unlikely]] {
    last = {
        .generation = generation, .context = context, .handle = handle, .stream = look_up(handle)};
  }
  return last.stream;
}

Stream* Stream::look_up(CUstream handle) {
  const std::optional<uint32_t> number = number_of(handle);
  if (!number) {
    return nullptr;
  }
  auto& streams = taps::immortal<Streams>();
  std::unique_lock lock(streams.mutex);
  if (const auto known = streams.by_number.find(*number); known != streams.by_number.end()) {
    return known->second;
  }
  lock.unlock();  // The driver may be waiting in a callback that needs it.
  // A program may use a stream while another context is current.
  CUcontext context = nullptr;
  driver().stream_context(handle, &context);
  const uint32_t ordinal = ordinal_of(context);
  const uint32_t device = device_id(ordinal, DriverAccess::kAllowed);
  if (handle == CU_STREAM_PER_THREAD) {
    forget_when_thread_ends(*number);
  }
  lock.lock();
  if (streams.spare.empty()) {
    streams.spare.push_back(new Stream);
  }
  const auto [entry, is_new] = streams.by_number.emplace(*number, streams.spare.back());
  if (is_new) {
    streams.spare.pop_back();
    entry->second->context_ = context;
    entry->second->number_ = *number;
    entry->second->ordinal_ = ordinal;
    entry->second->device_ = device;
    entry->second->markers.reset();
    entry->second->cupti_number = 0;
  }
  return entry->second;
}

void Stream::forget_all_in(CUcontext context) {
  auto& streams = taps::immortal<Streams>();
  std::vector<uint32_t> numbers;
  std::unique_lock lock(streams.mutex);
  for (const auto& [number, stream] : streams.by_number) {
    if (stream->context_ == context) {
      numbers.push_back(number);
    }
  }
  lock.unlock();
  std::ranges::for_each(numbers, forget);
}

std::vector<uint64_t> Stream::list_awaited() {
  std::vector<uint64_t> launches;
  const std::scoped_lock lock(mutex_);
  for (const AwaitedLaunch& awaited_launch : waits_) {
    launches.push_back(awaited_launch.launch);
  }
  return launches;
}

void Stream::advance(std::span<const uint64_t> launches) {
  // Threads that launch into one stream at once have no defined order, so it does not matter which
  // of them wins a race here.
  position_.store(position_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  last_launch_.store(launches.empty() ? 0 : launches.front(), std::memory_order_relaxed);
  has_unseen_work_.store(false, std::memory_order_relaxed);
  if (launches.size() > 1 || !plain_.load(std::memory_order_acquire)) {
    replace_ends(launches);
  }
}

void Stream::replace_ends(std::span<const uint64_t> launches) {
  const std::scoped_lock lock(mutex_);
  other_last_launches_.assign(launches.begin() + (launches.empty() ? 0 : 1), launches.end());
  waits_.clear();
  plain_ = other_last_launches_.empty();
}

std::vector<Stream::AwaitedLaunch> Stream::ends() {
  const std::scoped_lock lock(mutex_);
  std::vector<AwaitedLaunch> ends = waits_;
  const auto add = [&](uint64_t launch) {
    if (launch != 0) {
      ends.push_back({.launch = launch, .stream = number_, .position = position_});
    }
  };
  add(last_launch_);
  std::ranges::for_each(other_last_launches_, add);
  if (has_unseen_work()) {
    ends.emplace_back();
  }
  return ends;
}

void Stream::wait_for(const std::vector<AwaitedLaunch>& ends) {
  const std::scoped_lock lock(mutex_);
  for (const AwaitedLaunch& awaited_launch : ends) {
    const auto covers = [&awaited_launch](const AwaitedLaunch& wait) {
      return wait.launch == awaited_launch.launch ||
             (wait.stream == awaited_launch.stream && wait.position > awaited_launch.position);
    };
    if (awaited_launch.launch == 0) {
      add_unseen_work();
    } else if (awaited_launch.stream != number_ && std::ranges::none_of(waits_, covers)) {
      std::erase_if(waits_, [&awaited_launch](const AwaitedLaunch& wait) {
        return wait.stream == awaited_launch.stream && wait.position < awaited_launch.position;
      });
      waits_.push_back(awaited_launch);
      plain_ = false;
    }
  }
}

void Stream::note_finished(uint64_t launch) {
  if (last_finished_.exchange(launch, std::memory_order_relaxed) != launch) {
    kerntap_recorder_finished(launch);
  }
}

std::vector<std::pair<Stream*, uint64_t>> Stream::unfinished_in(CUcontext context) {
  auto& streams = taps::immortal<Streams>();
  const std::scoped_lock lock(streams.mutex);
  std::vector<std::pair<Stream*, uint64_t>> found;
  for (const auto& [number, stream] : streams.by_number) {
    if (const uint64_t last = stream->last_launch();
        stream->context_ == context && last != stream->last_finished_) {
      found.emplace_back(stream, last);
    }
  }
  return found;
}

bool is_any_stream_capturing() {
  return open_captures.load(std::memory_order_relaxed) != 0;
}

bool may_be_capturing(const Call& call, CUstream handle) {
  if (!is_any_stream_capturing()) {
    return false;
  }
  handle = explicit_handle(call, handle);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return handle != CU_STREAM_LEGACY && driver().is_capturing(handle, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void add_stream_calls(std::vector<CallRow>& rows) {
  // The driver keeps gaining ways to begin one, such as cuStreamBeginRecaptureToGraph.
  rows.push_back({.name = "cuStreamBegin", .exit = begin_graph_capture, .is_prefix = true});
  rows.push_back({.name = "cuStreamDestroy", .enter = destroying, .is_prefix = true});
  rows.push_back({.name = "cuStreamEndCapture", .exit = end_graph_capture});
}

}  // namespace kerntap::cuda
