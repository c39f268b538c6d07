#include "taps/cuda/markers.hpp"

#include <cerrno>
#include <cstring>
#include <string>

#include "record/recorder.h"

namespace kerntap::cuda {

Markers* Markers::instance() {
  static Markers* const markers = kerntap_recorder_wants_markers() != 0 ? new Markers : nullptr;
  return markers;
}

void Markers::forget_context(CUcontext context) {
  if (Markers* markers = instance()) {
    const std::scoped_lock lock(markers->mutex_);
    if (context == markers->context_) {
      markers->address_ = 0;
    }
  }
}

void Markers::give_up(const char* function, const char* error) {
  if (!given_up_.exchange(true)) {
    kerntap_recorder_note(KERNTAP_BACKEND_CUDA, KERNTAP_NOTE_NO_MARKERS,
                          (std::string(function) + " gave " + error).c_str());
  }
}

void Markers::register_page(CUcontext context) {
  if (given_up_) {
    return;
  }
  void* page = kerntap_recorder_progress_page();
  if (page == nullptr) {
    give_up("making a file in /dev/shm", strerrorname_np(errno));
    return;
  }
  const RelaxedCapture relaxed;
  CUresult status =
      driver().register_host(page, KERNTAP_PROGRESS_PAGE_BYTES,
                             CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  const bool by_this_thread = status == CUDA_SUCCESS;
  CUdeviceptr address = 0;
  if (by_this_thread || status == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
    status = driver().device_address(&address, page, 0);
  }
  if (status != CUDA_SUCCESS) {
    // With no context, the launch is refused too.
    if (status != CUDA_ERROR_INVALID_CONTEXT && !is_fault(status)) {
      give_up("cuMemHostRegister", error_name(status));
    }
    return;
  }
  const std::scoped_lock lock(mutex_);
  context_ = by_this_thread ? context : context_;
  address_.store(address, std::memory_order_release);
}

void Markers::mark(Stream& stream, CUstream handle, uint64_t launch) {
  const CUdeviceptr address = address_.load(std::memory_order_acquire);
  if (address == 0 || launch == 0 || given_up_.load(std::memory_order_relaxed)) {
    return;
  }
  const size_t offset = kerntap_recorder_marker(stream.number(), &stream.marker_place, launch);
  if (offset == 0) {
    give_up("looking for a free marker", "none: 4,095 streams are busy");
    return;
  }
  const CUresult status =
      driver().write_value(handle, address + offset, static_cast<uint32_t>(launch), 0);
  if (status != CUDA_SUCCESS && !is_fault(status)) {
    give_up("cuStreamWriteValue32", error_name(status));
  }
}

}  // namespace kerntap::cuda
