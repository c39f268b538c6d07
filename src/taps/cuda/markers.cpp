#include "taps/cuda/markers.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "format/settings.hpp"
#include "record/recorder.h"

namespace kerntap::cuda {
namespace {

/// The device and other threads write it meanwhile.
format::ProgressPage::Slot read(format::ProgressPage& page, size_t index) {
  const uint32_t finished = std::atomic_ref(page.finished[index]).load();
  return {.issued = std::atomic_ref(page.issued[index]).load(), .finished = finished};
}

}  // namespace

Markers* Markers::instance() {
  static Markers* const markers =
      std::getenv(format::kPinpointVariable) != nullptr ? new Markers : nullptr;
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
  auto* page = static_cast<format::ProgressPage*>(kerntap_recorder_progress_page());
  if (page == nullptr) {
    give_up("making a file in /dev/shm", strerrorname_np(errno));
    return;
  }
  const RelaxedCapture relaxed;
  CUresult status = driver().register_host(
      page, sizeof *page, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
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
  page_ = page;
  context_ = by_this_thread ? context : context_;
  address_.store(address, std::memory_order_release);
}

/// A slot passes to another stream only when all have been used, and its last marker has landed.
std::optional<size_t> Markers::slot_for(Stream& stream) {
  const auto is_own = [&](size_t index) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the page is set before the address.
    return std::atomic_ref(page_->streams[index]).load(std::memory_order_relaxed) ==
           stream.number();
  };
  if (const size_t place = stream.marker_place; place > 0 && is_own(place - 1)) {
    return place - 1;
  }
  const std::scoped_lock lock(mutex_);
  if (const size_t place = stream.marker_place; place > 0 && is_own(place - 1)) {
    return place - 1;
  }
  for (size_t tries = 0; tries < kSlots; ++tries) {
    const size_t index = next_slot_++ % kSlots;
    if (const auto seen = read(*page_, index); seen.finished_launch() == seen.issued) {
      kerntap_recorder_finished(seen.issued);
      std::atomic_ref(page_->streams[index]).store(stream.number());
      stream.marker_place = index + 1;
      return index;
    }
  }
  return std::nullopt;
}

void Markers::mark(Stream& stream, CUstream handle, uint64_t launch) {
  const CUdeviceptr address = address_.load(std::memory_order_acquire);
  if (address == 0 || launch == 0 || given_up_.load(std::memory_order_relaxed)) {
    return;
  }
  const std::optional<size_t> slot = slot_for(stream);
  if (!slot) {
    give_up("looking for a free marker", "none: 4,095 streams are busy");
    return;
  }
  std::atomic_ref(page_->issued[*slot]).store(launch, std::memory_order_release);
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(&page_->finished[*slot]) - reinterpret_cast<uintptr_t>(page_);
  const CUresult status =
      driver().write_value(handle, address + offset, static_cast<uint32_t>(launch), 0);
  if (status != CUDA_SUCCESS && !is_fault(status)) {
    give_up("cuStreamWriteValue32", error_name(status));
  }
}

void Markers::write_progress() {
  const std::scoped_lock lock(mutex_);
  written_.resize(page_ != nullptr ? std::min(next_slot_, kSlots) : 0);
  for (size_t index = 0; index < written_.size(); ++index) {
    const uint64_t launch = read(*page_, index).finished_launch();
    if (std::exchange(written_[index], launch) != launch) {
      kerntap_recorder_finished(launch);
    }
  }
}

}  // namespace kerntap::cuda
