#include "taps/opencl/queues/marker_words.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <mutex>
#include <set>
#include <utility>

#include "record/recorder.h"
#include "taps/common/host_calls.hpp"
#include "taps/common/periodic_thread.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/queues/faults.hpp"
#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {
namespace {

using CreateBuffer = cl_mem(CL_API_CALL*)(cl_context, cl_mem_flags, cl_bitfield, size_t, void*,
                                          cl_int*);
constexpr cl_bitfield kLocationHost = 1;  ///< CL_MEM_LOCATION_HOST_NV

CreateBuffer create_buffer_of(const Dispatch& next, cl_device_id device) {
  auto* platform = query<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  return reinterpret_cast<CreateBuffer>(
      next.clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV"));
}

struct Word {
  const Dispatch* next = nullptr;
  cl_context context = nullptr;
  cl_mem buffer = nullptr;
  uint64_t* address = nullptr;   ///< The device may be writing there.
  const Queue* owner = nullptr;  ///< It is null once the program has released that queue.
  uint64_t issued = 0;           ///< The launch of the latest marker that the driver has taken.
  uint64_t copied = 0;           ///< The latest launch that went into the trace.

  void copy() {
    const uint64_t launch = std::atomic_ref(*address).load();
    if (std::exchange(copied, launch) != launch) {
      kerntap_recorder_finished(launch);
    }
  }

  [[nodiscard]] bool is_spare() const { return owner == nullptr && copied == issued; }
};

struct Words {
  std::mutex mutex;  ///< The driver is never called under it.
  std::list<Word> all;
};

/// The process that may read the words, or 0. A forked child inherits the list but not their
/// memory, and the driver may take that memory away when the process exits.
std::atomic<pid_t> owning_process = 0;

Words* own_words() {
  return owning_process == getpid() ? &taps::immortal<Words>() : nullptr;
}

void stop_at_exit() {
  taps::immortal<taps::PeriodicThread>().stop();
  copy_marker_words();
  owning_process = 0;
}

void start() {
  taps::immortal<taps::PeriodicThread>().start(tend_marker_words);
  // The driver has registered its own handlers by now, so this one runs before them.
  std::atexit(stop_at_exit);
  owning_process = getpid();
}

/// The queue's word, or else a spare one of its context. It is null if there is neither.
Word* find_word(Words& words, const Queue& queue) {
  const std::scoped_lock lock(words.mutex);
  auto word = std::ranges::find(words.all, &queue, &Word::owner);
  if (word == words.all.end()) {
    word = std::ranges::find_if(words.all, [&queue](const Word& one) {
      return one.context == queue.context && one.is_spare();
    });
  }
  if (word == words.all.end()) {
    return nullptr;
  }
  word->owner = &queue;
  return &*word;
}

/// It returns null, and sets `status`, if the driver refuses. It never waits for the device.
Word* add_word(Words& words, const Queue& queue, cl_command_queue handle, cl_int& status) {
  const int64_t begin_ns = kerntap_recorder_now_ns();
  const Dispatch& next = queue.device->next();
  cl_mem buffer = create_buffer_of(next, queue.device_handle)(
      queue.context, CL_MEM_READ_WRITE, kLocationHost, sizeof(uint64_t), nullptr, &status);
  if (status != CL_SUCCESS) {
    return nullptr;
  }
  auto* address = static_cast<uint64_t*>(next.clEnqueueMapBuffer(
      handle, buffer, CL_FALSE, CL_MAP_READ, 0, sizeof(uint64_t), 0, nullptr, nullptr, &status));
  if (status != CL_SUCCESS) {
    next.clReleaseMemObject(buffer);
    return nullptr;
  }
  *address = 0;
  taps::note_overhead(KERNTAP_BACKEND_OPENCL, "preparing progress markers", begin_ns);
  const std::scoped_lock lock(words.mutex);
  return &words.all.emplace_back(Word{.next = &next,
                                      .context = queue.context,
                                      .buffer = buffer,
                                      .address = address,
                                      .owner = &queue});
}

}  // namespace

bool offers_marker_words(const Dispatch& next, cl_device_id device) {
  return query_text(next.clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS)
                 .find("cl_nv_create_buffer") != std::string::npos &&
         create_buffer_of(next, device) != nullptr;
}

cl_int fill_marker_word(const Queue& queue, cl_command_queue handle, uint64_t launch) {
  static std::once_flag once;
  std::call_once(once, start);
  Words* words = own_words();
  if (words == nullptr) {
    return CL_INVALID_OPERATION;
  }
  cl_int status = CL_SUCCESS;
  Word* word = find_word(*words, queue);
  word = word != nullptr ? word : add_word(*words, queue, handle, status);
  if (word != nullptr) {
    status = word->next->clEnqueueFillBuffer(handle, word->buffer, &launch, sizeof launch, 0,
                                             sizeof launch, 0, nullptr, nullptr);
    const std::scoped_lock lock(words->mutex);
    word->issued = status == CL_SUCCESS ? launch : word->issued;
    word->copy();
  }
  return status;
}

void copy_marker_words() {
  if (Words* words = own_words()) {
    const std::scoped_lock lock(words->mutex);
    std::ranges::for_each(words->all, &Word::copy);
  }
}

bool has_marker_words(cl_context context) {
  Words* words = own_words();
  if (words == nullptr) {
    return false;
  }
  const std::scoped_lock lock(words->mutex);
  return std::ranges::count(words->all, context, &Word::context) > 0;
}

void disown_marker_word(const Queue& queue) {
  if (Words* words = own_words()) {
    const std::scoped_lock lock(words->mutex);
    if (const auto word = std::ranges::find(words->all, &queue, &Word::owner);
        word != words->all.end()) {
      word->owner = nullptr;
    }
  }
}

void tend_marker_words() {
  Words* words = own_words();
  if (words == nullptr) {
    return;
  }
  std::unique_lock lock(words->mutex);
  std::set<cl_context> in_use;
  for (Word& word : words->all) {
    word.copy();
    // After a fault, the markers that are still to come never land.
    if (word.owner != nullptr || !(word.is_spare() || has_faulted()) ||
        Queue::any_in(word.context)) {
      in_use.insert(word.context);
    }
  }
  std::list<Word> unused;
  for (auto next = words->all.begin(); next != words->all.end();) {
    if (const auto word = next++; !in_use.contains(word->context)) {
      unused.splice(unused.end(), words->all, word);
    }
  }
  lock.unlock();
  for (const Word& word : unused) {
    word.next->clReleaseMemObject(word.buffer);
  }
}

}  // namespace kerntap::opencl
