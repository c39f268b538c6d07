#include "taps/cuda/streams/markers.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "format/side_files.hpp"
#include "taps/common/host_calls.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/contexts.hpp"
#include "taps/cuda/streams/streams.hpp"

namespace kerntap::cuda {
namespace {

using format::ProgressPage;

/// The process's page, and its address for each context's device.
class Page {
 public:
  /// Maps the page for a context if need be. It returns 0 if there can be no markers.
  CUdeviceptr address_in(CUcontext context) {
    if (has_given_up_.load(std::memory_order_relaxed)) {
      return 0;
    }
    // A handle is used again after its context has ended, but an id never is.
    unsigned long long id = 0;
    if (!check("cuCtxGetId", driver().context_id(context, &id))) {
      return 0;
    }
    std::unique_lock lock(mutex_);
    if (const auto known = mappings_.find(context);
        known != mappings_.end() && known->second.context_id == id) {
      return known->second.address;
    }
    lock.unlock();
    const int64_t begin_ns = kerntap_recorder_now_ns();
    const Mapping made = map(context, id);
    taps::note_overhead(KERNTAP_BACKEND_CUDA, "preparing progress markers", begin_ns);
    lock.lock();
    if (made.address != 0) {
      mappings_[context] = made;
    }
    return made.address;
  }

  /// `place` is one more than the slot that the stream had last, or 0. A slot passes to another
  /// stream only when all have been used, and its last marker has landed.
  std::optional<size_t> claim_slot(size_t place, uint32_t stream, uint64_t launch) {
    const std::scoped_lock lock(mutex_);
    ProgressPage& page = *page_;
    std::optional<size_t> slot;
    if (place > 0 && page.streams[place - 1] == stream) {
      slot = place - 1;
      // `blame` keeps a launch in memory until it reads that a later one has finished.
      if (!marks_every_launch()) {
        write_progress_of(*slot);
      }
    }
    for (size_t tries = 0; !slot && tries < ProgressPage::kSlots; ++tries) {
      const size_t index = next_slot_++ % ProgressPage::kSlots;
      if (const ProgressPage::Slot seen = read(index); seen.finished_launch() == seen.issued) {
        kerntap_recorder_finished(seen.issued);
        page.streams[index] = stream;
        slot = index;
      }
    }
    if (slot) {
      page.issued[*slot] = launch;
    } else {
      give_up("4,095 streams are busy, which is all that kerntap has markers for");
    }
    return slot;
  }

  /// Returns whether a call of the driver succeeded. After a fault the program's own work cannot
  /// run either, so the markers miss nothing then.
  bool check(const char* function, CUresult status) {
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_INVALID_CONTEXT && !is_fault(status)) {
      give_up(std::string(function) + " gave " + error_name(status));
    }
    return status == CUDA_SUCCESS;
  }

  void write_progress() {
    const std::scoped_lock lock(mutex_);
    for (size_t index = 0; index < std::min(next_slot_, ProgressPage::kSlots); ++index) {
      write_progress_of(index);
    }
  }

  void forget(CUcontext context) {
    const std::scoped_lock lock(mutex_);
    if (const auto ended = mappings_.extract(context)) {
      munmap(ended.mapped().view, sizeof(ProgressPage));
    }
  }

 private:
  struct Mapping {
    unsigned long long context_id = 0;
    void* view = nullptr;
    CUdeviceptr address = 0;
  };

  /// Each context gets a view of its own. If they shared one, it would end with the context that
  /// had registered it, and the markers of the others would then fault.
  Mapping map(CUcontext context, unsigned long long id) {
    void* page = kerntap_recorder_progress_page(marks_every_launch() ? 1 : format::kMarkerSpacing);
    void* view =
        page != nullptr ? mremap(page, 0, sizeof(ProgressPage), MREMAP_MAYMOVE) : MAP_FAILED;
    if (view == MAP_FAILED) {
      give_up(std::string("mapping a file in /dev/shm gave ") + strerrorname_np(errno));
      return {};
    }
    page_ = static_cast<ProgressPage*>(page);
    const RelaxedCapture relaxed;
    const PushedContext pushed(context);
    if (!check("cuMemHostRegister",
               driver().register_host(view, sizeof(ProgressPage), CU_MEMHOSTREGISTER_DEVICEMAP))) {
      munmap(view, sizeof(ProgressPage));
      return {};
    }
    Mapping made{.context_id = id, .view = view};
    check("cuMemHostGetDevicePointer", driver().device_address(&made.address, view, 0));
    return made;
  }

  /// The device may be writing the slot.
  ProgressPage::Slot read(size_t index) {
    ProgressPage& page = *page_;
    return {.issued = page.issued[index], .finished = std::atomic_ref(page.finished[index]).load()};
  }

  void write_progress_of(size_t index) {
    const uint64_t launch = read(index).finished_launch();
    if (std::exchange(written_.at(index), launch) != launch) {
      kerntap_recorder_finished(launch);
    }
  }

  void give_up(const std::string& cause) {
    if (!has_given_up_.exchange(true)) {
      kerntap_recorder_note(KERNTAP_BACKEND_CUDA, KERNTAP_NOTE_NO_MARKERS, cause.c_str());
    }
  }

  std::atomic<bool> has_given_up_ = false;
  std::atomic<ProgressPage*> page_ = nullptr;
  std::mutex mutex_;  ///< The driver is never called under it.
  std::map<CUcontext, Mapping> mappings_;
  size_t next_slot_ = 0;
  /// By slot, the last launch that went into the trace.
  std::array<uint64_t, ProgressPage::kSlots> written_{};
};

}  // namespace

void StreamMarkers::mark(const Stream& stream, CUstream handle) {
  const uint64_t launch = unmarked.take();
  auto& page = taps::immortal<Page>();
  const CUdeviceptr address = page.address_in(stream.context());
  const std::optional<size_t> slot =
      address != 0 && launch != 0 ? page.claim_slot(place_, stream.number(), launch) : std::nullopt;
  if (slot) {
    place_.store(*slot + 1, std::memory_order_relaxed);
    const size_t offset = offsetof(ProgressPage, finished) + (*slot * sizeof(uint32_t));
    page.check("cuStreamWriteValue32",
               driver().write_value(handle, address + offset, static_cast<uint32_t>(launch), 0));
  }
}

bool marks_every_launch() {
  static const bool is_asked = std::getenv(format::kPinpointVariable) != nullptr;
  return is_asked;
}

void write_marker_progress() {
  taps::immortal<Page>().write_progress();
}

void forget_marker_mapping(CUcontext context) {
  taps::immortal<Page>().forget(context);
}

}  // namespace kerntap::cuda
